"""What sampling costs a CPU-bound PyTorch loop, beside py-spy and perf, and what the supervisor uses.

A shared machine drifts by more than the effect. So a bare job and a profiled one take single steps in turn.
"""

from __future__ import annotations

import json
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

from harness import ROOT, conda_python, figure, heading, installed, run, scratch, unmeasured

ROUNDS = 7


def start(*prefix: object, arguments: tuple[int, ...] = ()) -> subprocess.Popen[str]:
    words = [str(word) for word in (*prefix, conda_python(), ROOT / "bench/jobs/cpu_loop.py", *arguments)]
    return subprocess.Popen(words, cwd=scratch(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def cprof(*flags: str) -> list[object]:
    return [installed(), "profile", "--force", "--quiet", "-o", "run", *flags, "--"]


def step(job: subprocess.Popen[str]) -> float:
    assert job.stdin and job.stdout
    print(file=job.stdin, flush=True)
    return float(job.stdout.readline())


def slowdowns(job: subprocess.Popen[str], bare: subprocess.Popen[str], steps: int) -> list[float]:
    step(job)
    step(bare)
    rounds = [[(step(job), step(bare)) for _ in range(steps)] for _ in range(ROUNDS)]
    return [sum(ours for ours, _ in pairs) / sum(theirs for _, theirs in pairs) for pairs in rounds]


def percent_lost() -> float:
    def count(table: str, source: str | None = None) -> int:
        rows = json.loads(run(installed(), "stats", "--format=json", "--report", table, "run.cprof").stdout)
        return sum(row["count"] for row in rows if row.get("source") == source)

    lost = count("losses", "samples")
    return 100 * lost / (lost + count("sampling"))


def peer(
    label: str, command: list[object], job: subprocess.Popen[str], bare: subprocess.Popen[str], steps: int
) -> None:
    """Attaches to a job that is already running, which spares it the import of PyTorch."""
    words = [str(word) for word in (*command, "-p", job.pid)]
    if not shutil.which(words[0]):
        unmeasured(label, f"{words[0]} is not installed")
        return
    with subprocess.Popen(words, cwd=scratch(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as tool:
        time.sleep(2)
        ratios = slowdowns(job, bare, steps)
        if tool.poll() is None:
            figure(label, ratios, "x")
        else:
            unmeasured(label, "it may not attach here")
        tool.send_signal(signal.SIGINT)


def overhead() -> None:
    heading("A step of a CPU-bound PyTorch loop, as a ratio to a bare one")
    spy: list[object] = [conda_python("tools").parent / "py-spy", "record", "-f", "raw", "-o", "spy.txt"]
    perf = [
        "perf",
        "record",
        "-e",
        "cpu-clock:u",
        "--call-graph=dwarf,49152",
        "--no-buildid",
        "-o",
        "perf.data",
    ]
    with start() as bare, start() as other:
        figure("another bare one, for the noise", slowdowns(other, bare, 60), "x")
        for label, flags in ("as it comes", []), ("sampling alone", ["--mode=torch-ops=off"]):
            with start(*cprof(*flags)) as job:
                figure(f"cprof at 200 Hz, {label}", slowdowns(job, bare, 60), "x", at_most=1.02)
        peer("perf record at 200 Hz, DWARF stacks", [*perf, "-F", 200], other, bare, 15)
        peer("py-spy at 200 Hz", [*spy, "-r", 200], other, bare, 6)
        peer("py-spy --native at 100 Hz", [*spy, "-r", 100, "--native"], other, bare, 2)


def peak_megabytes(child: subprocess.Popen[str]) -> float:
    """Of that process alone: rusage would give the larger job's."""
    peak = 0
    while child.poll() is None:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())
        peak = int(found[1]) if found else peak
        time.sleep(0.01)
    return peak * 1024 / 1e6


def supervisor() -> None:
    heading("The supervisor, with 4 busy PyTorch threads and 200 parked ones")
    shares, peaks, losses = [], [], []
    for _ in range(3):
        with start(*cprof(), arguments=(60, 4, 200)) as child:
            peaks.append(peak_megabytes(child))
            shares.append(100 * float(child.communicate()[0]))
        losses.append(percent_lost())
    figure("its share of one core", shares, "%", at_most=10)
    figure("its peak memory, with libtorch's symbols", peaks, "MB", at_most=200)
    figure("samples lost", losses, "%", at_most=1)


if __name__ == "__main__":
    supervisor()
    overhead()
