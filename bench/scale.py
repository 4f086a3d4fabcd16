"""Measures `firn load` beside itself: with more threads, columns and events, and compressed."""

import argparse
import gzip
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import zstandard

import wide_events
from measure import MB, Cost, best, finish, part, report
from run import fill_table, firn_load, race
from workload import Workload, open_workload

PARTITIONINGS = {
    "unpartitioned": "none",
    "by day and event": "day(collector_tstamp),event_name",
    "by hour and event": "hour(collector_tstamp),event_name",
}


def bench_threads(work: Workload, rounds: int) -> None:
    files: dict[tuple[str, int], int] = {}

    def load(name: str, threads: int) -> Cost:
        cost = firn_load(work, threads, "--partition-by", PARTITIONINGS[name])
        count = len(list((work.scratch / "loaded/data").rglob("*.parquet")))
        files[name, threads] = max(count, files.get((name, threads), 0))
        return cost

    cases = [(name, threads) for name in PARTITIONINGS for threads in (1, 8)]
    entrants: dict[str, Callable[[], Cost]] = {
        f"{name}, {threads}": partial(load, name, threads) for name, threads in cases
    }
    costs = dict(zip(cases, race(work, rounds, entrants), strict=True))
    for name in PARTITIONINGS:
        report(f"Files of 8 threads over 1, {name}", files[name, 8] / files[name, 1], most=1.25)
        size = costs[name, 8].file_bytes / costs[name, 1].file_bytes
        report(f"Bytes of 8 threads over 1, {name}", size, most=1.25)
    cpu = costs["by hour and event", 8].cpu_seconds / costs["unpartitioned", 8].cpu_seconds
    report("CPU by hour and event, times that unpartitioned", cpu, most=1.4)


def bench_wide(work: Workload, rounds: int) -> None:
    wide = replace(work, events=work.scratch / "wide.tsv", registry=work.scratch / "wide")
    wide_events.write_registry(wide.registry)
    with wide.events.open("wb") as file:
        file.writelines(wide_events.widen(work.lines()))
    entrants: dict[str, Callable[[], Cost]] = {
        "standard, 2 threads": partial(firn_load, work, 2),
        "wide, 2 threads": partial(firn_load, wide, 2),
    }
    standard, spread = race(work, rounds, entrants)
    sizes = wide.events.stat().st_size / work.events.stat().st_size
    report(
        "Bytes a second when wide, times the standard's",
        sizes * standard.seconds / spread.seconds,
        least=0.5,
    )
    report("Peak memory when wide, MB", spread.peak_bytes / MB, most=512)
    wide.events.unlink()


def load_tenfold(work: Workload) -> Cost:
    table = work.scratch / "loaded"
    copies = work.scratch / "tenfold"  # Not links, since a load reads each file only once.
    copies.mkdir(exist_ok=True)
    for number in range(10):
        if not (copy := copies / f"{number}.tsv").exists():
            shutil.copyfile(work.events, copy)
    tenfold = replace(work, count=work.count * 10, events=copies)
    return fill_table(tenfold, table, tenfold.load_command(table, 2))


def bench_tenfold(work: Workload, rounds: int) -> None:
    runs = [(firn_load(work, 2), load_tenfold(work)) for _ in range(rounds)]
    once, tenfold = (best(list(costs)) for costs in zip(*runs, strict=True))
    report(
        "Time for ten times the events, times that for once",
        tenfold.seconds / once.seconds,
        most=10,
    )
    report(
        "Peak memory for them, times that for once", tenfold.peak_bytes / once.peak_bytes, most=1.2
    )


def bench_compressed(work: Workload, rounds: int) -> None:
    gzipped = replace(work, events=work.scratch / "events.tsv.gz")
    with work.events.open("rb") as plain, gzip.open(gzipped.events, "wb", 6) as packed:
        shutil.copyfileobj(plain, packed)
    zstd = replace(work, events=work.scratch / "events.tsv.zst")
    with work.events.open("rb") as plain, zstd.events.open("wb") as file:
        zstandard.ZstdCompressor().copy_stream(plain, file)
    entrants: dict[str, Callable[[], Cost]] = {
        "one gzip file": partial(firn_load, gzipped, 2),
        "one zstd file": partial(firn_load, zstd, 2),
    }
    for name, cost in zip(entrants, race(work, rounds, entrants), strict=True):
        report(f"Cores that {name} keeps busy, of 2", cost.cpu_seconds / cost.seconds, least=1.8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("firn", type=Path)
    parser.add_argument("--events", type=int, default=300_000)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with open_workload(args.firn, args.events) as work:
        with part("Eight threads"):
            bench_threads(work, args.rounds)
        with part("A wide table"):
            bench_wide(work, args.rounds)
        with part("Ten times the events"):
            bench_tenfold(work, args.rounds)
        with part("Compressed input"):
            bench_compressed(work, args.rounds)
    finish()


if __name__ == "__main__":
    main()
