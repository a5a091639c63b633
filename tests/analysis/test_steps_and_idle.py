"""Steps, and the causes of a GPU's idle time."""

import collections

import pytest
from support.loop import LINES, LOADER, STARTUP, Training
from support.synthetic import BLOCKED, MS, SCOPE, US, S, Synthetic


def causes(report, *flags):
    totals = collections.Counter()
    for row in report.table("gpu-idle", *flags):
        totals[row["cause"]] += row["total_ns"]
    return totals


@pytest.mark.parametrize("marked", [True, False])
def test_steps_come_from_ranges_or_else_the_optimizer(cprof, marked):
    run = Training(marked=marked)
    steps = run.write(cprof).table("steps")
    assert [step["end_ns"] for step in steps] == run.ends
    assert [step["start_ns"] for step in steps[1:]] == run.ends[:-1]
    assert STARTUP <= steps[0]["start_ns"] <= STARTUP + 200 * US


@pytest.mark.parametrize(
    "name", ["step", "ProfilerStep#{}", "Train Step {}", "iteration_{}", "training_step"]
)
def test_names_that_mark_steps(cprof, name):
    run = Synthetic()
    run.range("epoch", 0, S)
    for number in range(12):
        run.op(name.format(number), number * 50 * MS, 40 * MS, kind=SCOPE)
        run.range("stepper motor", number * 50 * MS, 45 * MS)
    assert [step["duration_ns"] for step in run.write(cprof).table("steps")] == [40 * MS] + [50 * MS] * 11


def test_inference_has_steps_by_its_loader(cprof):
    run = Synthetic()
    for number in range(6):
        run.op(LOADER, number * 100 * MS, MS, kind=SCOPE)
    assert [step["duration_ns"] for step in run.write(cprof).table("steps")] == [100 * MS] * 5


def test_warm_up_is_set_apart_and_the_slowest_explained(cprof):
    run = Training(gpu=False, loader=lambda step: {0: 900 * MS, 1: 300 * MS, 12: 40 * MS}.get(step, 100 * US))
    report = run.write(cprof)
    steps = report.table("steps")
    assert [step["step"] for step in steps if step["warm_up"]] == [1, 2]
    (slowest,) = [step for step in steps if step["slowest"]]
    assert slowest["step"] == 13 and slowest["data_wait_ns"] == 40 * MS
    assert slowest["note"] == f"slowest: 39.9 ms more in {LOADER}; 39.9 ms more at train.py:31 in train"
    summary = cprof.run("stats", report.path).stdout
    assert "18, median 8.12 ms" in summary and "slowest 48.0 ms (step 13)" in summary


def test_a_step_that_compiles_says_so(cprof):
    steps = Training(gpu=False, compiling=lambda step: 90 * MS * (step == 9)).write(cprof).table("steps")
    assert steps[9]["note"] == "slowest: 90.0 ms in the compiler; 90.0 ms more at train.py:35 in train"


def test_startup_filter(cprof):
    run = Training()
    run.op("aten::uniform_", MS, 7 * MS)
    report = run.write(cprof)
    assert "aten::uniform_" in report.by_name("ops")
    assert "aten::uniform_" not in report.by_name("ops", "--filter=startup=on")
    assert causes(report)["startup"] >= STARTUP
    assert causes(report, "--filter=startup=on")["startup"] == 0


def test_without_steps_the_filter_says_what_is_missing(cprof):
    report = Synthetic().write(cprof)
    (row,) = [row for row in report.table("filters") if row["id"] == "startup"]
    assert not row["available"] and "no steps" in row["reason"]
    assert "not available: no steps" in cprof.run("stats", "--filter=startup=on", report.path).stderr
    assert 'record_function("step")' in cprof.run("stats", "--report=steps", report.path).stdout


@pytest.mark.parametrize("flags, span", [((), None), (("--range=0.6:0.75",), 150 * MS)])
def test_causes_add_up_to_the_idle_time(cprof, flags, span):
    run = Training(
        loader=7 * MS, sync=True, pinned=False, churn=MS, compiling=lambda step: 9 * MS * (step % 3)
    )
    report = run.write(cprof)
    busy = sum(row["total_ns"] for row in report.table("streams", *flags))
    assert sum(causes(report, *flags).values()) == (span or run.duration) - busy


@pytest.mark.parametrize(
    "knobs, cause, part",
    [
        ({"loader": 20 * MS}, "waiting-for-data", "loader"),
        ({"kernel": 10 * US}, "python-and-launch", "forward"),
        ({"compiling": 30 * MS}, "compilation", "forward"),
        ({"sync": True, "loader": US, "pinned": True}, "sync", "item"),
    ],
)
def test_the_top_cause_and_its_line(cprof, knobs, cause, part):
    run = Training(**knobs)
    top = run.write(cprof).table("gpu-idle", f"--range={run.ends[0]}ns:{run.ends[-1]}ns")[0]
    assert (top["cause"], top["file"], top["line"]) == (cause, "/job/train.py", LINES[part])
    assert top["where"] == f"train.py:{LINES[part]} in train"


def one_gap(called=90 * MS):
    """The GPU is idle from 10 ms to 90 ms."""
    run = Synthetic(duration=100 * MS)
    run.launch("a", 0, 0, 10 * MS)
    run.launch("b", called, 90 * MS, 10 * MS)
    return run


def test_communication(cprof):
    run = one_gap()
    run.op("c10d::barrier", 10 * MS, 80 * MS)
    assert causes(run.write(cprof)) == {"communication": 80 * MS}


def test_throttling_takes_the_share_spent_waiting_for_a_cpu(cprof):
    run = one_gap()
    for time in range(0, 100 * MS, 5 * MS):
        run.sample(["/job/a.py:3:f"], time, 5 * MS)
    run.schedule(0, 100 * MS, running=25 * MS, runnable=75 * MS)
    assert causes(run.write(cprof)) == {"python-and-launch": 80 * MS}
    run.counter("cpu.throttled_ns", 0, 0)
    run.counter("cpu.throttled_ns", 100 * MS, 75 * MS)
    assert causes(run.write(cprof)) == {"cpu-throttling": 60 * MS, "python-and-launch": 20 * MS}


def test_another_process_is_blamed_only_on_evidence(cprof):
    run = one_gap(called=5 * MS)
    assert causes(run.write(cprof)) == {"unknown": 80 * MS}
    for time, gained in (0, 1), (10 * MS, 0), (90 * MS, 1):
        run.event("gpu_switches", "", time, 0, gained=gained)
    assert causes(run.write(cprof)) == {"another-process": 80 * MS}


def test_a_sleep_is_unknown_but_has_its_line(cprof):
    run = one_gap()
    run.sample(["/job/a.py:3:save"], 10 * MS, 80 * MS, BLOCKED)
    (row,) = run.write(cprof).table("gpu-idle")
    assert (row["cause"], row["where"], row["total_ns"]) == ("unknown", "a.py:3 in save", 80 * MS)


def test_a_sleep_keeps_its_line_after_a_tick_inside_it(cprof):
    run = one_gap()
    run.sample(["/job/a.py:3:save"], 10 * MS, 80 * MS, BLOCKED)
    run.sample(["/job/a.py:4:save"], 15 * MS, 5 * MS)
    lines = {row["where"]: row["total_ns"] for row in run.write(cprof).table("gpu-idle")}
    assert lines == {"a.py:3 in save": 75 * MS, "a.py:4 in save": 5 * MS}


def test_a_pause_in_capture_is_no_idle_gpu_and_no_slow_step(cprof):
    run = Training()
    pause = run.ends[4], run.ends[9]
    start = run.origin + pause[0], run.origin + pause[1]
    run.lines = [line for line in run.lines if not start[0] <= line[1].get("start", 0) < start[1]]
    run.add("captures", time=pause[0], state=1)
    run.add("captures", time=pause[1], state=0)
    report = run.write(cprof)
    assert [step["duration_ns"] < 9 * MS for step in report.table("steps")] == [True] * 14
    assert causes(report)["not-captured"] > 0
    assert "Captured" in cprof.run("stats", report.path).stdout


def test_no_part_of_a_step_is_slower_by_more_than_the_step(cprof):
    run = Training(gpu=False, loader=lambda step: 40 * MS if step == 9 else 100 * US)
    for _ in range(3):
        run.op("aten::stack", run.ends[8], 30 * MS, thread=run.process("worker"))
    assert "39.9 ms more in aten::stack" in run.write(cprof).table("steps")[9]["note"]
