"""Under cprof, times steps with no hook, the floor client's and cprof's in turn: paired_hooks.py FLOOR

Taking turns within one process cancels the drift that hides a difference of 1% between two runs.
Prints the seconds of each turn as JSON.
"""

from __future__ import annotations

import ctypes
import json
import signal
import sys
import time

import torch
from timed_steps import WORKLOADS, Step, timed

SECONDS = 5


def leaves() -> Step:
    """2,000 operators that call no others."""
    x = torch.ones(256)
    return lambda: [x.neg_() for _ in range(2000)]


def main() -> None:
    torch.set_num_threads(1)
    library = ctypes.CDLL("libtorch_cpu.so")
    disable, enable = library._ZN2at15disableCallbackEm, library._ZN2at16reenableCallbackEm
    floor = ctypes.CDLL(sys.argv[1]).floor_hook_operators()
    # PyTorch numbers callbacks as they come, so those before the floor's are cprof's.
    hooks = {"bare": [], "floor": [floor], "operators": list(range(1, floor)), "cprof": list(range(1, floor))}

    def turn(name: str) -> None:
        for handle in range(1, floor + 1):
            (enable if handle in hooks[name] else disable)(handle)
        # cprof's sampler stops in a thread that blocks its signal.
        signal.pthread_sigmask(signal.SIG_UNBLOCK if name == "cprof" else signal.SIG_BLOCK, [signal.SIGURG])

    times: dict[str, dict[str, list[float]]] = {}
    for workload, make in {**WORKLOADS, "leaves": leaves}.items():
        step, end = make(), time.monotonic() + SECONDS
        times[workload] = {name: [] for name in hooks}
        while time.monotonic() < end:
            for name in hooks:
                turn(name)
                torch.ones(1).sin_()
                times[workload][name].append(timed(step))
    print(json.dumps(times))


if __name__ == "__main__":
    main()
