"""What a process costs, and how that compares with a target.

A benchmark gives each figure to `report`, runs each independent measurement in a `part`, and calls
`finish` last.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from workload import Command

MB = 1_000_000
SHORTFALLS_VARIABLE = "FIRN_BENCH_SHORTFALLS"


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    file_bytes: int = 0


def measure(command: Command, codes: tuple[int, ...] = (0,)) -> tuple[Cost, str]:
    """Runs a command that exits with one of `codes`, and returns its cost and its output."""
    # Through GNU time, because the peak memory of a child of ours would include our own.
    with tempfile.NamedTemporaryFile("r") as usage:
        timed: Command = ["time", "--format=%U %S %M", f"--output={usage.name}", *command]
        started = time.perf_counter()
        done = subprocess.run(timed, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        if done.returncode not in codes:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        user, system, peak_kib = usage.read().split()[-3:]
    return Cost(seconds, float(user) + float(system), int(peak_kib) * 1024), done.stdout


def best(costs: list[Cost]) -> Cost:
    """The least time of several runs, but the most memory and the largest files."""
    return Cost(
        min(cost.seconds for cost in costs),
        min(cost.cpu_seconds for cost in costs),
        max(cost.peak_bytes for cost in costs),
        max(cost.file_bytes for cost in costs),
    )


def stat_cpu_seconds(stat: str) -> float:
    """Takes the text of a process's or a thread's `stat` in /proc."""
    user, system = stat.rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@dataclass
class Running:
    process: subprocess.Popen[bytes]

    def cpu_seconds(self) -> float:
        return stat_cpu_seconds(self._read("stat"))

    def resident_bytes(self) -> int:
        return int(self._read("statm").split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def peak_bytes(self) -> int:
        return int(self._read("status").partition("VmHWM:")[2].split()[0]) * 1024

    def _read(self, name: str) -> str:
        if self.process.poll() is not None:
            sys.exit(f"The process ended early, with exit code {self.process.returncode}")
        return Path(f"/proc/{self.process.pid}/{name}").read_text()


@contextmanager
def running(command: Command, stopped_code: int = 0) -> Iterator[Running]:
    """Keeps a command running, and shows its output only if something goes wrong."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            yield Running(process)
            process.terminate()
            if process.wait(120) != stopped_code:
                sys.exit(f"{command[0]} answered SIGTERM with exit code {process.returncode}")
        except BaseException:
            process.kill()
            process.wait()
            log.seek(0)
            sys.stderr.write(log.read()[-4000:])
            raise


def print_costs(count: int, costs: dict[str, Cost]) -> None:
    print(f"\n{'':<24}{'events/s':>10}{'seconds':>10}{'CPU s':>10}{'peak MB':>10}{'files MB':>10}")
    for name, cost in costs.items():
        print(
            f"{name:<24}{count / cost.seconds:>10,.0f}{cost.seconds:>10.2f}"
            f"{cost.cpu_seconds:>10.2f}{cost.peak_bytes / MB:>10,.0f}{cost.file_bytes / MB:>10.1f}"
        )
    print()


class Shortfall(NamedTuple):
    benchmark: str
    figure: str
    result: str
    target: str = "to finish"


_shortfalls: list[Shortfall] = []


def _fall_short(shortfall: Shortfall) -> None:
    _shortfalls.append(shortfall)
    # Written at once, so that all.py learns of it even if this process is killed later.
    if path := os.environ.get(SHORTFALLS_VARIABLE):
        with open(path, "a") as file:
            print(json.dumps(shortfall), file=file)


def report(what: str, value: float, least: float | None = None, most: float | None = None) -> None:
    """Prints a figure beside its target, if it has one, and records a miss."""
    met = (least is None or value >= least) and (most is None or value <= most)
    bounds = {"at least": least, "at most": most}
    target = ", ".join(f"{words} {bound}" for words, bound in bounds.items() if bound is not None)
    verdict = f"   {target}: {'met' if met else 'MISSED'}" if target else ""
    print(f"{what:<54}{value:>10.2f}{verdict}", flush=True)
    if not met:
        _fall_short(Shortfall(Path(sys.argv[0]).name, what, f"{value:.2f}", target))


@contextmanager
def part(name: str) -> Iterator[None]:
    """Records a failure inside the block as a shortfall, so that the next part still runs."""
    try:
        yield
    except (Exception, SystemExit) as failure:
        traceback.print_exc()
        cause = (str(failure) or type(failure).__name__).strip().splitlines()[-1]
        _fall_short(Shortfall(Path(sys.argv[0]).name, name, f"failed: {cause[:60]}"))


def conclude(shortfalls: list[Shortfall]) -> None:
    if not shortfalls:
        print("\nEvery figure met its target.")
        return
    rows = [Shortfall("Fell short in", "Figure", "Result", "Target"), *shortfalls]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print()
    for row in rows:
        print("   ".join(map(str.ljust, row, widths)).rstrip())
    sys.exit(1)


def finish() -> None:
    """Ends a benchmark with the table of what fell short, unless all.py is going to print it."""
    if SHORTFALLS_VARIABLE not in os.environ:
        conclude(_shortfalls)
