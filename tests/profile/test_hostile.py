"""In a hostile place the job never waits, and every drop is counted."""

import subprocess

import pytest
from support.product import Report
from support.running import ACT

SENT = 200_000
FLOOD = [ACT, "mark:first", "rest:0.7", f"unique:{SENT},200000", "say:done", "_exit:3"]


def assert_accounted_for(report, cause):
    losses = report.table("losses")
    assert cause in " ".join(row["reason"] for row in losses)
    assert not any("no end mark" in row["reason"] for row in losses)
    ranges = report.by_name("ranges")
    assert "first" in ranges and len(ranges) < SENT
    assert len(ranges) + sum(row["count"] for row in losses) >= SENT
    assert report.table("processes")[0]["exit"] == 3


def test_a_file_size_limit(cprof):
    report = cprof.profile(*FLOOD, under=["prlimit", "--fsize=1000000"], status=3)
    assert report.stdout == "done\n"
    assert_accounted_for(report, "ulimit -f")


def test_a_file_size_limit_with_no_room_for_the_agents_pool(cprof):
    report = cprof.profile(ACT, "say:done", under=["prlimit", "--fsize=100000"])
    assert report.stdout == "done\n"
    assert "ulimit -f" in report.decisions("nvtx")[-1]["reason"]


def test_no_room_even_for_the_manifest(cprof):
    done = cprof.run("profile", "echo", "ran", under=["prlimit", "--fsize=1000"], status=125)
    assert (done.stdout, list(cprof.folder.iterdir())) == ("", [])
    assert "File too large" in done.stderr


def test_a_full_disk(cprof):
    (cprof.folder / "small").mkdir()
    script = 'mount -t tmpfs -o size=600k none small || exit 99; "$@"; code=$?; cp small/* .; exit $code'
    done = cprof.run(
        "profile", "-o", "small/run", *FLOOD, under=["unshare", "-rm", "sh", "-c", script, "sh"], status=None
    )
    if done.returncode in (1, 99):
        pytest.skip(f"cannot mount a small disk: {done.stderr}")
    assert (done.returncode, done.stdout) == (3, "done\n")
    assert_accounted_for(Report(cprof, cprof.folder / "run.cprof"), "No space left")


def stalled(cprof, seconds):
    """Holds up the third block, on the thread that writes, as a hung NFS server would."""
    return ["strace", "-f", "--seccomp-bpf", "-o/dev/null", "-etrace=fallocate",
            f"-einject=fallocate:delay_enter={seconds}s:when=3"]  # fmt: skip


@pytest.mark.parametrize("seconds", [6, pytest.param(30, marks=pytest.mark.slow)])
def test_a_stalled_output(cprof, seconds):
    if subprocess.run(["strace", "-o/dev/null", "true"], capture_output=True).returncode:
        pytest.skip("strace cannot trace here")
    sent = 3_000_000
    report = cprof.profile(ACT, "rest:1.5", f"flood:{sent},1000000", under=stalled(cprof, seconds))
    losses = {row["source"]: row for row in report.table("losses")}
    assert "as fast as events came" in losses["report"]["reason"]
    assert report.by_name("ranges")["flood"]["count"] + sum(row["count"] for row in losses.values()) >= sent


@pytest.mark.parametrize("descriptors", [8, 12, 16, 24])
def test_few_descriptors(cprof, descriptors):
    done = cprof.run(
        "profile",
        "-o",
        "run",
        ACT,
        "flood:100",
        "rest:0.3",
        under=["prlimit", f"--nofile={descriptors}"],
        status=None,
    )
    if done.returncode == 125 and descriptors < 16:
        assert "ulimit -n" in done.stderr and list(cprof.folder.iterdir()) == []
    else:
        assert done.returncode == 0, done.stderr
        assert Report(cprof, cprof.folder / "run.cprof").by_name("ranges")["flood"]["count"] == 100


@pytest.mark.parametrize("seed", range(6))
def test_a_job_that_scribbles_on_the_pool(cprof, seed):
    job = [
        ACT,
        "flood:100",
        "rest:0.3",
        "flood:300",
        f"scribble:{seed}",
        "flood:3000",
        "rest:0.3",
        "unique:3000",
        "say:done",
    ]
    report = cprof.profile(*job)
    assert report.stdout == "done\n"
    assert "shared-memory" in [row["source"] for row in report.table("losses")]
    ranges = report.by_name("ranges")
    assert ranges["flood"]["count"] >= 100 and len(ranges) > 2000


def test_a_job_whose_clock_jumps_a_day(cprof):
    jump = ["unshare", "--time", "--monotonic=86400", "--fork"]
    if subprocess.run([*jump, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot make a time namespace")
    report = cprof.profile(*jump, ACT, "push:after", "rest:0.2", "pop")
    assert 0.2e9 <= report.by_name("ranges", "--range=:60")["after"]["total_ns"] < 60e9
