"""Findings on real PyTorch, and on what real CUPTI recorded."""

import os
from pathlib import Path

import pytest
from support.matrix import enter
from support.product import BUILD, ROOT, conda_env

JOBS = Path(__file__).with_name("jobs.py")


def line_of(text):
    return next(n for n, line in enumerate(JOBS.read_text().splitlines(), 1) if text in line)


def findings(cprof, job, state, environment="torch-oldest", **options):
    report = cprof.profile(conda_env(environment) / "bin/python", JOBS, job, state, name=state, **options)
    return {row["id"]: row for row in report.table("findings")}


def test_slow_loader(cprof):
    found = findings(cprof, "loader", "fault")["slow-loader"]
    assert found["where"] == f"jobs.py:{line_of('for batch in')} in loader"
    assert f"jobs.py:{line_of('self.delay)')} in " in found["evidence"]
    assert "slow-loader" not in findings(cprof, "loader", "cured")
    assert "slower" in cprof.run("diff", "--fail-above=50", "cured.cprof", "fault.cprof", status=1).stderr


def test_thread_oversubscription(cprof):
    one_cpu = {"under": ["taskset", "-c", min(os.sched_getaffinity(0))]}
    found = findings(cprof, "threads", "fault", **one_cpu)["thread-oversubscription"]
    assert "4 busy threads in 1 process shared 1 CPU" in found["evidence"]
    assert "thread-oversubscription" not in findings(cprof, "threads", "cured", **one_cpu)


@pytest.mark.parametrize("cpus, fires", [("0.05", True), ("2", False)])
def test_cpu_throttled_in_a_real_cgroup(cprof, cpus, fires):
    report = enter("limits", cprof, limits=(f"--cpus={cpus}",)).profile("/opt/job/split", "cpu", "0.1")
    found = [row["evidence"] for row in report.table("findings") if row["id"] == "cpu-throttled"]
    assert ["quota of 0.05 CPUs" in evidence for evidence in found] == [True] * fires


@pytest.mark.slow
def test_recompilation(cprof):
    found = findings(cprof, "compiler", "fault", "torch")["recompilation"]
    assert found["where"] == f"jobs.py:{line_of('double(torch')} in compiler"
    assert "recompilation" not in findings(cprof, "compiler", "cured", "torch")


def replay(cprof, recording):
    under = [BUILD / "doubles/with-gpu", ROOT / f"tests/data/recordings/{recording}.rec", "--"]
    return cprof.profile(BUILD / "doubles/replay", under=under)


def test_the_three_faults_of_the_train_recording(cprof):
    """Its kernels last 8 us on an H100, so it is launch-bound as well."""
    report = replay(cprof, "train-13.0")
    assert {row["id"] for row in report.table("findings")} == {
        "slow-loader",
        "pageable-copy",
        "frequent-sync",
        "launch-bound",
    }
    assert [step["warm_up"] for step in report.table("steps")] == [True] + [False] * 9
    assert [row["count"] for row in report.table("filters") if row["id"] == "suspect-timestamps"] == [0]


def test_a_shared_gpu_is_told_from_one_that_is_not(cprof):
    """The kernels last 532 ms by their records, and held the GPU for 306 ms."""
    (found,) = [row for row in replay(cprof, "sliced-13.2").table("findings") if row["id"] == "gpu-shared"]
    assert found["cost_ns"] == pytest.approx(226e6, rel=0.05)
    (cprof.folder / "run.cprof").unlink()
    assert replay(cprof, "streams-switch-13.2").table("findings") == []
