"""The page of 5 million events: how long it takes to write, to open and to move through."""

from __future__ import annotations

import random
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from harness import ROOT, figure, heading, installed, interleave, ratio, run, scratch

sys.path.append(str(ROOT / "tests"))
from support.browser import Viewer, chromium  # noqa: E402
from support.synthetic import BACKWARD, BLOCKED, MS, SCOPE, US, Synthetic  # noqa: E402

EVENTS = 5_000_000
# These steps are random, and then repeat. They outlast deflate's window, so the repetition saves no bytes.
DISTINCT_STEPS = 20
OPERATORS_A_STEP = 1000
STEP, WAIT = 100 * MS, 15 * MS
NAMES = 120

# Times each animation frame's callbacks together with the input event that asked for it.
MOVE = """async (moves) => {
    const scroller = document.querySelector(".scroller");
    const frames = [];
    const request = requestAnimationFrame;
    let spent = 0;
    const timed = (work) => (...given) => {
        const start = performance.now();
        work(...given);
        spent += performance.now() - start;
    };
    window.requestAnimationFrame = (callback) => request(timed(callback));
    for (const move of moves) {
        spent = 0;
        timed(() => scroller.dispatchEvent(new WheelEvent("wheel", { clientX: 800, ...move })))();
        await new Promise(request);
        frames.push(spent);
    }
    window.requestAnimationFrame = request;
    return frames;
}"""


def add_operator(report: Any, chance: random.Random, index: int, at: int, autograd: int) -> None:
    name = index * 7 % NAMES
    forward = index < OPERATORS_A_STEP // 3
    thread = report.main if forward else autograd
    at += chance.randrange(9 * US)
    for depth in range(3):
        start, length = (
            at + depth * 3 * US + chance.randrange(US),
            (60 - 12 * depth) * US + chance.randrange(5 * US),
        )
        report.op(
            f"aten::op_{name}_{depth}", start, length, thread=thread, kind=0 if forward or depth else BACKWARD
        )
    called = at + 12 * US + chance.randrange(5 * US)
    correlation = report.call("cudaLaunchKernel", called, 3 * US + chance.randrange(4 * US), thread=thread)
    columns = {"correlation": correlation, "stream": 7 if index % 10 else 13, "grid_x": 1 + index % 50}
    start, length = called + 8 * US + chance.randrange(5 * US), 2 * US + chance.randrange(60 * US)
    report.event("kernels", f"void kernel_{name}<float, 4>(float*)", start, length, **columns)


def make_report(path: Path) -> None:
    """Three operators, a launch and a kernel at a time, with ranges and Python samples, as in training."""
    repeats = EVENTS // (5 * OPERATORS_A_STEP * DISTINCT_STEPS)
    report = Synthetic(10 * MS + repeats * DISTINCT_STEPS * STEP)
    chance = random.Random(1)
    autograd = report.thread("pt_autograd_0")
    sleeper = report.thread("sleeper")
    report.schedule(0, report.duration, MS, thread=sleeper)
    report.event("overhead", "Buffer request", 0, MS)
    stacks = [
        ["train.py:9:main", *(f"model.py:{depth}:layer_{depth}" for depth in range(n))] for n in range(12)
    ]
    for frames in stacks:
        report.stack(*frames)
    first = len(report.lines)
    for at in range(5 * MS, DISTINCT_STEPS * STEP, STEP):
        report.op("enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__", at, WAIT, kind=SCOPE)
        report.sample(stacks[0], at, WAIT, state=BLOCKED)
        for name, start, length in (("step", 0, 85), ("forward", 0, 28), ("backward", 28, 57)):
            report.range(name, at + WAIT + start * MS, length * MS)
        for start in range(at + WAIT, at + STEP, 5 * MS):
            report.sample(chance.choice(stacks), start, 5 * MS)
        report.schedule(at, STEP, STEP - WAIT)
        for index in range(OPERATORS_A_STEP):
            add_operator(report, chance, index, at + WAIT + index * 84 * US, autograd)
    report.repeat(first, repeats, DISTINCT_STEPS * STEP)
    report.save(path)


def opening_time(browser: Any, address: str) -> float:
    viewer = Viewer(browser)
    start = time.perf_counter()
    viewer.open(address)
    seconds = time.perf_counter() - start
    viewer.close()
    return seconds


def measure_frames(browser: Any, page: Path) -> None:
    viewer = Viewer(browser, f"{page.as_uri()}#tab=timeline", viewport={"width": 1920, "height": 1080})
    viewer.page.wait_for_load_state()
    viewer.press("0")
    pan = [{"deltaX": 60}] * 10
    moves = [move for _ in range(12) for move in [{"deltaY": -20, "ctrlKey": True}] * 5 + pan]
    frames = viewer.page.evaluate(MOVE, moves + [{"deltaY": 20, "ctrlKey": True}] * 60)
    figure("script in a frame, panning and zooming: median", statistics.median(frames), "ms", at_most=16)
    figure("script in a frame: 95th percentile", statistics.quantiles(frames, n=20)[-1], "ms", at_most=16)
    figure("script in a frame: slowest", max(frames), "ms")
    viewer.close()
    if viewer.problems:
        raise SystemExit("\n".join(viewer.problems))


def main() -> None:
    heading(f"The page of {EVENTS:,} synthetic events")
    report, page = scratch() / "run.cprof", scratch() / "run.html"
    make_report(report)
    runs = interleave(
        {
            "view": lambda: run(installed(), "view", report),
            "export": lambda: run(installed(), "export", "--format=kineto", "-o", "/dev/null", report),
        },
        rounds=3,
        warm_up=0,
    )
    seconds = {name: [done.seconds for done in rounds] for name, rounds in runs.items()}
    if "too large" in runs["view"][0].stderr:
        raise SystemExit(f"the page does not hold every event:\n{runs['view'][0].stderr}")
    figure("writing the page", seconds["view"], "s", at_most=5)
    figure("writing the page: CPU time", [done.cpu_seconds for done in runs["view"]], "s")
    figure("writing the page: peak memory", runs["view"][0].peak_bytes / 1e6, "MB")
    ratio("writing the page / exporting Kineto JSON", seconds["view"], seconds["export"])
    figure("the page, with every event", page.stat().st_size / 1e6, "MB", at_most=60)
    with chromium() as browser:
        opened = interleave(
            {
                "overview": lambda: opening_time(browser, page.as_uri()),
                "timeline": lambda: opening_time(browser, f"{page.as_uri()}#tab=timeline"),
            },
            rounds=3,
        )
        figure("first screen", opened["overview"], "s", at_most=2)
        figure("first screen, from a link into the timeline", opened["timeline"], "s", at_most=2)
        measure_frames(browser, page)


if __name__ == "__main__":
    main()
