"""Measures Firn from a file beside DuckDB and the floor, from Kafka, and to BigQuery.

With a baseline, which is another build of Firn, it also checks that no workload has become slower.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import duckdb

from append_sink import open_sink
from measure import MB, Cost, best, finish, measure, part, print_costs, report, running
from support.broker import Broker
from workload import BENCH, Command, Workload, check_rows, check_table, open_workload

PARTITIONS = 12
SETTLE_SECONDS = 5
OTHER_WORKLOAD_EVENTS = 100_000

Entrants = dict[str, Callable[[], Cost]]


def duckdb_load(work: Workload, threads: int) -> Cost:
    output = work.scratch / "duckdb.parquet"
    baseline: Command = [sys.executable, BENCH / "duckdb_baseline.py", "--threads", str(threads)]
    cost, printed = measure([*baseline, work.events, work.registry, output])
    cost.seconds = float(printed)  # Its load alone, where Firn is timed from start to exit.
    cost.file_bytes = output.stat().st_size
    [(rows,)] = duckdb.execute("SELECT count(*) FROM read_parquet(?)", [str(output)]).fetchall()
    check_rows("DuckDB's file", rows, work.count)
    output.unlink()
    return cost


def build_floor(work: Workload) -> Path:
    floor = work.scratch / "parse_floor"
    source = BENCH / "parse_floor.cpp"
    subprocess.run(["g++", "-O3", "-march=native", source, "-o", floor, "-lsimdjson"], check=True)
    return floor


def floor_parse(work: Workload, floor: Path) -> Cost:
    cost, printed = measure([floor, work.events])
    check_rows("The floor's input", int(printed.split()[0]), work.count)
    return cost


def fill_table(work: Workload, table: Path, command: Command) -> Cost:
    shutil.rmtree(table, ignore_errors=True)
    cost, _ = measure(command)
    cost.file_bytes = sum(file.stat().st_size for file in table.rglob("*") if file.is_file())
    check_table(table, work.count)
    return cost


def firn_load(work: Workload, threads: int, *options: str) -> Cost:
    table = work.scratch / "loaded"
    return fill_table(work, table, [*work.load_command(table, threads), *options])


def median(costs: list[Cost]) -> Cost:
    """The median time of several runs, with the most memory and the largest files."""
    return replace(
        best(costs),
        seconds=statistics.median(cost.seconds for cost in costs),
        cpu_seconds=statistics.median(cost.cpu_seconds for cost in costs),
    )


def race(work: Workload, rounds: int, entrants: Entrants) -> list[Cost]:
    """Runs the entrants in turn, so that a slow spell of the machine falls on all of them."""
    runs = [[entrant() for entrant in entrants.values()] for _ in range(rounds)]
    costs = [median(list(of_one)) for of_one in zip(*runs, strict=True)]
    print_costs(work.count, dict(zip(entrants, costs, strict=True)))
    return costs


def bench_files(work: Workload, rounds: int) -> None:
    entrants: Entrants = {
        "The floor, 1 thread": partial(floor_parse, work, build_floor(work)),
        "DuckDB, 1 thread": partial(duckdb_load, work, 1),
        "firn load, 1 thread": partial(firn_load, work, 1),
        "  with validation=all": partial(firn_load, work, 1, "--set", "validation=all"),
        "DuckDB, 2 threads": partial(duckdb_load, work, 2),
        "firn load, 2 threads": partial(firn_load, work, 2),
    }
    floor, duck_1, firn_1, validated, duck_2, firn_2 = race(work, rounds, entrants)
    report("Speed at 1 thread, times DuckDB's", duck_1.seconds / firn_1.seconds, least=7)
    report("Speed at 2 threads, times DuckDB's", duck_2.seconds / firn_2.seconds, least=7)
    report("Time at 1 thread, times the floor's", firn_1.seconds / floor.seconds)
    report("Speed at 2 threads, times that at 1", firn_1.seconds / firn_2.seconds, least=1.7)
    report("Peak memory, MB", max(firn_1.peak_bytes, firn_2.peak_bytes) / MB, most=256)
    size = max(firn_1.file_bytes / duck_1.file_bytes, firn_2.file_bytes / duck_2.file_bytes)
    report("Size of the table, times DuckDB's file", size, most=1.1)
    cpu = validated.cpu_seconds / firn_1.cpu_seconds
    report("CPU with validation=all, times that without", cpu, most=2)


def bench_workload(name: str, work: Workload, rounds: int, baseline: Path | None) -> None:
    entrants: Entrants = {f"{name}, 1 thread": partial(firn_load, work, 1)}
    if baseline:
        entrants["  the baseline"] = partial(firn_load, replace(work, firn=baseline), 1)
    ours, *others = race(work, rounds, entrants)
    for theirs in others:
        report(f"{name}: CPU, times the baseline's", ours.cpu_seconds / theirs.cpu_seconds, most=1)
        report(f"{name}: size, times the baseline's", ours.file_bytes / theirs.file_bytes)


def bench_workloads(work: Workload, rounds: int, baseline: Path | None) -> None:
    count = min(work.count, OTHER_WORKLOAD_EVENTS)
    if baseline:
        bench_workload("Standard", work, rounds, baseline)
    bench_workload("Varied", work.varied(count), rounds, baseline)
    if public := work.public(count):
        bench_workload("Public", public, rounds, baseline)
    else:
        print("The public events are skipped: FIRN_TEST_DATA names no folder that has them.")


def idle_percent(command: Command, seconds: float) -> float:
    with running(command) as firn:
        time.sleep(SETTLE_SECONDS)
        before = firn.cpu_seconds()
        time.sleep(seconds)
        return 100 * (firn.cpu_seconds() - before) / seconds


def bench_stream(work: Workload, rounds: int, idle_seconds: float) -> None:
    with Broker(work.scratch / "broker") as broker:
        topic = broker.create_topic(partitions=PARTITIONS)
        broker.produce(topic, work.lines())
        table = work.scratch / "streamed"
        command = work.run_command(table, 2, broker.brokers, topic)
        entrants: Entrants = {
            "firn load, 2 threads": partial(firn_load, work, 2),
            "firn run, 2 threads": lambda: fill_table(work, table, [*command, "--until-caught-up"]),
        }
        load, run = race(work, rounds, entrants)
        report(
            "CPU from Kafka, times that from a file", run.cpu_seconds / load.cpu_seconds, most=1.5
        )
        report("Peak memory with a backlog, MB", run.peak_bytes / MB, most=384)
        report("CPU when idle, % of a core", idle_percent(command, idle_seconds), most=1)


def firn_append(work: Workload, brokers: str, topic: str) -> Cost:
    with open_sink() as sink:
        command = work.run_command(sink.table, 2, brokers, topic)
        bad: Command = ["--bad", work.scratch / "failed.jsonl"]
        cost, _ = measure([*command, *sink.options, *bad, "--until-caught-up"])
    check_rows("BigQuery's stand-in", sink.rows, work.count)
    cost.file_bytes = sink.bytes
    return cost


def bench_bigquery(work: Workload, rounds: int) -> None:
    """Firn's figure includes reading Kafka and sending the requests, without TLS."""
    with Broker(work.scratch / "bigquery-broker") as broker:
        topic = broker.create_topic(partitions=PARTITIONS)
        broker.produce(topic, work.lines())
        entrants: Entrants = {
            "DuckDB, 1 thread": partial(duckdb_load, work, 1),
            "firn run to BigQuery": partial(firn_append, work, broker.brokers, topic),
        }
        duck, run = race(work, rounds, entrants)
    # On one thread, the time of DuckDB's load alone is its CPU without that of starting Python.
    duck_cpu = min(duck.seconds, duck.cpu_seconds)
    report("Events a CPU-second to BigQuery, times DuckDB's", duck_cpu / run.cpu_seconds, least=3)
    report("Peak memory to BigQuery, MB", run.peak_bytes / MB, most=256)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("firn", type=Path)
    parser.add_argument("--events", type=int, default=300_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--idle-seconds", type=float, default=30)
    parser.add_argument("--only", choices=["files", "workloads", "stream", "bigquery"])
    parser.add_argument("--baseline", type=Path, default=os.environ.get("FIRN_BASELINE"))
    args = parser.parse_args()

    with open_workload(args.firn, args.events) as work:
        print(
            f"{work.count:,} events, {work.events.stat().st_size / MB:,.0f} MB; "
            f"{len(os.sched_getaffinity(0))} CPUs; DuckDB {duckdb.__version__}; "
            f"median of {args.rounds}",
            flush=True,
        )
        if args.only in (None, "files"):
            with part("From a file"):
                bench_files(work, args.rounds)
        if args.only in (None, "workloads"):
            with part("Other workloads"):
                bench_workloads(work, args.rounds, args.baseline and args.baseline.resolve())
        if args.only in (None, "stream"):
            with part("From Kafka"):
                bench_stream(work, args.rounds, args.idle_seconds)
        if args.only in (None, "bigquery"):
            with part("To BigQuery"):
                bench_bigquery(work, args.rounds)
    finish()


if __name__ == "__main__":
    main()
