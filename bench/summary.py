"""How long `cprof stats` takes to summarise a large report.

BENCH_EVENTS=1e6,1e7,1e8 picks the sizes. The reports are synthetic: a training loop whose every kernel has
its launch, two operators and a gap before it, which is the most work for the summary."""

from __future__ import annotations

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

from harness import BUILD, Run, figure, heading, installed, interleave, ratio, run, scratch

ORIGIN = 10**12
LAUNCHES = 500
SPACING = 20_000
PERIOD = (LAUNCHES + 50) * SPACING


def event(table: str, name: str, start: int, duration: int, **columns: object) -> list[object]:
    return [table, {"name": name, "start": ORIGIN + start, "duration": duration, "thread": 1, **columns}]


def one_step() -> list[list[object]]:
    """In the order that a recording has: an event comes when it ends."""
    rows = []
    for number in range(LAUNCHES):
        start, launch = number * SPACING, {"correlation": number + 1}
        rows += [
            event("api", "cudaLaunchKernel", start + 3000, 4000, **launch),
            event("ops", f"aten::inner{number % 40}", start + 2000, 9000),
            event("ops", f"aten::outer{number % 30}", start, 14_000),
            event(
                "kernels", f"void kernel{number % 60}<float>(float*)", start + 9000, 8000, stream=7, **launch
            ),
        ]
    return [
        *rows,
        event("ranges", "step", 0, LAUNCHES * SPACING),
        event("samples", "", 0, PERIOD, stack=1, use=3),
        event("schedule", "", 0, PERIOD, running=PERIOD),
    ]


def make_report(events: int) -> Path:
    rows = one_step()
    steps = -(-events // len(rows))
    lines = [
        {"command": "synthetic", "start_ns": str(ORIGIN)},
        ["processes", {"id": 1, "pid": 7, "flags": 3, "start": ORIGIN, "end": ORIGIN + steps * PERIOD}],
        ["threads", {"id": 1, "process": 1, "tid": 7}],
        ["frames", {"id": 1, "kind": 1, "name": "train", "file": "train.py", "line": 1}],
        ["stacks", {"id": 1, "frame": 1}],
        ["repeat", steps, PERIOD, rows],
    ]
    path = scratch() / "large.cprof"
    text = "\n".join(json.dumps(line) for line in lines)
    subprocess.run([BUILD / "tests/programs/synthesize", path], input=text, text=True, check=True)
    return path


def measure(events: int) -> float:
    """Returns the CPU time for one event."""
    summarise = functools.partial(run, installed(), "stats", make_report(events))
    runs: list[Run] = interleave({"ours": summarise}, rounds=5 if events < 10**7 else 1, warm_up=0)["ours"]
    target = {10**6: 0.5, 10**8: 30}.get(events)
    figure(f"{events:,} events, wall time", [each.seconds for each in runs], "s", at_most=target)
    seconds = figure(f"{events:,} events, CPU time", [each.cpu_seconds for each in runs], "s")
    figure(f"{events:,} events, peak memory", max(each.peak_bytes for each in runs) / 1e6, "MB", at_most=512)
    return seconds / events


def beside_json() -> None:
    """The peer is what reading a torch.profiler trace begins with: Python's json.load of the same events."""
    report = make_report(250_000)
    run(installed(), "export", "--format=kineto", "--force", "-o", "large.json", report)
    seconds = interleave(
        {
            "ours": lambda: run(installed(), "stats", report).cpu_seconds,
            "json": lambda: (
                run(sys.executable, "-c", "import json; json.load(open('large.json'))").cpu_seconds
            ),
        },
        rounds=3,
    )
    ratio("summary / json.load of the same 250,000 events", seconds["ours"], seconds["json"])


def main() -> None:
    heading("Summarising a report")
    sizes = [int(float(size)) for size in os.environ.get("BENCH_EVENTS", "1e6,1e7,1e8").split(",")]
    cost = {events: measure(events) for events in sizes}
    if 10**7 in cost and 10**8 in cost:
        figure("time for one event, 100 million / 10 million", cost[10**8] / cost[10**7], "x", at_most=1.2)
    beside_json()


if __name__ == "__main__":
    main()
