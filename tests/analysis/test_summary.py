"""The one screen, and its explanations of an empty result."""

import pytest
from support.loop import Training
from support.synthetic import BLOCKED, GIL, MS, ROOT, UNFINISHED, S, Synthetic


def summary(cprof, run, **options):
    return " ".join(cprof.run("stats", run.write(cprof, **options).path).stdout.split())


def no_gpu():
    run = Synthetic()
    run.plan("cuda-trace", "off", "there is no /dev/nvidia0", probe="gpu", remedy="docker run --gpus all")
    return run


def started(**root):
    run = Synthetic(root=root)
    run.decision("cuda-trace", "cupti")
    return run


def not_entered():
    run = Synthetic(root={"flags": ROOT})
    run.decision("cuda-trace", "off", "it is statically linked")
    return run


def never_captured():
    run = started()
    run.add("captures", time=0, state=1)
    return run


EMPTY = {
    "no GPU is visible: there is no /dev/nvidia0; cure: docker run --gpus all": no_gpu,
    "the job never started CUDA": Synthetic,
    "the job started CUDA and launched nothing": started,
    "the job died first: it was killed by signal 11 (SIGSEGV, a segfault) before it started CUDA": lambda: (
        Synthetic(root={"signal": 11, "exit_code": -1})
    ),
    "(SIGKILL) before CUPTI had handed over any GPU work": lambda: started(signal=9, exit_code=-1),
    "agent could not enter process 101: it is statically linked": not_entered,
    "capture never opened": never_captured,
}


@pytest.mark.parametrize("explanation", EMPTY)
def test_each_empty_result_has_its_own_explanation(cprof, explanation):
    run = EMPTY[explanation]()
    text = summary(cprof, run)
    assert [known for known in EMPTY if known in text] == [explanation]
    assert explanation in " ".join(
        cprof.run("stats", "--report=kernels", run.write(cprof).path).stdout.split()
    )


def test_a_job_with_everything_fits_one_screen(cprof):
    run = Training(loader=20 * MS, pinned=False, sync=True, churn=MS, reduce=9 * MS, compiling=5 * MS)
    run.plan("gpu-metrics", "off", "NVML is missing", probe="nvml", remedy="mount it")
    run.add("losses", source="samples", reason="the pool was full", count=12)
    run.schedule(0, run.duration, run.duration // 2)
    for number in range(50):
        run.launch(f"kernel {number}", MS, 2 * MS, 10)
        run.range(f"range {number}", MS, 10)
    text = cprof.run("stats", run.write(cprof).path).stdout
    assert len(text.splitlines()) <= 50, text
    for part in (
        "of the wall time",
        "1. slow-loader",
        "gemm",
        "aten::mm",
        "train.py:31 in train",
        "gpu-metrics: NVML is missing; cure: mount it",
        "samples (12): the pool was full",
    ):
        assert part in text


def test_overlapping_work_is_busy_once(cprof):
    run = Synthetic(duration=100 * MS)
    run.launch("a", 0, 10 * MS, 30 * MS)
    run.launch("b", 0, 20 * MS, 40 * MS, stream=8)
    assert "busy 50.0 ms: 50.0% of the wall time" in summary(cprof, run)


def test_an_oom_kill_and_what_was_open(cprof):
    run = Synthetic(root={"signal": 9, "exit_code": -1})
    run.counter("memory.limit_bytes", 0, 1 << 30)
    run.counter("memory.used_bytes", 900 * MS, 1 << 30)
    run.counter("memory.oom_kills", 0, 2)
    run.counter("memory.oom_kills", S, 3)
    run.range("forward", 100 * MS, 900 * MS, flags=UNFINISHED)
    run.op("aten::cat", 200 * MS, 800 * MS, flags=UNFINISHED)
    text = summary(cprof, run)
    assert "signal 9 (SIGKILL), as the container ran out of memory" in text
    assert "reached 1.00 GiB of 1.00 GiB" in text and "forward > aten::cat" in text


def test_a_report_that_is_still_being_written(cprof):
    text = summary(cprof, started(end=None, exit_code=-1), finished=False)
    assert "still running" in text and "no end mark" in text and "launched nothing" not in text


def test_only_functions_and_lines_that_cost_something_are_hottest(cprof):
    run = Synthetic()
    run.sample(["/job/a.py:1:work", "outer", "leaf"], 0, 500 * MS)
    run.sample(["/job/a.py:9:launcher"], 0, S, BLOCKED, thread=run.thread("launcher"))
    run.schedule(0, S, 100 * MS, thread=2)
    text = summary(cprof, run)
    assert "leaf" in text and "a.py:1 in work" in text
    assert "outer" not in text and "launcher" not in text


def test_a_range_does_not_hide_why_there_is_no_gpu_work(cprof):
    path = no_gpu().write(cprof).path
    assert "no GPU is visible" in cprof.run("stats", "--range=0.2:0.4", path).stdout
    done = cprof.run("stats", "--report=kernels", "--format=json", path)
    assert done.stdout.strip() == "[]" and "no GPU is visible" in done.stderr


@pytest.mark.parametrize("table", ["python", "lines", "threads"])
def test_a_table_says_that_it_hides_a_waiting_thread(cprof, table):
    run = Synthetic()
    run.schedule(0, S, S)
    run.sample(["/job/a.py:1:work"], 0, S)
    run.sample(["/job/a.py:9:consumer"], 0, S, BLOCKED, thread=run.thread("consumer"))
    run.schedule(0, S, 0, thread=2)
    path = run.write(cprof).path
    hidden = cprof.run("stats", "--report", table, path).stdout
    shown = cprof.run("stats", "--report", table, "--filter=idle-threads=off", path).stdout
    assert "idle-threads=off" in hidden and "consumer" not in hidden
    assert "idle-threads=off" not in shown and "consumer" in shown


@pytest.mark.parametrize(("own_threads", "blamed"), [(1, True), (8, False)])
def test_a_busy_machine_is_told_from_a_busy_job(cprof, own_threads, blamed):
    run = Synthetic(duration=4 * S, host={"name": "synthetic", "cpus": 2})
    for thread in [run.main] + [run.thread("worker") for _ in range(own_threads - 1)]:
        run.schedule(0, 4 * S, S, runnable=3 * S, thread=thread)
    assert ("other programs had the CPUs" in summary(cprof, run)) == blamed


@pytest.mark.parametrize("state", [GIL, BLOCKED])
def test_threads_that_fight_for_the_gil(cprof, state):
    run = Synthetic()
    for thread in (run.thread("one"), run.thread("two")):
        run.schedule(0, S, 500 * MS, thread=thread)
        run.sample(["/job/a.py:1:work"], 0, 500 * MS, state, thread=thread)
    assert ("2 threads waited 1.00 s in all for the GIL" in summary(cprof, run)) == (state == GIL)


def test_a_package_is_named_by_its_folder(cprof):
    run = Synthetic()
    run.sample(["/venv/asyncio/__init__.py:8:<module>"], 0, S)
    report = run.write(cprof)
    assert report.table("lines")[0]["where"] == "asyncio/__init__.py:8 in <module>"
    assert report.table("python")[0]["module"] == "asyncio/__init__.py"
