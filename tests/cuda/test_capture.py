"""CUDA tracing while capture opens and closes."""

from support.gpu import counts, run_job

RANGE = "--capture-range=cudaProfilerApi"


def test_cuda_profiler_start_and_stop(cprof):
    source = """
    def tracing():
        print(cuda.double_is_tracing() & 1)
    start(); keep = allocate(100); tracing(); launch('before')
    cuda.cuProfilerStart(); tracing(); launch('inside', times=3); allocate(20); cuda.cuProfilerStop()
    launch('after')
    for _ in range(100):
        time.sleep(0.02 * (cuda.double_is_tracing() & 1))
    tracing()
    """
    report = run_job(cprof, source, RANGE)
    assert report.stdout.split() == ["0", "1", "0"]
    assert counts(report) == {"inside": 3}
    assert report.table("kernel-origins")[0]["call"] == "cuLaunchKernel"
    assert report.table("gpu-memory")[0]["peak_bytes"] == 120


def test_tracing_resumes_after_a_delay(cprof):
    report = run_job(cprof, "start(); launch('early'); time.sleep(1.3); launch('late')", "--delay=1")
    assert counts(report) == {"late": 1}


def test_the_jobs_own_profiler_works_while_cprof_is_paused(cprof):
    source = """
    start(); profiler = library('kineto'); check(profiler.profiler_start())
    time.sleep(0.2); launch('work', times=4); print(profiler.profiler_stop())
    """
    paused = run_job(cprof, source, "--paused")
    assert paused.stdout == "4\n" and counts(paused) == {}
    ranged = run_job(cprof, source, "-f", RANGE)
    assert ranged.stdout == "4\n" and counts(ranged) == {"work": 4}
    assert "cudaProfilerStart cannot be seen" in ranged.summary


def test_light_has_kernels_but_no_calls(cprof):
    report = run_job(cprof, "start(); launch('work')", "--light")
    assert counts(report) == {"work": 1} and counts(report, "api") == {}
