"""Runs install.run, and looks at what it left."""

import os
import subprocess

import pytest
from support.product import INSTALLER, VERSION

FOLDER = f"lib/cprof-{VERSION}"


def install(*arguments, status=0, program=INSTALLER, under=(), env=None, **options):
    """Runs the installer with only the variables given, and returns what it printed."""
    command = [*under, "/usr/bin/env", "-i", *(f"{name}={value}" for name, value in (env or {}).items())]
    done = subprocess.run(
        [str(word) for word in (*command, program, *arguments)],
        capture_output=True,
        text=True,
        timeout=60,
        **options,
    )
    assert status in (None, done.returncode), f"status {done.returncode}\n{done.stdout}{done.stderr}"
    assert status != 0 or not done.stderr
    return done.stdout + done.stderr


def snapshot(folder):
    """Everything under a folder: a file's bytes, a link's target, or None for a folder."""
    return {
        str(path.relative_to(folder)): (
            os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
        )
        for path in folder.rglob("*")
    }


def runs(program):
    return subprocess.check_output([program, "--version"], text=True) == f"cprof {VERSION}\n"


def in_own_mounts(script, *arguments):
    """Runs a shell script that may mount things, and returns what it printed."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    trial = subprocess.run([*unshare, "mount", "-t", "tmpfs", "none", "/tmp"], capture_output=True, text=True)
    if trial.returncode != 0:
        pytest.skip(f"cannot mount in a private namespace: {trial.stderr.strip()}")
    command = [*unshare, "sh", "-ec", script, "sh", *map(str, arguments)]
    return subprocess.check_output(command, stderr=subprocess.STDOUT, text=True, timeout=60)
