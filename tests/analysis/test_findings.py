"""Each finding on a planted fault, and silent on its cured twin."""

import pytest
from support.loop import LINES, STARTUP, TORCH, Training, at
from support.synthetic import BLOCKED, MS, US, S, Synthetic


def findings(cprof, run):
    return {row["id"]: row for row in run.write(cprof).table("findings")}


def throttled(share):
    run = Training(gpu=False)
    run.counter("cpu.quota_millicores", 0, 2000)
    for tick, time in enumerate(range(0, run.duration, 20 * MS)):
        run.counter("cpu.throttled_ns", time, int(time * share))
        run.counter("cpu.throttled_periods", time, tick if share else 0)
        run.schedule(time, 20 * MS, running=10 * MS, runnable=10 * MS)
    return run


def crowded(threads):
    """Each thread gets 40% of a CPU: of the job's own 4 with ten of them, and beside other jobs with four."""
    run = Training(gpu=False)
    for thread in [1, *(run.thread("omp") for _ in range(threads - 1))]:
        run.schedule(0, run.duration, run.duration * 4 // 10, run.duration * 6 // 10, thread=thread)
    return run


def sliced(lost):
    run = Training()
    for time in range(0, run.duration, 4 * MS):
        run.event("gpu_switches", "", time, 0, gained=1)
        run.event("gpu_switches", "", time + 4 * MS - lost, 0, gained=0)
    return run


def watched_by_nvml(utilisation, processes):
    run = Training(kernel=300 * US, launch=1 * MS)
    run.add("devices", process=1, name="H100", uuid="GPU-1")
    for time in range(0, run.duration, 10 * MS):
        for name, value in ("utilisation", utilisation), ("processes", processes):
            run.event(
                "gpu_metrics", name, time, 10 * MS, 0, uuid="GPU-1", source="nvml", thousandths=1000 * value
            )
    return run


def compiles_in(*steps, **knobs):
    return Training(compiling=lambda step: 100 * MS * (step in steps), **knobs)


# The finding, the fault, its cure, and the part of the loop to blame.
PAIRS = {
    "slow-loader": ("slow-loader", lambda: Training(loader=20 * MS), Training, "loader"),
    "slow-loader, no GPU": (
        "slow-loader",
        lambda: Training(gpu=False, loader=20 * MS),
        lambda: Training(gpu=False),
        "loader",
    ),
    "slow-loader, cured by a queue that outlasts it": (
        "slow-loader",
        lambda: Training(loader=5 * MS, kernel=1 * MS),
        lambda: Training(loader=5 * MS, kernel=2 * MS),
        "loader",
    ),
    "pageable-copy": ("pageable-copy", lambda: Training(pinned=False), Training, "copy"),
    "frequent-sync": (
        "frequent-sync",
        lambda: Training(sync=True, loader=700 * US),
        lambda: Training(sync=lambda step: step == 10, loader=700 * US),
        "item",
    ),
    "launch-bound": (
        "launch-bound",
        lambda: Training(kernels=50, kernel=4 * US, launch=30 * US, loader=10 * US),
        lambda: Training(kernels=50, kernel=40 * US, launch=30 * US, loader=10 * US),
        "forward",
    ),
    "cpu-throttled": ("cpu-throttled", lambda: throttled(0.5), lambda: throttled(0), None),
    "thread-oversubscription": ("thread-oversubscription", lambda: crowded(10), lambda: crowded(4), None),
    "allocator-churn": (
        "allocator-churn",
        lambda: Training(churn=500 * US),
        lambda: Training(churn=lambda step: 5 * MS * (step < 2)),
        "cache",
    ),
    "recompilation": (
        "recompilation",
        lambda: compiles_in(0, 5, 9, 14),
        lambda: compiles_in(0, 1),
        "forward",
    ),
    "recompilation, no GPU": (
        "recompilation",
        lambda: compiles_in(0, 5, 9, 14, gpu=False),
        lambda: compiles_in(0, gpu=False),
        "forward",
    ),
    "recompilation, in a row from the start": (
        "recompilation",
        lambda: compiles_in(0, 1, 2, 3, 4, gpu=False),
        lambda: compiles_in(0, 1, gpu=False),
        "forward",
    ),
    "exposed-communication": (
        "exposed-communication",
        lambda: Training(reduce=5 * MS),
        lambda: Training(reduce=5 * MS, overlapped=True),
        None,
    ),
    "exposed-communication, no GPU": (
        "exposed-communication",
        lambda: Training(gpu=False, reduce=5 * MS),
        lambda: Training(gpu=False, reduce=5 * MS, overlapped=True),
        "reduce",
    ),
    "gpu-shared": ("gpu-shared", lambda: sliced(2 * MS), lambda: sliced(10 * US), None),
    "gpu-shared, by NVML": (
        "gpu-shared",
        lambda: watched_by_nvml(95, 2),
        lambda: watched_by_nvml(95, 1),
        None,
    ),
}


@pytest.mark.parametrize("case", PAIRS)
def test_fault_and_cured_twin(cprof, case):
    name, fault, cure, part = PAIRS[case]
    found = findings(cprof, fault())
    assert name in found
    assert found[name]["cost_ns"] > 0 and found[name]["evidence"] and found[name]["advice"]
    if part:
        assert found[name]["where"] == f"train.py:{LINES[part]} in train"
    assert name not in findings(cprof, cure())


@pytest.mark.parametrize("gpu", [True, False])
def test_a_healthy_job_has_none(cprof, gpu):
    assert findings(cprof, Training(gpu=gpu)) == {}


def test_ranked_by_what_a_cure_could_save(cprof):
    rows = Training(loader=20 * MS, pinned=False, sync=True).write(cprof).table("findings")
    assert [row["id"] for row in rows] == ["slow-loader", "frequent-sync", "pageable-copy"]
    assert rows[0]["cost_ns"] == 19 * 20 * MS
    assert rows[2]["cost_ns"] == 19 * 600 * US


def test_a_forked_worker_is_not_waiting_for_its_own_loader(cprof):
    """Its stack begins with its parent's, which was inside the DataLoader when it forked."""
    run = Training(gpu=False)
    worker = run.process("python train.py")
    forked = at("loader", f"{TORCH}/utils/data/dataloader.py:4:DataLoader.__iter__")
    forked += ["/usr/lib/python3.12/multiprocessing/process.py:314:BaseProcess._bootstrap"]
    run.sample([*forked, "/usr/lib/python3.12/queue.py:7:get"], STARTUP, 150 * MS, BLOCKED, thread=worker)
    assert findings(cprof, run) == {}


@pytest.mark.parametrize("lines, fires", [([35] * 5, True), (range(35, 40), False)])
def test_recompilation_without_steps_is_told_from_graph_breaks(cprof, lines, fires):
    run = Synthetic(duration=S)
    for number, line in enumerate(lines):
        frame = f"/job/serve.py:{line}:main"
        run.sample([frame, f"{TORCH}/_dynamo/convert_frame.py:9:_compile"], number * 200 * MS, 150 * MS)
        run.sample([frame], number * 200 * MS + 150 * MS, 50 * MS)
    assert ("recompilation" in findings(cprof, run)) == fires


def test_a_sample_that_reaches_into_the_next_step_is_no_second_compilation(cprof):
    run = compiles_in(0, 5, gpu=False)
    run.sample(
        ["/job/train.py:35:train", f"{TORCH}/_dynamo/convert_frame.py:9:_compile"], run.ends[5] - MS, 5 * MS
    )
    assert "recompilation" not in findings(cprof, run)


def test_the_compilers_own_scopes_outrank_samples_placed_late(cprof):
    run = compiles_in(0, 5, gpu=False)
    run.op("_compile.compile_inner (dynamo_timed)", run.ends[4], run.ends[5] - run.ends[4] - MS, kind=2)
    run.sample(
        ["/job/train.py:35:train", f"{TORCH}/_dynamo/convert_frame.py:9:_compile"],
        run.ends[5] + MS,
        40 * MS,
        1,
    )
    assert "recompilation" not in findings(cprof, run)


@pytest.mark.parametrize("restarts", [True, False])
def test_workers_that_start_anew_each_epoch_need_another_cure(cprof, restarts):
    run = Training(gpu=False, loader=lambda step: 60 * MS if step % 5 == 4 else 100 * US)
    for step in (3, 8, 13, 18):
        run.process("python train.py", start=run.ends[step] - MS if restarts else MS)
    (finding,) = run.write(cprof).table("findings")
    assert finding["id"] == "slow-loader"
    assert ("persistent_workers=True" in finding["advice"]) == restarts
