"""How much of a process's work could not be spread over many cores, measured on a few.

The process runs with far more threads than there are cores. The kernel gives each runnable thread
an equal share, so work that any thread may do spreads evenly, and work that is tied to one thread
stands out. Both figures are projections.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

PAUSE_SECONDS = 0.002


class Spread(NamedTuple):
    # The busiest thread's percentage of the CPU time. No stage that is tied to a thread takes more.
    busiest_percent: float
    # What a core for each thread would gain, from how many threads could run at each moment. This
    # also sees a stage that moves between threads, but lets only one in at a time.
    speedup: float


def watch(pid: int, is_over: Callable[[], bool]) -> Spread:
    """Samples a process's threads until `is_over`."""
    cpu_by_thread: dict[str, int] = {}
    projected, runnable_before = 0.0, 1
    while not is_over():
        before, runnable = sum(cpu_by_thread.values()), 0
        with suppress(FileNotFoundError, ProcessLookupError):
            for thread in os.listdir(f"/proc/{pid}/task"):
                task = Path(f"/proc/{pid}/task/{thread}")
                runnable += (task / "stat").read_bytes().rpartition(b")")[2].startswith(b" R")
                cpu_by_thread[thread] = int((task / "schedstat").read_bytes().split()[0])
        spent = sum(cpu_by_thread.values()) - before
        projected += spent / max((runnable + runnable_before) / 2, 1)
        runnable_before = runnable
        time.sleep(PAUSE_SECONDS)
    total = sum(cpu_by_thread.values())
    return Spread(100 * max(cpu_by_thread.values()) / total, total / projected)
