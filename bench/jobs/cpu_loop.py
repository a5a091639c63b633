"""A CPU-bound PyTorch loop.

cpu_loop.py                      takes a step for each line of its input, and prints the seconds it took
cpu_loop.py STEPS BUSY PARKED    runs that many threads, and prints the share of a core that its parent used
"""

from __future__ import annotations

import os
import sys
import threading
import time
from pathlib import Path
from typing import Iterable, Iterator

import torch


def clock() -> float:
    """Wall time less this thread's waits for a CPU, which are other programs' doing. A pause still counts."""
    return time.perf_counter() - int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 1e9


def parent_cpu() -> float:
    fields = Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def train(steps: Iterable[object]) -> Iterator[float]:
    model = torch.nn.TransformerEncoderLayer(128, 4, 512, dropout=0.0, batch_first=True)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    batch = torch.randn(16, 64, 128)
    for _ in steps:
        start = clock()
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        yield clock() - start


def crowd(steps: int, busy: int, parked: int) -> None:
    never = threading.Event()
    for _ in range(parked):
        threading.Thread(target=never.wait, daemon=True).start()
    threads = [threading.Thread(target=list, args=(train(range(steps)),)) for _ in range(busy)]
    start, cpu = time.perf_counter(), parent_cpu()
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print((parent_cpu() - cpu) / (time.perf_counter() - start))


if __name__ == "__main__":
    torch.set_num_threads(1)
    list(train(range(5)))
    if sys.argv[1:]:
        crowd(*map(int, sys.argv[1:]))
    else:
        for seconds in train(sys.stdin):
            print(seconds, flush=True)
