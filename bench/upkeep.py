"""Measures upkeep: merging beside delta-rs, the memory of a sort, and commits under the policy."""

import argparse
import json
import shutil
import sys
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from formats import FORMATS, bench_commits
from measure import MB, Cost, finish, measure, part, report
from run import race
from workload import Command, Workload, check_table, open_workload

TARGET_BYTES = 512 << 20
SHAPE: Command = ["--partition-by", "none", "--set", "maintenance.optimizeEvery=off"]
POLICY: dict[str, object] = {
    "maintenance.optimizeEvery": "1s",
    "maintenance.vacuumEvery": "1s",
    "maintenance.retain": "0s",
    "maintenance.retainLast": 100,
    "maintenance.allowShortRetention": True,
}
# It prints the CPU of the compaction alone, without that of starting Python.
COMPACT = f"""
import sys, time
from deltalake import DeltaTable
before = time.process_time()
DeltaTable(sys.argv[1]).optimize.compact(target_size={TARGET_BYTES})
print(time.process_time() - before)
"""


def load(work: Workload, events: Path, table: Path, *options: str) -> None:
    source: Command = [events, "--iglu", work.registry, "--threads", "1"]
    measure([work.firn, "load", *source, "--table", table, *SHAPE, *options])


def describe(work: Workload, table: Path) -> Any:
    return json.loads(measure([work.firn, "describe", "--json", "--table", table])[1])


def make_small_files(work: Workload, table: Path, files: int) -> None:
    lines, piece = work.lines(), work.scratch / "part.tsv"
    for index in range(files):
        size = (index + 1) * work.count // files - index * work.count // files
        piece.write_bytes(b"\n".join(islice(lines, size)))
        load(work, piece, table, "--format", "delta")


def merge(work: Workload, small: Path, with_firn: bool) -> Cost:
    table = shutil.copytree(small, work.scratch / "merged")
    if with_firn:
        target = ["--target-size", str(TARGET_BYTES)]
        cost, _ = measure([work.firn, "optimize", "--table", table, *target])
    else:
        cost, printed = measure([sys.executable, "-c", COMPACT, table])
        cost.cpu_seconds = float(printed)
    cost.file_bytes = describe(work, table)["bytes"]
    check_table(table, work.count)
    shutil.rmtree(table)
    return cost


def bench_merging(work: Workload, files: int, rounds: int) -> None:
    small = work.scratch / "small"
    make_small_files(work, small, files)
    print(f"\nMerging {files:,} files of {describe(work, small)['bytes'] / MB:,.0f} MB in all")
    entrants: dict[str, Callable[[], Cost]] = {
        "delta-rs compact": partial(merge, work, small, False),
        "firn optimize": partial(merge, work, small, True),
    }
    peer, firn = race(work, rounds, entrants)
    report("CPU to merge, times delta-rs's", firn.cpu_seconds / peer.cpu_seconds, most=1)
    report("Peak memory to merge, MB", firn.peak_bytes / MB, most=512)


def bench_sorting(work: Workload, memory_bytes: int) -> None:
    table, size, rows = work.scratch / "sorted", 0, 0
    while size < 10 * memory_bytes:
        load(work, work.events, table)
        size, rows = describe(work, table)["bytes"], rows + work.count
    order = ["--strategy", "sort", "--by", "domain_userid,collector_tstamp"]
    memory = ["--set", f"inMemBatchBytes={memory_bytes}"]
    cost, _ = measure([work.firn, "optimize", "--table", table, *order, *memory])
    check_table(table, rows)
    print(f"\nSorting {size / MB:,.0f} MB of Parquet within {memory_bytes / MB:,.0f} MB")
    report("Thousands of rows sorted a CPU-second", rows / cost.cpu_seconds / 1000)
    report("Peak memory to sort, times the setting", cost.peak_bytes / memory_bytes, most=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("firn", type=Path)
    parser.add_argument("--events", type=int, default=300_000)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--memory-mib", type=int, default=96)
    parser.add_argument("--commits", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["merge", "sort", "commits"])
    args = parser.parse_args()

    with open_workload(args.firn, args.events) as work:
        if args.only in (None, "merge"):
            with part("Merging"):
                bench_merging(work, args.files, args.rounds)
        if args.only in (None, "sort"):
            with part("Sorting"):
                bench_sorting(work, args.memory_mib << 20)
        if args.only in (None, "commits"):
            print("\nWith the policy on, and 100 versions kept")
            for name in FORMATS:
                with part(f"{name}: commits"):
                    bench_commits(work, name, args.commits, POLICY, most=2)
    finish()


if __name__ == "__main__":
    main()
