"""install.run when things are really taken away. It must say why, and leave nothing behind."""

import collections
import os
import random
import shutil
import signal
import subprocess

import pytest
from support.installing import FOLDER, in_own_mounts, install, runs, snapshot
from support.product import BUILD, INSTALLER

PROGRAM_LENGTH = (BUILD / "stripped/installer/install").stat().st_size
CHANGING_CALLS = "mkdir,symlink,write,fsync,rename,renameat2,unlink,rmdir"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--prefix="], 2, "is a variable unset?"),
        (["--prefix"], 2, "--prefix needs a folder"),
        (["--prefix", "--uninstall"], 2, "--prefix needs a folder"),
        (["--extract="], 2, "--extract needs a folder"),
        (["--prefx=here"], 2, "there is no option --prefx"),
        (["here"], 2, "say --prefix=here"),
        (["--check=yes"], 2, "takes no value"),
        (["--extract=a", "--prefix=b"], 2, "go alone"),
        (["--prefix=~/x"], 1, "HOME names no folder"),
        (["--prefix=~someone/x"], 1, "give a full path"),
        ([], 1, "HOME names no folder"),
    ],
)
def test_wrong_usage(tmp_path, arguments, status, message):
    assert message in install(*arguments, status=status, cwd=tmp_path)
    assert snapshot(tmp_path) == {}


def install_copy(tmp_path, content):
    copy = tmp_path / "install.run"
    copy.write_bytes(content)
    copy.chmod(0o755)
    said = install(f"--prefix={tmp_path}/prefix", program=copy, status=1)
    assert not (tmp_path / "prefix").exists()
    return said


def test_a_download_cut_short_anywhere(tmp_path):
    whole = INSTALLER.read_bytes()
    lengths = [len(whole) - 1, *random.Random(1).sample(range(PROGRAM_LENGTH, len(whole)), 10)]
    if os.uname().machine == "x86_64":
        lengths += [2048, *range(4096, PROGRAM_LENGTH, 100_003)]
        lengths += range(PROGRAM_LENGTH - 20_000, PROGRAM_LENGTH, 701)
    for length in lengths:
        assert "incomplete (its end is missing); download it again" in install_copy(tmp_path, whole[:length])


def test_a_download_with_one_wrong_bit(tmp_path):
    whole = INSTALLER.read_bytes()
    places = random.Random(2).sample(range(PROGRAM_LENGTH, len(whole) - 24), 10)
    for place in [whole.index(b"edits no dotfile"), *places, len(whole) - 5, len(whole) - 1]:
        damaged = bytearray(whole)
        damaged[place] ^= 4
        assert "damaged (its checksum is wrong); download it again" in install_copy(tmp_path, damaged)


@pytest.mark.parametrize(
    ("action", "mount_options", "message"),
    [
        ("--prefix", "size=256k", "No space left on device. cprof needs"),
        ("--prefix", "nr_inodes=4", "No space left on device"),
        ("--prefix", "noexec", "is mounted noexec"),
        ("--prefix", "ro", "Read-only file system; choose a folder"),
        ("--extract", "size=256k", "No space left on device"),
    ],
)
def test_an_unfit_file_system(tmp_path, action, mount_options, message):
    script = 'mount -t tmpfs -o "$1" none "$2"; "$3" "$4=$2/a/b" || echo "status $?, left: [$(ls -A "$2")]"'
    said = in_own_mounts(script, mount_options, tmp_path, INSTALLER, action)
    assert message in said
    assert said.endswith("status 1, left: []\n")


def test_a_file_size_limit(tmp_path):
    assert "ulimit -f" in install(f"--prefix={tmp_path}/a", under=["prlimit", "--fsize=4096"], status=1)
    assert snapshot(tmp_path) == {}


@pytest.mark.parametrize("locked", [".", "bin", "lib"])
def test_an_unwritable_prefix(tmp_path, locked):
    (tmp_path / locked).mkdir(exist_ok=True)
    (tmp_path / locked).chmod(0o555)
    before = snapshot(tmp_path)
    powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    said = install(f"--prefix={tmp_path}", under=powerless, status=1)
    assert "Permission denied; choose a folder" in said
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("bin/cprof", lambda path: path.write_text("my script"), "is not cprof's link; move it away"),
        ("bin/cprof", lambda path: path.symlink_to("/opt/another/cprof"), "is not cprof's link"),
        ("bin/cprof", lambda path: path.mkdir(), "is not cprof's link"),
        (FOLDER, lambda path: path.write_text("my notes"), "is not a folder; move it away"),
        ("bin", lambda path: path.write_text("a file"), "Not a directory"),
    ],
)
def test_something_else_is_in_the_way(tmp_path, name, make, message):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    make(tmp_path / name)
    before = snapshot(tmp_path)
    assert message in install(f"--prefix={tmp_path}", status=1)
    assert snapshot(tmp_path) == before


def steps(prefix, log):
    """Each call by which installing changes the disk, as strace's --inject names it, and the call."""
    subprocess.run(
        ["strace", "-o", log, f"--trace={CHANGING_CALLS}", INSTALLER, f"--prefix={prefix}"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    counts = collections.Counter()
    found = []
    for line in log.read_text().splitlines():
        call, is_call, _ = line.partition("(")
        counts[call] += 1
        if is_call and not line.startswith("write(1,"):
            found.append((f"--inject={call}:when={counts[call]}", call))
    assert len(found) >= 10
    return found


def install_with_fault(prefix, fault):
    command = ["strace", "-o/dev/null", fault, INSTALLER, f"--prefix={prefix}"]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("replacing", [False, True])
def test_killed_at_every_step(tmp_path, installed, replacing):
    """The command is always absent or whole, and the next install tidies up."""
    prefix = tmp_path / "prefix"
    sound = snapshot(installed.parents[1])

    def prepare():
        shutil.rmtree(prefix, ignore_errors=True)
        if replacing:
            install(f"--prefix={prefix}")
            (prefix / FOLDER / "share/THIRD-PARTY-NOTICES.txt").write_text("from another build")

    prepare()
    for step, _ in steps(prefix, tmp_path / "log"):
        prepare()
        before = snapshot(prefix / FOLDER)
        assert install_with_fault(prefix, f"{step}:signal=KILL").returncode == -signal.SIGKILL
        assert snapshot(prefix / FOLDER) in (before, snapshot(installed)), step
        if replacing or (prefix / "bin/cprof").is_symlink():
            assert runs(prefix / "bin/cprof"), step
        install(f"--prefix={prefix}")
        assert snapshot(prefix) == sound, step


def test_ctrl_c_waits_for_the_end(tmp_path, installed):
    assert install_with_fault(tmp_path, "--inject=fsync:signal=INT").returncode == -signal.SIGINT
    assert snapshot(tmp_path) == snapshot(installed.parents[1])


def test_over_quota_at_every_step(tmp_path):
    for step, call in steps(tmp_path / "trial", tmp_path / "log"):
        if call not in ("renameat2", "unlink", "rmdir"):
            done = install_with_fault(tmp_path / "prefix", f"{step}:error=EDQUOT")
            assert (done.returncode, "Disk quota exceeded" in done.stderr) == (1, True), step
            assert not (tmp_path / "prefix").exists(), step


def test_the_scratch_of_another_host_stays_until_it_is_old(tmp_path):
    scratch = tmp_path / "lib/.cprof-install.another-node.abcdef"
    scratch.mkdir(parents=True)
    install(f"--prefix={tmp_path}")
    assert scratch.exists()
    os.utime(scratch, (1e9, 1e9))
    install(f"--prefix={tmp_path}")
    assert not scratch.exists()
