"""Prints the median microseconds that a tick takes under DEPTH distinct Python functions.

The job sends itself the signal that the sampler's timer would, so that it can time each one.
"""

import ctypes
import os
import platform
import signal
import statistics
import sys
import time
from typing import Any

TICKS = 100
SI_TIMER = -2
RT_TGSIGQUEUEINFO = {"x86_64": 297, "aarch64": 240}[platform.machine()]


def tick() -> float:
    syscall, pid, times = ctypes.CDLL(None).syscall, os.getpid(), []
    info = (ctypes.c_int * 32)(signal.SIGURG, 0, SI_TIMER)
    for _ in range(TICKS):
        sum(range(200_000))
        start = time.perf_counter_ns()
        syscall(RT_TGSIGQUEUEINFO, pid, pid, signal.SIGURG, info)
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times) / 1000


def main(depth: int) -> None:
    scope: dict[str, Any] = {"level_0": tick}
    spacers = []
    for level in range(1, depth + 1):
        exec(f"def level_{level}(): return level_{level - 1}()", scope)
        # As in a real program, no two functions or their names share a page.
        spacers.append([bytes(size) for size in range(0, 480, 16) for _ in range(4096 // (size + 33) + 1)])
    print(scope[f"level_{depth}"]())


main(int(sys.argv[1]))
