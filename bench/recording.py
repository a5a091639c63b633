"""What cprof adds to a run and to each process, and how many events a second it takes."""

from __future__ import annotations

import json

from harness import BUILD, Run, figure, heading, installed, interleave, ratio, run

ACT = BUILD / "tests/programs/act"
PROCESSES = 1000


def profile(*command: object) -> Run:
    return run(installed(), "profile", "-f", "-o", "run", *command)


def starting() -> None:
    heading("Starting")
    seconds = interleave(
        {"bare": lambda: run("true").seconds, "cprof": lambda: profile("true").seconds}, rounds=15
    )
    figure(
        "added to a whole run",
        [1e3 * (a - b) for a, b in zip(seconds["cprof"], seconds["bare"])],
        "ms",
        at_most=150,
    )

    loop = ("bash", "-c", f"TIMEFORMAT=%R; {{ time for i in {{1..{PROCESSES}}}; do /bin/true; done; }} 2>&1")
    seconds = interleave(
        {"bare": lambda: float(run(*loop).stdout), "cprof": lambda: float(profile(*loop).stdout)}
    )
    added = [1e3 * (a - b) / PROCESSES for a, b in zip(seconds["cprof"], seconds["bare"])]
    figure("added to each fork and exec", added, "ms", at_most=1)
    ratio("a loop of /bin/true, cprof / bare", seconds["cprof"], seconds["bare"])


def throughput() -> None:
    heading("2 million NVTX ranges a second, for 10 s")
    sent = 20_000_000
    done = profile("-q", ACT, f"flood:{sent},2000000")
    [row] = json.loads(run(installed(), "stats", "--format=json", "--report=ranges", "run.cprof").stdout)
    figure("recorded", row["count"] / done.seconds / 1e6, "million/s")
    figure("dropped", sent - row["count"], "events", at_most=0)
    figure("CPU time of the job and cprof together", 100 * done.cpu_seconds / done.seconds, "%")


if __name__ == "__main__":
    starting()
    throughput()
