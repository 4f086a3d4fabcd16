"""Measures what keeps `firn run` from using many cores: its busiest thread, and slow commits."""

import argparse
import gzip
import itertools
import re
import resource
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path

import stream_kinesis
import stream_pubsub
from measure import finish, measure, part, report
from serial import watch
from support.broker import Broker
from support.ticks import batch
from workload import BENCH, Command, Workload, check_table, open_workload

# The loop's thread is a worker too, so its share includes one part in this many of their work.
MANY_THREADS = 64
PARTITIONS, EVENTS_IN_BATCH, WINDOW_MILLIS = 16, 100, 200

Backlog = Callable[[], AbstractContextManager[Command]]


def catch_up(work: Workload, threads: int, source: Command) -> Command:
    table = work.scratch / "table"
    shutil.rmtree(table, ignore_errors=True)
    return [*work.stream_command(table, threads, source), "--until-caught-up"]


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def busiest_seconds(work: Workload, backlog: Backlog) -> float:
    with backlog() as source:
        command, before = catch_up(work, MANY_THREADS, source), children_cpu_seconds()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as firn:
            spread = watch(firn.pid, lambda: firn.poll() is not None)
            log = firn.communicate()[1]
        seconds = children_cpu_seconds() - before
    if firn.returncode:
        sys.exit(f"The stream ended with exit code {firn.returncode}:\n{log.decode()}")
    check_table(work.scratch / "table", work.count)
    return seconds * spread.busiest_percent / 100


def bench_spread(work: Workload, rounds: int, name: str, backlog: Backlog) -> None:
    """Many threads on few cores waste CPU, so the whole is that of a run on two threads."""
    with part(name):
        with backlog() as source:
            whole = measure(catch_up(work, 2, source))[0].cpu_seconds
        busiest = statistics.median(busiest_seconds(work, backlog) for _ in range(rounds))
        report(f"{name}: CPU µs an event", 1e6 * whole / work.count)
        report(f"{name}: % of that in the busiest thread", 100 * busiest / whole, most=5)


def steady_rate(work: Workload, library: Path, source: Command, commit_millis: int) -> float:
    """Events a second between the first commit and the last full one."""
    slow: Command = ["env", f"LD_PRELOAD={library}", f"COMMIT_MILLIS={commit_millis}"]
    command = [*slow, *catch_up(work, 2, source), "--set", f"windowing={WINDOW_MILLIS}ms"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    check_table(work.scratch / "table", work.count)
    commits = re.findall(r"^(\S+) committed (\d+) rows", log, re.MULTILINE)[1:-1]
    times = [datetime.fromisoformat(time) for time, _ in commits]
    return sum(int(rows) for _, rows in commits[1:]) / (times[-1] - times[0]).total_seconds()


def bench_slow_commits(work: Workload, rounds: int, source: Command) -> None:
    library = work.scratch / "slow_commit.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, BENCH / "slow_commit.c"], check=True)
    rate = partial(steady_rate, work, library, source)
    ratio = statistics.median(rate(WINDOW_MILLIS) / rate(0) for _ in range(rounds))
    report("Speed with commits as long as windows, times usual", ratio, least=0.9)


def gzip_batches(work: Workload) -> Iterator[bytes]:
    events = (line.decode() for line in work.lines())
    while some := list(itertools.islice(events, EVENTS_IN_BATCH)):
        yield gzip.compress(batch(some), 1)


@contextmanager
def lasting(source: Command) -> Iterator[Command]:
    """A backlog that reading does not use up."""
    yield source


def bench_kafka(work: Workload, rounds: int) -> None:
    with Broker(work.scratch / "broker") as broker:

        def fill(messages: Iterator[bytes], compression: str = "producer") -> Command:
            config = {"compression.type": compression}
            topic = broker.create_topic(partitions=PARTITIONS, config=config)
            broker.produce(topic, messages)
            return ["--brokers", broker.brokers, "--topic", topic]

        topics = {
            "Kafka": fill(work.lines()),
            "Kafka, its zstd": fill(work.lines(), "zstd"),
            "Kafka, gzip batches": fill(gzip_batches(work)),
        }
        for name, source in topics.items():
            bench_spread(work, rounds, name, partial(lasting, source))
        bench_slow_commits(work, rounds, topics["Kafka"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("firn", type=Path)
    parser.add_argument("--events", type=int, default=300_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=["kafka", "pubsub", "kinesis"])
    args = parser.parse_args()

    with open_workload(args.firn, args.events) as work:
        print(f"{work.count:,} events; median of {args.rounds}", flush=True)
        if args.only in (None, "kafka"):
            with part("Kafka"):
                bench_kafka(work, args.rounds)
        if args.only in (None, "pubsub"):
            bench_spread(work, args.rounds, "Pub/Sub", partial(stream_pubsub.backlog, work))
        if args.only in (None, "kinesis"):
            bench_spread(work, args.rounds, "Kinesis", partial(stream_kinesis.backlog, work))
    finish()


if __name__ == "__main__":
    main()
