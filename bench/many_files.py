"""Thousands of small gzip files: from a distant bucket, and how far their load could spread."""

import argparse
import gzip
import shutil
import statistics
import subprocess
import sys
from itertools import islice
from pathlib import Path

from measure import MB, Cost, finish, measure, part, print_costs, report
from serial import Spread, watch
from slow_bucket import BUCKET, slow_bucket
from workload import Command, Workload, check_table, open_workload

FILES, DELAY_SECONDS, MANY_THREADS, ROUNDS = 2000, 0.030, 64, 5


def make_archive(work: Workload) -> Path:
    folder = work.scratch / "archive"
    folder.mkdir()
    lines = work.lines()
    for number in range(FILES):
        count = (number + 1) * work.count // FILES - number * work.count // FILES
        text = b"".join(line + b"\n" for line in islice(lines, count))
        (folder / f"{number:04}.tsv.gz").write_bytes(gzip.compress(text, 3))
    return folder


def load(work: Workload, source: Path | str, threads: int) -> Command:
    table = work.scratch / "table"
    shutil.rmtree(table, ignore_errors=True)
    options: Command = ["--table", table, "--iglu", work.registry, "--threads", str(threads)]
    return [work.firn, "load", source, *options]


def bench_bucket(work: Workload, archive: Path) -> None:
    runs: dict[str, list[Cost]] = {"on disk": [], "in a bucket": []}
    with slow_bucket(archive, DELAY_SECONDS) as environment:
        for _ in range(ROUNDS):
            runs["on disk"].append(measure(load(work, archive, 2))[0])
            runs["in a bucket"].append(
                measure([*environment, *load(work, f"s3://{BUCKET}/", 2)])[0]
            )
    check_table(work.scratch / "table", work.count)
    costs = {
        name: sorted(each, key=lambda cost: cost.seconds)[ROUNDS // 2]
        for name, each in runs.items()
    }
    print_costs(work.count, costs)
    disk, bucket = costs.values()
    report(
        "time from a bucket 30 ms away, over that from disk", bucket.seconds / disk.seconds, most=2
    )
    report("peak MB, from the bucket", bucket.peak_bytes / MB, most=256)


def spread_of(command: Command) -> Spread:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        spread = watch(process.pid, lambda: process.poll() is not None)
    if process.returncode:
        sys.exit(f"The load ended with exit code {process.returncode}")
    return spread


def bench_spread(work: Workload, archive: Path) -> None:
    spreads = [spread_of(load(work, archive, MANY_THREADS)) for _ in range(ROUNDS)]
    check_table(work.scratch / "table", work.count)
    busiest, speedup = map(statistics.median, zip(*spreads, strict=True))
    report(f"% of the CPU in the busiest of {MANY_THREADS} threads", busiest, most=5)
    report(f"projected gain from {MANY_THREADS} cores", speedup)
    spreads = [spread_of(load(work, work.events, MANY_THREADS)) for _ in range(ROUNDS)]
    report("the same for one plain file", statistics.median(each.speedup for each in spreads))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("firn", type=Path)
    parser.add_argument("--events", type=int, default=300_000)
    arguments = parser.parse_args()
    with open_workload(arguments.firn, arguments.events) as work:
        archive = make_archive(work)
        with part("Files in a bucket"):
            bench_bucket(work, archive)
        with part("Serial stages"):
            bench_spread(work, archive)
    finish()


if __name__ == "__main__":
    main()
