"""Measures what must not grow faster than the job: with the versions of a schema, the partitions of
a load, the intervals of a replay, and the age of a Delta stream."""

import argparse
import json
import shutil
import statistics
import time
import uuid
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from formats import FORMATS, PROMPT, feed
from measure import MB, Cost, finish, measure, part, report, running
from replay import in_order, make_archive
from support import delta
from support.events import enriched, self_describing
from support.kafka import MockCluster
from support.monitoring import Probe
from support.program import set_options
from support.registry import Registry
from workload import Command, Workload, check_table, open_workload

FEW_VERSIONS, FEW_PARTITIONS = 30, 438
MINUTES_A_DAY, LOG_DAYS = 1440, 30


def load_family(work: Workload, versions: int) -> Cost:
    """One event of each version. Each has one property more than the version before."""
    folder = work.scratch / f"family-{versions}"
    registry, lines = Registry(folder / "registry"), []
    for number in range(versions):
        key = f"com.acme/growing/1-0-{number}"
        registry.add(key, {f"field{field}": "string" for field in range(number + 1)})
        lines.append(enriched(self_describing(key, {f"field{number}": "x"})))
    family = replace(work, events=folder / "events.tsv", registry=registry.path)
    family.events.write_text("\n".join(lines))
    cost, _ = measure(family.load_command(folder / "table", 2))
    check_table(folder / "table", versions)
    return cost


def bench_family(work: Workload) -> None:
    for versions in (FEW_VERSIONS, 10 * FEW_VERSIONS):
        cost = load_family(work, versions)
        report(f"Peak memory for {versions} versions, MB", cost.peak_bytes / MB, most=100)
        report(f"CPU seconds for {versions} versions", cost.cpu_seconds)


def bench_partitions(work: Workload, name: str) -> None:
    peaks = []
    for days in (FEW_PARTITIONS, 10 * FEW_PARTITIONS):
        spread = replace(work, events=make_archive(work, days, in_order(work.count)))
        table = work.scratch / "partitioned"
        options = ["--format", name, "--partition-by", "day(collector_tstamp)"]
        cost, _ = measure(
            [*spread.load_command(table, 1), *options, "--set", "inMemBatchBytes=16MiB"]
        )
        check_table(table, work.count)
        shutil.rmtree(table)
        shutil.rmtree(spread.events)
        peaks.append(cost.peak_bytes)
        report(f"{name}: peak memory for {days:,} partitions, MB", cost.peak_bytes / MB)
    report(f"{name}: the second, times the first", peaks[1] / peaks[0], most=1.5)


def bench_intervals(work: Workload) -> None:
    archive, table = work.scratch / "one-event.tsv", work.scratch / "hourly"
    archive.write_text(enriched(collector_tstamp="2024-01-01 00:00:00.000"))
    hours = ["--from", "1970-01-01", "--to", "2024-01-02", "--interval", "hour"]
    command: Command = [work.firn, "replay", archive, "--table", table, *hours]
    for which in ("first", "second"):
        cost, _ = measure(command)
        report(
            f"Peak memory of the {which} hourly replay from 1970, MB",
            cost.peak_bytes / MB,
            most=100,
        )
    check_table(table, 1)


def file_like(model: dict[str, Any], minutes_ago: int) -> dict[str, Any]:
    """The add of a file that does not exist. It is too large for upkeep to open it."""
    stats = json.loads(model["stats"])
    loaded_at = time.strftime("%FT%T.000Z", time.gmtime(time.time() - 60 * minutes_ago))
    for bounds in (stats["minValues"], stats["maxValues"]):
        bounds |= {name: loaded_at for name in bounds if name.endswith("_tstamp")}
        bounds |= {
            name: str(uuid.uuid4())
            for name in bounds
            if name.endswith(("userid", "event_id", "sessionid"))
        }
    return model | {
        "path": f"data/{uuid.uuid4()}.parquet",
        "size": 512 << 20,
        "stats": json.dumps(stats),
    }


def age_delta_table(work: Workload, table: Path, days: int) -> None:
    """Writes the log of a commit a minute, whose files are merged into one each hour."""
    events = work.scratch / "few.tsv"
    events.write_bytes(next(work.lines()))
    load = [*replace(work, events=events).load_command(table, 1), "--format", "delta"]
    measure(load)
    model, info = delta.actions(table, "add")[-1], delta.actions(table, "commitInfo")[-1]
    version = delta.versions(table)[-1]
    actions: list[dict[str, Any]] = []
    unmerged: list[dict[str, Any]] = []
    for minute in range(days * MINUTES_A_DAY, 0, -1):
        is_logged = minute <= LOG_DAYS * MINUTES_A_DAY
        if minute % 60 == 0:
            removed_at = {"deletionTimestamp": int(time.time() - 60 * minute) * 1000}
            actions += [{"remove": delta.removal(add)["remove"] | removed_at} for add in unmerged]
            actions.append({"add": file_like(model, minute)})
            unmerged = []
        if not is_logged:
            continue
        unmerged.append(file_like(model, minute))
        actions.append({"add": unmerged[-1]})
        actions += [
            {"txn": {"appId": f"firn.offset.earlier.{n}", "version": version}} for n in range(12)
        ]
        version += 1
        lines = map(json.dumps, [{"commitInfo": info}, *actions])
        (table / f"_delta_log/{version:020}.json").write_text("\n".join(lines))
        actions = []
    measure(load)  # It writes the checkpoint.


def stream_to_delta(work: Workload, days: int, commits: int) -> tuple[float, float]:
    """The median milliseconds of a commit at this age, and the CPU seconds of `describe`."""
    table, probe = work.scratch / f"delta-{days}", Probe()
    age_delta_table(work, table, days)
    described, _ = measure([work.firn, "describe", "--table", table])
    millis: dict[int, int] = {}
    with closing(MockCluster()) as kafka:
        topic = kafka.create_topic(partitions=12)
        options = set_options(
            PROMPT | probe.settings | {"monitoring.healthProbe.address": "127.0.0.1"}
        )
        with running([*work.run_command(table, 2, kafka.brokers, topic), *options]) as firn:
            kafka.produce(topic, feed(work, firn, probe, commits, millis))
            peak = firn.peak_bytes()
    shutil.rmtree(table)
    median = statistics.median_grouped([each + 0.5 for each in millis.values()])
    report(f"delta: peak memory of a stream after {days} days, MB", peak / MB, most=256)
    report(f"delta: median commit after {days} days, ms", median)
    return median, described.cpu_seconds


def bench_delta_year(work: Workload, commits: int) -> None:
    week, describing = stream_to_delta(work, 7, commits)
    year, _ = stream_to_delta(work, 365, commits)
    report("delta: a commit after a year, times after a week", year / week, most=2)
    report("delta: CPU seconds of describe after a week", describing, most=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("firn", type=Path)
    parser.add_argument("--events", type=int, default=43_800)
    parser.add_argument("--commits", type=int, default=500)
    parser.add_argument("--only", choices=["family", "partitions", "intervals", "delta"])
    args = parser.parse_args()

    with open_workload(args.firn, args.events) as work:
        if args.only in (None, "family"):
            with part("The versions of a family"):
                bench_family(work)
        if args.only in (None, "partitions"):
            for name in FORMATS:
                with part(f"{name}: partitions"):
                    bench_partitions(work, name)
        if args.only in (None, "intervals"):
            with part("Intervals"):
                bench_intervals(work)
        if args.only in (None, "delta"):
            with part("A year of Delta"):
                bench_delta_year(work, args.commits)
    finish()


if __name__ == "__main__":
    main()
