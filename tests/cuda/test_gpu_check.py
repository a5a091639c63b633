"""The script behind make gpu-check, with replays in place of the programs that it would run on a GPU."""

import os
import subprocess
import sys

from support.gpu import RECORDINGS, REPLAY, WITH_GPU
from support.product import ROOT

CHECK = [sys.executable, ROOT / "tests/gpu/check.py"]


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_it_tells_right_from_wrong(tmp_path):
    program = script(tmp_path / "program", f"exec {REPLAY} {RECORDINGS}/streams-13.0.rec")
    script(tmp_path / "nvcc", f"cp {program} streams")
    python = script(
        tmp_path / "python", f'[ "$1" != -c ] || exec test "$2" != "import triton.profiler"\nexec {program}'
    )
    env = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "JOB_PYTHON": str(python)}
    env["KEEP"] = str(tmp_path / "kept")
    checks = ["streams", "graph-whole", "proton"]
    done = subprocess.run([WITH_GPU, "--", *CHECK, *checks], env=env, capture_output=True, text=True)
    lines = done.stdout.splitlines()
    assert [line.split()[0] for line in lines[:-2]] == ["ok", "FAILED", "skipped"], done.stdout + done.stderr
    assert (lines[-1], done.returncode) == ("1 passed, 1 failed, 1 skipped", 1)
    assert {path.name for path in (tmp_path / "kept").iterdir()} == {"graph-whole.cprof", "graph-whole.txt"}


def test_an_installer_that_was_brought_along_is_not_built_again(tmp_path):
    for name in "Makefile", "VERSION", "mk", "install.run":
        (tmp_path / name).symlink_to(ROOT / name)
    env = {"PATH": os.environ["PATH"]}
    steps = subprocess.run(["make", "-n", "gpu-check"], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert steps.stdout.split() == ["python3", "tests/gpu/check.py"], steps.stderr


def test_without_a_gpu_it_says_so():
    env = {**os.environ, "DOUBLE_GPUS": "0"}
    done = subprocess.run([WITH_GPU, "--", *CHECK], env=env, capture_output=True, text=True)
    assert done.returncode == 1 and "needs a GPU" in done.stderr
