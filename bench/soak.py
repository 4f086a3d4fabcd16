"""Feeds `firn run` a steady stream from a real broker, and fails if its memory grows."""

import argparse
import itertools
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from measure import MB, Running, finish, measure, report, running
from support.broker import Broker
from workload import Workload, check_table, open_workload

DISTINCT_EVENTS = 20_000
TICKS_A_SECOND = 10
PERIODS = 10
ALLOWED_GROWTH_PERCENT = 5


def feed(
    work: Workload, firn: Running, seconds: int, rate: int, resident: list[int]
) -> Iterator[bytes]:
    """Yields events at a steady rate, and notes Firn's resident memory at every tick."""
    events = itertools.cycle(work.lines())
    started = time.monotonic()
    for tick in range(1, seconds * TICKS_A_SECOND + 1):
        yield from itertools.islice(events, rate // TICKS_A_SECOND)
        time.sleep(max(0, started + tick / TICKS_A_SECOND - time.monotonic()))
        resident.append(firn.resident_bytes())


def soak(work: Workload, seconds: int, rate: int) -> list[int]:
    resident: list[int] = []
    with Broker(work.scratch / "broker") as broker:
        topic = broker.create_topic(partitions=12)
        table = work.scratch / "table"
        # Short windows, since what leaks is as likely to leak by the commit as by the event.
        command = [*work.run_command(table, 2, broker.brokers, topic), "--set", "windowing=2s"]
        with running(command) as firn:
            broker.produce(topic, feed(work, firn, seconds, rate, resident))
        measure([*command, "--until-caught-up"])
        check_table(table, sum(broker.end_offsets(topic).values()))
    return resident


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("firn", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rate", type=int, default=1000, help="events a second")
    args = parser.parse_args()

    print(f"{args.rate:,} events a second for {args.minutes:g} minutes", flush=True)
    with open_workload(args.firn, DISTINCT_EVENTS) as work:
        resident = soak(work, max(1, round(args.minutes * 60)), args.rate)

    size = len(resident) // PERIODS
    means = [statistics.mean(resident[n * size : (n + 1) * size]) for n in range(PERIODS)]
    print("Mean resident MB in each tenth of the time:", *(f"{mean / MB:.1f}" for mean in means))
    growth = 100 * (means[-1] / means[2] - 1)  # The first two tenths are for warming up.
    report("Peak memory, MB", max(resident) / MB, most=384)
    report("Growth from the third tenth to the last, %", growth, most=ALLOWED_GROWTH_PERCENT)
    finish()


if __name__ == "__main__":
    main()
