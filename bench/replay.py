"""What a replay costs beside `firn load`, and how much it reads of the archive and of the table."""

import argparse
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from measure import MB, finish, measure, part, report
from run import Entrants, fill_table, race
from workload import Command, Workload, check_table, open_workload

START = datetime(2024, 1, 1)
DAYS, LONG_DAYS, FILES = 30, 300, 40
COLLECTOR_TSTAMP = 3
LARGE_PRIME = 104_729
BY_EVENT_TIME = ["--partition-by", "day(collector_tstamp)"]


def make_archive(
    work: Workload, days: int, file_of: Callable[[int], int], copies: int = 1, stride: int = 1
) -> Path:
    """The workload's events, spread evenly over `days`. `file_of` gives the file of the nth.

    Each event is `stride` steps of time after the one before, and time wraps around.
    """
    folder = Path(tempfile.mkdtemp(prefix="archive-", dir=work.scratch))
    step = timedelta(days=days) / (work.count * copies)
    with ExitStack() as stack:
        files = [stack.enter_context(open(folder / f"{n:02}.tsv", "wb")) for n in range(FILES)]
        for number, line in enumerate(line for _ in range(copies) for line in work.lines()):
            fields = line.split(b"\t", COLLECTOR_TSTAMP + 1)
            time = START + step * (number * stride % (work.count * copies))
            fields[COLLECTOR_TSTAMP] = time.isoformat(" ").encode()
            files[file_of(number)].write(b"\t".join(fields) + b"\n")
    return folder


def in_order(count: int) -> Callable[[int], int]:
    return lambda number: number * FILES // count


def options(work: Workload, table: Path) -> Command:
    return ["--table", table, "--iglu", work.registry, "--threads", "2", "--json"]


def replay(work: Workload, archive: Path, table: Path, days: range, *words: str) -> Command:
    first, last = (f"{START + timedelta(days=day):%F}" for day in (days.start, days.stop))
    span = ["--from", first, "--to", last]
    return [work.firn, "replay", archive, *span, *options(work, table), *words]


def bytes_read(work: Workload, command: Command, folder: Path) -> Counter[Path]:
    """From each file below `folder` that the command opens."""
    library, log = work.scratch / "count_reads.so", work.scratch / "reads"
    source = Path(__file__).with_name("count_reads.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    log.write_text("")
    env = os.environ | {"LD_PRELOAD": str(library), "READS": str(log)}
    subprocess.run(command, env=env, capture_output=True, check=True)
    counts: Counter[Path] = Counter()
    for line in log.read_text().splitlines():
        size, name = line.split(" ", 1)
        if Path(name).is_relative_to(folder.resolve()):
            counts[Path(name)] += int(size)
    return counts


def bench_backfill(work: Workload, layout: str, archive: Path) -> None:
    table = work.scratch / "table"
    backfill = replay(work, archive, table, range(DAYS))
    load: Command = [work.firn, "load", archive, *options(work, table)]
    entrants: Entrants = {
        "load": partial(fill_table, work, table, load),
        f"replay, {layout}": partial(fill_table, work, table, backfill),
    }
    loading, replaying = (cost.seconds for cost in race(work, 5, entrants))
    shutil.rmtree(table)
    reads = bytes_read(work, backfill, archive)
    readings = max(count / file.stat().st_size for file, count in reads.items())
    opened = len(bytes_read(work, backfill, archive))
    report(f"time of a backfill {layout}, over that of a load", replaying / loading, most=2)
    report(f"readings of the file that is read most, {layout}", readings, most=2)
    report(f"files read with nothing to do, {layout}", opened, most=0)
    shutil.rmtree(archive)


def bench_restating(work: Workload) -> None:
    archive = make_archive(work, LONG_DAYS, in_order(work.count))
    table = work.scratch / "long"
    measure(replay(work, archive, table, range(LONG_DAYS), "--batch-size", "30", *BY_EVENT_TIME))
    size = sum(file.stat().st_size for file in table.rglob("*") if file.is_file())
    for strategy in ("merge", "insert_overwrite"):
        command = replay(work, archive, table, range(150, 151), "--restate", "--strategy", strategy)
        share = 100 * bytes_read(work, command, table).total() / size
        report(f"% of the table read to restate a day, {strategy}", share, most=2)
    check_table(table, work.count)
    shutil.rmtree(archive)


def bench_memory(work: Workload) -> None:
    count, table = 10 * work.count, work.scratch / "large"
    archive = make_archive(work, DAYS, in_order(count), copies=10)
    for what, words in {
        "a day to a commit": [],
        "all restated in one commit": ["--restate", "--batch-size", str(DAYS)],
    }.items():
        cost, _ = measure(replay(work, archive, table, range(DAYS), *words))
        check_table(table, count)
        report(f"peak MB, {count:,} events, {what}", cost.peak_bytes / MB, most=512)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("firn", type=Path)
    parser.add_argument("--events", type=int, default=300_000)
    arguments = parser.parse_args()
    with open_workload(arguments.firn, arguments.events) as work:
        with part("A backfill in order"):
            bench_backfill(work, "in order", make_archive(work, DAYS, in_order(work.count)))
        with part("A backfill with every day in every file"):
            bench_backfill(work, "interleaved", make_archive(work, DAYS, lambda n: n % FILES))
        with part("A backfill with no order within the files"):
            archive = make_archive(work, DAYS, in_order(work.count), stride=LARGE_PRIME)
            bench_backfill(work, "shuffled", archive)
        with part("Restating"):
            bench_restating(work)
        with part("Memory"):
            bench_memory(work)
    finish()


if __name__ == "__main__":
    main()
