"""Measures Delta beside Iceberg: the speed of a load, and commits early and late in a long run."""

import argparse
import itertools
import re
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from measure import MB, Running, finish, part, report, running
from run import firn_load, race
from support.kafka import MockCluster
from support.monitoring import Probe
from support.program import set_options
from workload import Workload, open_workload

FORMATS = ["iceberg", "delta"]
PROMPT = {"windowing": "10ms", "input.consumerConf.fetch.wait.max.ms": 5}
EARLY, AROUND = 100, 50
TICK_SECONDS, EVENTS_A_TICK = 0.005, 2


def bench_loads(work: Workload, rounds: int) -> None:
    iceberg, delta = race(
        work,
        rounds,
        {f"{name}, 2 threads": partial(firn_load, work, 2, "--format", name) for name in FORMATS},
    )
    report("Speed of a load to Delta, times that to Iceberg", iceberg.seconds / delta.seconds, 0.9)


def feed(
    work: Workload, firn: Running, probe: Probe, last: int, millis: dict[int, int]
) -> Iterator[bytes]:
    """Yields events until commit number `last`, and notes how long each commit took."""
    events = itertools.cycle(itertools.islice(work.lines(), 2000))
    while next(reversed(millis), 0) < last:
        yield from itertools.islice(events, EVENTS_A_TICK)
        time.sleep(TICK_SECONDS)
        firn.cpu_seconds()  # Ends the benchmark if Firn has ended.
        figures = dict(
            re.findall(r"^(commits|commit_millis) (\d+)$", probe.get("/metrics")[1], re.M)
        )
        if "commit_millis" in figures:
            millis[int(figures["commits"])] = int(figures["commit_millis"])


def median_around(millis: dict[int, int], commit: int) -> float:
    # Each figure was cut to whole milliseconds, so this interpolates within one.
    near = [time + 0.5 for number, time in millis.items() if abs(number - commit) <= AROUND]
    return statistics.median_grouped(near)


def bench_commits(
    work: Workload, name: str, late: int, settings: dict[str, object], most: float | None = None
) -> None:
    """Keeps one `firn run` committing to a new table of this format."""
    probe = Probe()
    millis: dict[int, int] = {}
    with closing(MockCluster()) as kafka:
        topic = kafka.create_topic(partitions=4)
        table = work.scratch / f"{name}-{probe.port}"
        options = set_options(PROMPT | probe.settings | settings)
        options += ["--format", name, "--set", "monitoring.healthProbe.address=127.0.0.1"]
        with running([*work.run_command(table, 2, kafka.brokers, topic), *options]) as firn:
            kafka.produce(topic, feed(work, firn, probe, late + AROUND, millis))
            resident = firn.resident_bytes()
    early_time, late_time = median_around(millis, EARLY), median_around(millis, late)
    report(f"{name}: median commit around number {EARLY}, ms", early_time)
    report(f"{name}: median commit around number {late:,}, ms", late_time)
    report(f"{name}: the later, times the earlier", late_time / early_time, most=most)
    report(f"{name}: memory at the end, MB", resident / MB)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("firn", type=Path)
    parser.add_argument("--events", type=int, default=300_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--commits", type=int, default=2000)
    args = parser.parse_args()

    with open_workload(args.firn, args.events) as work:
        with part("Loads"):
            bench_loads(work, args.rounds)
        for name in FORMATS:
            with part(f"{name}: commits"):
                bench_commits(work, name, args.commits, {"maintenance.optimizeEvery": "off"})
    finish()


if __name__ == "__main__":
    main()
