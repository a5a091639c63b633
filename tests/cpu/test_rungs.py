"""Each rung is picked for the right reason, and says what it achieved."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.cpu import NO_PERF, SPLIT, STATIC_SPLIT, assert_split, modes, needs_perf, seconds
from support.noise import estimate
from support.product import PROGRAMS, ROOT, conda_env

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="changing user needs root")
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


def running(report):
    return sum(row["running_ns"] for row in report.table("threads")) / 1e9


@pytest.fixture
def public():
    """A folder that any user can run programs from."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        shutil.copy(SPLIT, folder)
        yield Path(folder)


@pytest.mark.parametrize("rate, rung", [(50, "timer"), pytest.param(2000, "perf", marks=needs_perf)])
def test_the_rate_asked_for_is_achieved(cprof, rate, rung):
    report = cprof.profile(SPLIT, "cpu", 0.5, flags=[f"--sample-rate={rate}"])
    assert modes(report, "cpu-sampling") == [rung]
    (row,) = report.table("sampling")
    lost = sum(loss["count"] for loss in report.table("losses") if loss["source"] == "samples")
    assert row["asked_hz"] == rate
    with estimate():
        assert row["achieved_hz"] + lost / 0.5 == pytest.approx(rate, rel=0.3)


def test_a_rate_above_the_tick_without_perf_keeps_the_time_right(cprof):
    report = cprof.profile(SPLIT, "cpu", 0.8, flags=["--sample-rate=5000"], under=NO_PERF)
    (plan,) = report.decisions("cpu-sampling")
    assert (plan["mode"], plan["rejected"][0]["mode"]) == ("timer", "perf")
    (row,) = report.table("sampling")
    with estimate():
        assert row["asked_hz"] == 5000 and 30 < row["achieved_hz"] < 1100
    assert_split(report, "cpu")


def test_the_total_rate_is_held_to_what_the_pool_can_take(cprof):
    """A limit on file size shrinks the pool, so that one thread is too many."""
    report = cprof.profile(SPLIT, "cpu", 1.6, under=["prlimit", "--fsize=3000000"])
    (row,) = report.table("sampling")
    lost = sum(loss["count"] for loss in report.table("losses") if loss["source"] == "samples")
    assert row["count"] + lost < 0.8 * 200 * 1.6
    with estimate():
        assert row["sampled_ns"] + lost * 10e6 == pytest.approx(1.6e9, rel=0.15)


@needs_perf
def test_a_static_program_is_sampled_by_perf(cprof):
    report = cprof.profile(STATIC_SPLIT, "cpu", 0.8)
    _, own = report.decisions("cpu-sampling")
    assert (own["mode"], "statically linked" in own["reason"]) == ("perf", True)
    assert_split(report, "cpu")


def test_a_static_program_without_perf_keeps_its_cpu_time(cprof):
    report = cprof.profile(STATIC_SPLIT, "cpu", 0.4, under=NO_PERF)
    _, own = report.decisions("cpu-sampling")
    assert own["mode"] == "proc" and "statically" in own["reason"] and "seccomp" in own["reason"]
    assert own["remedy"]
    with estimate():
        assert running(report) == pytest.approx(0.4, abs=0.06)


@needs_perf
def test_a_static_child_is_sampled_by_perf_and_its_sibling_once(cprof):
    report = cprof.profile("sh", "-c", f"{STATIC_SPLIT} cpu 0.8 & {SPLIT} sleep 0.4; wait")
    assert modes(report, "cpu-sampling") == ["timer", "perf"]
    with estimate():
        assert seconds(report, "cpu")["light"] == pytest.approx(0.2, abs=0.04)
        assert all(row["sampled_ns"] < 1.1 * row["running_ns"] + 0.03e9 for row in report.table("sampling"))


@needs_root
@pytest.mark.parametrize("rung", [pytest.param("perf", marks=needs_perf), "proc"])
def test_a_child_of_another_user(cprof, public, rung):
    report = cprof.profile(*NOBODY, public / "split", "cpu", 0.8, under=NO_PERF if rung == "proc" else ())
    own = report.decisions("cpu-sampling")[-1]
    assert (own["mode"], "another user" in own["reason"]) == (rung, True)
    with estimate():
        assert running(report) == pytest.approx(0.8, abs=0.1)
        assert seconds(report, "cpu").get("light", 0) == pytest.approx(0.2 * (rung == "perf"), abs=0.04)


@needs_root
@needs_perf
def test_a_set_user_id_program_sheds_perf(cprof, public):
    if os.statvfs(public).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    os.chown(public / "split", 65534, 0)
    os.chmod(public / "split", 0o4755)
    report = cprof.profile(public / "split", "cpu", 0.6)
    assert modes(report, "cpu-sampling") == ["timer", "perf", "proc"]
    with estimate():
        assert running(report) == pytest.approx(0.6, abs=0.06)


@needs_root
@needs_perf
def test_perf_as_a_user_with_little_locked_memory(cprof, public):
    cprof.folder = public
    under = ("prlimit", "--memlock=65536", *NOBODY)
    report = cprof.profile(public / "split", "cpu", 0.8, flags=["--mode=cpu-sampling=perf"], under=under)
    assert modes(report, "cpu-sampling") == ["perf"]
    assert_split(report, "cpu")


@pytest.mark.slow
@needs_perf
@pytest.mark.parametrize("linking", ["exe", "pie"])
def test_a_go_program(cprof, linking):
    """A plain one is static. The other has a loader, so the agent enters and must stand back."""
    go = conda_env("go", "go-nocgo") / "bin/go"
    env = {**os.environ, "GOCACHE": str(cprof.folder / "cache"), "CGO_ENABLED": "0", "GOTOOLCHAIN": "local"}
    program = cprof.folder / "spin"
    source = ROOT / "tests/programs/spin.go"
    subprocess.run([go, "build", f"-buildmode={linking}", "-o", program, source], env=env, check=True)
    report = cprof.profile(program)
    own = report.decisions("cpu-sampling")[-1]
    assert (report.stdout, own["mode"], "Go" in own["reason"]) == ("done\n", "perf", True)
    assert seconds(report, "cpu")["main.spin"] > 0.5 * running(report)


def test_without_timers(cprof):
    under = (PROGRAMS / "without", "perf_event_open,timer_create", "--")
    report = cprof.profile(SPLIT, "cpu", 0.3, under=under)
    assert modes(report, "cpu-sampling") == ["proc"]
    assert report.table("cpu") == []
    with estimate():
        assert running(report) == pytest.approx(0.3, abs=0.06)


def test_off(cprof):
    report = cprof.profile(SPLIT, "cpu", 0.2, flags=["--mode=cpu-sampling=off,context-switches=off"])
    assert report.table("cpu") == report.table("sampling") == []
    assert running(report) == 0
