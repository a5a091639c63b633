"""Kills the job, cprof or both at a random moment, a thousand times, and reads each report."""

from __future__ import annotations

import contextlib
import json
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness import BUILD, figure, heading, installed, scratch

KILLS = int(os.environ.get("BENCH_ROUNDS", 1000))
RATE = 1000
JOB = [str(BUILD / "tests/programs/act"), "pid", f"unique:{10 * RATE},{RATE}"]


def missing_seconds(seed: int) -> float | None:
    """None for an unreadable report. The job never runs ahead of its rate, so this errs high."""
    chance = random.Random(seed)
    report = scratch() / f"{seed}.cprof"
    flags = chance.choice([[], [], ["--keep-last=1s"]])
    with subprocess.Popen(
        [installed(), "profile", "-q", "-o", report, *flags, *JOB],
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as cprof:
        assert cprof.stdout
        job, start = int(cprof.stdout.readline()), time.monotonic()
        time.sleep(chance.uniform(0, 2.5))
        os.kill(chance.choice([job, cprof.pid, -cprof.pid]), signal.SIGKILL)
        lived = time.monotonic() - start
        cprof.wait()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(cprof.pid, signal.SIGKILL)
    read = subprocess.run(
        [installed(), "stats", "--format=json", "--report=ranges", report], capture_output=True
    )
    if read.returncode != 0:
        return None
    numbers = [int(row["name"].split()[1]) for row in json.loads(read.stdout)]
    return lived - max(numbers, default=0) / RATE


def main() -> None:
    heading(f"{KILLS} random kills")
    installed()
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(missing_seconds, range(KILLS)))
    figure("unreadable", results.count(None), "reports", at_most=0)
    figure("the most that a report lacked", max(each for each in results if each is not None), "s", at_most=1)


if __name__ == "__main__":
    main()
