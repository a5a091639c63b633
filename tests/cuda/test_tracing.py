"""Which CUPTI traces, how a job may end, and what is said when nothing comes. All work here is synthetic."""

import shutil
import signal

import pytest
from support.gpu import WITH_GPU, counts, job_command, run_job, why_empty
from support.product import BUILD, conda_env

WORK = "start(); launch('work', times=3)"


@pytest.mark.parametrize("release", ["11.6", "12.1", "12.2", "12.4", "12.6"])
def test_releases_without_a_recording(cprof, release):
    report = run_job(cprof, WORK, DOUBLE_CUPTI=release, DOUBLE_ARCH="8.0")
    assert [(row["count"], row["total_ns"], row["call"]) for row in report.table("kernel-origins")] == [
        (3, 30_000, "cuLaunchKernel")
    ]
    assert report.table("losses") == []


def test_a_cupti_too_new_for_the_driver_is_passed_over(cprof):
    report = run_job(cprof, WORK, DOUBLE_CUPTI="13.2 12.4", DOUBLE_CUDA="12.4", DOUBLE_DRIVER="550.54.15")
    decision = report.decisions("cuda-trace")[-1]
    assert counts(report) == {"work": 3} and "CUPTI 12.4" in decision["reason"]
    assert "too new for the driver" in decision["rejected"][0]["reason"]


def test_the_jobs_own_cupti_comes_first(cprof):
    own = BUILD / "doubles/cupti-12.8/libcupti.so.12"
    report = run_job(cprof, f"ctypes.CDLL('{own}'); {WORK}")
    assert f"CUPTI 12.8, the job's own: {own}" == report.decisions("cuda-trace")[-1]["reason"]
    assert counts(report) == {"work": 3}


def test_the_python_environments_comes_before_torch_is_imported(cprof, tmp_path):
    folder = tmp_path / "venv/lib/python3.12/site-packages/nvidia/cuda_cupti/lib"
    folder.mkdir(parents=True)
    shutil.copy(BUILD / "doubles/cupti-12.6/libcupti.so.12", folder)
    report = run_job(cprof, WORK, VIRTUAL_ENV=tmp_path / "venv")
    assert "CUPTI 12.6, from the Python environment" in report.decisions("cuda-trace")[-1]["reason"]


def test_a_bundled_cupti_is_the_last_resort(cprof, installed, tmp_path):
    shutil.copytree(installed, tmp_path / "bundle")
    (tmp_path / "bundle/lib/cupti").mkdir()
    shutil.copy(BUILD / "doubles/cupti-12.6/libcupti.so.12", tmp_path / "bundle/lib/cupti")
    cprof.program = tmp_path / "bundle/bin/cprof"
    report = run_job(cprof, WORK, DOUBLE_CUPTI="none")
    assert (
        counts(report) == {"work": 3} and "bundle/lib/cupti" in report.decisions("cuda-trace")[-1]["reason"]
    )


@pytest.mark.parametrize(
    "source, env, status, words",
    [
        (WORK, {"DOUBLE_CUPTI": "none"}, 0, "nvidia-cuda-cupti"),
        (WORK, {"DOUBLE_SUBSCRIBER": "a debugger"}, 0, "holds CUPTI"),
        (WORK, {"DOUBLE_CUPTI_ERROR": 999}, 0, "999"),
        ("pass", {}, 0, "never started CUDA"),
        ("start()", {}, 0, "started CUDA and launched nothing"),
        ("start(); ctypes.string_at(0)", {}, 139, "signal 11"),
    ],
)
def test_no_kernels_explains_itself(cprof, source, env, status, words):
    report = run_job(cprof, source, status=status, **env)
    assert words in why_empty(report, "kernels") and words in report.summary


@pytest.mark.parametrize(
    "env, count, words",
    [
        ({"DOUBLE_DROPPED": 17}, 17, "CUPTI dropped"),
        ({"DOUBLE_CUPTI": "12.4", "DOUBLE_ARCH": "10.0"}, 1, "does not support"),
        ({"DOUBLE_HANG": "cuptiActivityFlushAll"}, 1, "did not finish"),
    ],
)
def test_losses_are_counted(cprof, env, count, words):
    losses = run_job(cprof, WORK, **env).table("losses")
    assert [row["count"] for row in losses if words in row["reason"]] == [count]


@pytest.mark.parametrize(
    "ending, status",
    [("os._exit(3)", 3), ("time.sleep(0.6); os.kill(os.getpid(), 9)", 137)],
)
def test_endings_without_exit_handlers(cprof, ending, status):
    report = run_job(cprof, f"{WORK}; {ending}", status=status)
    assert counts(report) == {"work": 3}
    assert [row["source"] for row in report.table("losses")] == ["cuda-at-kill"] * (status == 137)


def test_children_have_their_own_work(cprof):
    report = run_job(
        cprof,
        """
        if not os.fork():
            start(); launch('child', times=2); os._exit(0)
        os.wait()
        start(); launch('parent', times=3)
        if not os.fork():
            sys.exit(0)
        os.wait()
        launch('parent')
        """,
    )
    assert counts(report) == {"child": 2, "parent": 4}
    assert len({row["pid"] for row in report.table("streams")}) == 2
    assert [row["count"] for row in report.table("devices")] == [6]


def test_many_launches_and_a_long_name(cprof):
    symbol = "_Z6kernelI" + "".join(f"N7cutlass6Tile{i:02}E" for i in range(100)) + "Evv"
    report = run_job(cprof, f"start(); launch('{symbol}'); launch('tiny', 0, times=20000)")
    demangled = "void kernel<" + ", ".join(f"cutlass::Tile{i:02}" for i in range(100)) + ">()"
    assert counts(report) == {demangled: 1, "tiny": 20000}


def test_a_queue_that_never_empties_still_delivers(cprof):
    source = "start(); launch('busy', 10_000, times=200); os.kill(os.getpid(), 9)"
    report = run_job(cprof, source, status=128 + signal.SIGKILL, DOUBLE_QUEUE_MS=200)
    assert counts(report)["busy"] >= 100  # of 180 that had run
    assert report.table("unfinished-kernels") == []


def test_kernels_that_the_job_did_not_wait_for_are_not_stuck(cprof):
    report = run_job(cprof, "start(); launch('last', 50_000, times=3); os._exit(0)", DOUBLE_QUEUE_MS=200)
    assert counts(report) == {"last": 3} and report.table("unfinished-kernels") == []


@pytest.mark.parametrize("call", ["cuptiActivityEnableAndDump", "nvmlGpmSampleGet"])
def test_a_plain_run_makes_no_call_that_it_can_do_without(cprof, call):
    report = run_job(cprof, f"{WORK}; time.sleep(0.3)", DOUBLE_CRASH=call)
    assert counts(report) == {"work": 3} and report.decisions("gpu-metrics")[-1]["mode"] == "nvml"


def test_a_failed_probe_does_not_stop_tracing(cprof):
    under = (WITH_GPU, "--", "env", "DOUBLE_CRASH=cuInit")
    report = cprof.profile("env", "-u", "DOUBLE_CRASH", *job_command(WORK), under=under)
    assert counts(report) == {"work": 3} and "cuda-trace" not in report.summary


def test_a_stuck_kernel_is_named(cprof):
    report = run_job(cprof, f"{WORK}; launch('endless'); launch('behind', times=2)")
    assert counts(report) == {"work": 3}
    assert [
        (row["name"], row["queued_behind"], row["call"]) for row in report.table("unfinished-kernels")
    ] == [("endless", 2, "cuLaunchKernel")]
    assert "endless" in report.summary


def test_operators_backward_and_captured_graphs(cprof):
    report = run_job(
        cprof,
        """
        import torch
        from torch.autograd.profiler import record_function
        start()
        graph = Graph()
        class Layer(torch.autograd.Function):
            @staticmethod
            def forward(context, x, capturing):
                graph.add('captured', 5) if capturing else launch('forward_kernel')
                return x * 2
            @staticmethod
            def backward(context, gradient):
                launch('backward_kernel')
                return gradient, None
        x = torch.ones(1, requires_grad=True)
        with record_function('train'):
            Layer.apply(x, False).sum().backward()
        with record_function('capture'):
            Layer.apply(x, True)
        with record_function('infer'):
            graph.replay(4)
        for size in (300, 500):
            with record_function(f'take {size}'):
                free(allocate(size))
        """,
        "--cuda-graph-trace=node",
        python=conda_env("torch-oldest") / "bin/python",
    )
    origins = {row["name"]: (row["op"], row["count"]) for row in report.table("kernel-origins")}
    assert origins == {
        "forward_kernel": ("Layer", 1),
        "backward_kernel": ("LayerBackward", 1),
        "captured": ("Layer", 4),
    }
    gpu_time = {row["name"]: row["gpu_ns"] for row in report.table("ops")}
    assert [gpu_time[name] or 0 for name in ("train", "capture", "infer")] == [20_000, 0, 20_000]
    assert [row["op"] for row in report.table("graph-nodes")] == ["Layer"]
    [memory] = report.table("gpu-memory")
    assert [memory[field] for field in ("peak_bytes", "final_bytes", "count", "op")] == [
        500,
        0,
        2,
        "take 500",
    ]
