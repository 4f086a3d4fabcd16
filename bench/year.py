"""Measures what grows with a table's age: a stream after a year, `describe`, and a long backfill.

The year is simulated. Real loads under a shifted clock leave about 24 live files for each past day.
A real stream adds its commits, and past.py copies the last one into a week of snapshots and plants
the three files that each commit of the year would have left. Then the real `firn run` is measured,
with default settings but for a minute that lasts 0.2 seconds.
"""

import argparse
import itertools
import json
import re
import resource
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import past
from measure import MB, Running, finish, measure, part, report, running
from support.events import enriched, event_id
from support.history import newest_version
from support.kafka import MockCluster
from support.monitoring import Probe
from support.program import set_options
from workload import Command, Workload, check_rows, open_workload

PARTITIONS, MINUTE_MS, FILES_A_DAY = 12, 200, 24
QUICK_TIME = {
    "windowing": f"{MINUTE_MS}ms",
    "maintenance.optimizeEvery": f"{60 * MINUTE_MS}ms",
    "input.consumerConf.fetch.wait.max.ms": 20,
    "monitoring.healthProbe.address": "127.0.0.1",
}
WARM_UP = 10


@dataclass
class Stream:
    work: Workload
    kafka: MockCluster
    table: Path
    topic: str

    def command(self, *options: str) -> Command:
        source = self.work.run_command(self.table, 2, self.kafka.brokers, self.topic)
        # A group for each run, since the mock cluster is slow to forget a member.
        return [*source, "--set", f"input.consumerConf.group.id=g{time.time_ns()}", *options]

    def run(self, commits: int, *options: str) -> tuple[float, int]:
        """The CPU seconds of the whole process for each commit, and its peak memory."""
        probe, cpu = Probe(), {0: 0.0}
        with running(self.command(*set_options(QUICK_TIME | probe.settings), *options)) as firn:
            self.kafka.produce(self.topic, self._feed(firn, probe, WARM_UP + commits, cpu))
            peak = firn.peak_bytes()
        first, last = min(number for number in cpu if number >= WARM_UP), max(cpu)
        return (cpu[last] - cpu[first]) / (last - first), peak

    def _feed(
        self, firn: Running, probe: Probe, last: int, cpu: dict[int, float]
    ) -> Iterator[bytes]:
        events = itertools.cycle(itertools.islice(self.work.lines(), 2000))
        while max(cpu) < last:
            yield from itertools.islice(events, PARTITIONS)
            time.sleep(MINUTE_MS / 2000)
            done = re.search(r"^commits (\d+)$", probe.get("/metrics")[1], re.M)
            cpu.setdefault(int(done[1]) if done else 0, firn.cpu_seconds())


def new_stream(work: Workload, kafka: MockCluster, name: str) -> Stream:
    return Stream(work, kafka, work.scratch / name, kafka.create_topic(name, PARTITIONS))


def days_ago(work: Workload, days: int) -> Command:
    """The words before a command that make it run in the past."""
    return work.with_clock(SHIFT_SECONDS=-days * 86400)


def load_command(work: Workload, table: Path, events: Path) -> Command:
    return [work.firn, "load", events, "--table", table, "--iglu", work.registry, "--threads", "1"]


def few_events(work: Workload, count: int) -> Path:
    path = work.scratch / "few.tsv"
    path.write_bytes(b"\n".join(itertools.islice(work.lines(), count)))
    return path


def live_through(stream: Stream, days: int, commits: int) -> None:
    work, events = stream.work, few_events(stream.work, 3 * FILES_A_DAY)
    measure([*days_ago(work, days + 1), *stream.command("--until-caught-up")])
    spread = ["--partition-by", f"day(load_tstamp),bucket({FILES_A_DAY},event_id)"]
    spread += set_options({"maintenance.optimizeEvery": "off", "maintenance.expireSnapshots": True})
    for day in range(days, 1, -1):
        measure([*days_ago(work, day), *load_command(work, stream.table, events), *spread])
    stream.run(WARM_UP, "--partition-by", "day(load_tstamp)")
    past.plant_leftovers(stream.table, days * past.DAY_MINUTES)
    now = int(time.time() * 1000)
    expiries = range(now, now + 5 * commits * MINUTE_MS, MINUTE_MS)
    past.give_iceberg_a_past(stream.table, days * (past.DAY_MINUTES + 24) + 1, [*expiries])


def bench_describe(work: Workload, name: str, table: Path) -> None:
    runs = [measure([work.firn, "describe", "--json", "--table", table]) for _ in range(3)]
    described = json.loads(runs[0][1])
    if described["commits"] < past.WEEK_MINUTES or "vacuum_error" in described["health"]:
        raise RuntimeError(f"{name}: the simulated week is not what it should be")
    least = min(cost.cpu_seconds for cost, _ in runs)
    report(f"{name}: describe after a week, CPU seconds", least, most=1)
    runs = [measure([work.firn, "status", "--table", table]) for _ in range(3)]
    least = min(cost.cpu_seconds for cost, _ in runs)
    report(f"{name}: status after a week, CPU seconds", least, most=1)


def bench_age(work: Workload, kafka: MockCluster, days: int, commits: int) -> float:
    stream = new_stream(work, kafka, f"days-{days}")
    live_through(stream, days, commits)
    if days == 7:
        bench_describe(work, "iceberg", stream.table)
    cpu_seconds, peak = stream.run(commits)
    size = newest_version(stream.table).stat().st_size
    report(f"After {days} days: CPU for each commit, ms", cpu_seconds * 1000)
    report(f"After {days} days: metadata that a commit writes, MB", size / MB)
    report(f"After {days} days: peak memory, MB", peak / MB, most=256)
    return cpu_seconds


def bench_delta(work: Workload, kafka: MockCluster) -> None:
    stream = new_stream(work, kafka, "delta")
    stream.run(WARM_UP, "--format", "delta", "--partition-by", "none")
    past.give_delta_a_week(stream.table)
    # It writes the checkpoint that is due.
    quiet = set_options({"maintenance.optimizeEvery": "off"})
    measure([*load_command(work, stream.table, few_events(work, 1)), *quiet])
    past.plant_checkpoints(stream.table)
    bench_describe(work, "delta", stream.table)


def backfill(work: Workload, hours: int) -> tuple[int, int]:
    """The bytes of metadata that it leaves, and of everything that it writes."""
    archive, table = work.scratch / f"{hours}.tsv", work.scratch / f"backfill-{hours}"
    times = [datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=n) for n in range(hours + 1)]
    events = (
        enriched(event_id=event_id(n), collector_tstamp=f"{at:%Y-%m-%d %H:%M:%S}.000")
        for n, at in enumerate(times[:-1])
    )
    archive.write_text("\n".join(events))
    span = ["--from", f"{times[0]:%Y-%m-%dT%H:%M}", "--to", f"{times[-1]:%Y-%m-%dT%H:%M}"]
    where: Command = ["--table", table, "--iglu", work.registry, "--json"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock
    _, printed = measure([work.firn, "replay", archive, "--interval", "hour", *span, *where])
    written = (resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock - before) * 512
    check_rows("The backfill", json.loads(printed)["loaded"], hours)
    files = (path for path in table.rglob("*") if path.is_file() and path.suffix != ".parquet")
    return sum(path.stat().st_size for path in files), written


def bench_backfill(work: Workload) -> None:
    (few, few_written), (many, many_written) = backfill(work, 100), backfill(work, 1000)
    report("Metadata of a backfill of 100 hours, MB", few / MB)
    report("Metadata of a backfill of 1,000 hours, MB", many / MB)
    report("The latter, times the former", many / few, most=20)
    report(
        "All bytes that the latter writes, times the former", many_written / few_written, most=20
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("firn", type=Path)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--commits", type=int, default=130)
    parser.add_argument("--only", choices=["stream", "delta", "backfill"])
    args = parser.parse_args()

    with open_workload(args.firn, 2000) as work, closing(MockCluster()) as kafka:
        if args.only in (None, "stream"):
            with part("A stream"):
                week, later = (
                    bench_age(work, kafka, days, args.commits) for days in (7, args.days)
                )
                report("CPU for each commit, times that after a week", later / week, most=2)
        if args.only in (None, "delta"):
            with part("delta: describe"):
                bench_delta(work, kafka)
        if args.only in (None, "backfill"):
            with part("A backfill"):
                bench_backfill(work)
    finish()


if __name__ == "__main__":
    main()
