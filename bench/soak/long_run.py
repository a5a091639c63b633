"""Memory and time over long recordings."""

from __future__ import annotations

import json

from harness import BUILD, Run, figure, heading, installed, run, scratch

ACT = BUILD / "tests/programs/act"
MB = 1e6


def record(*arguments: object) -> Run:
    return run(installed(), "profile", "-q", "-f", "-o", "run", *arguments)


def many_events(millions: int) -> float:
    heading(f"{millions} million events")
    sent = millions * 1_000_000
    figure("memory to record", record(ACT, f"flood:{sent},2000000").peak_bytes / MB, "MB", at_most=256)
    figure("report", (scratch() / "run.cprof").stat().st_size / sent, "bytes/event")
    [row] = json.loads(run(installed(), "stats", "--format=json", "--report=ranges", "run.cprof").stdout)
    figure("dropped", sent - row["count"], "events", at_most=0)
    summary = run(installed(), "stats", "run.cprof")
    figure("memory to summarise", summary.peak_bytes / MB, "MB", at_most=512)
    return figure("time to summarise", summary.seconds, "s", at_most=30)


def new_names() -> None:
    heading("Every range with a new name: cprof's peak memory")
    for flags in ([], ["--max-size=16M"]):
        for millions in (2, 10):
            peak = record(*flags, ACT, f"unique:{millions * 1_000_000},400000").peak_bytes
            figure(" ".join([f"{millions} million", *flags]), peak / MB, "MB", at_most=256)


if __name__ == "__main__":
    tenth = many_events(10)
    figure("ten times the events, as a multiple of the time", many_events(100) / tenth, "x", at_most=11)
    new_names()
