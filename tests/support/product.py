"""Runs the product as a user would."""

import functools
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
PROGRAMS = BUILD / "tests/programs"
INSTALLER = ROOT / "install.run"
VERSION = (ROOT / "VERSION").read_text().strip()


@functools.lru_cache(maxsize=None)
def conda_env(name, *packages):
    """The folder of a conda-forge environment, fetched on first use."""
    return Path(subprocess.check_output([ROOT / "scripts/conda-env.sh", name, *packages], text=True).strip())


class Cprof:
    def __init__(self, program, folder):
        self.program = program
        self.folder = folder

    def run(self, *arguments, status=0, under=(), env=None, **options):
        """Runs cprof, inside the command `under`, and checks its exit status unless that is None."""
        done = subprocess.run(
            [str(word) for word in (*under, self.program, *arguments)],
            cwd=self.folder,
            env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
            **options,
        )
        assert status in (None, done.returncode), f"status {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def profile(self, *command, flags=(), name="run", **options):
        done = self.run("profile", "-o", name, *flags, "--", *command, **options)
        return Report(self, self.folder / f"{name}.cprof", done)


class Report:
    def __init__(self, cprof, path, done=None):
        self.cprof = cprof
        self.path = path
        self.stdout = done and done.stdout
        self.summary = done and " ".join(done.stderr.split())

    def table(self, table, *flags):
        return json.loads(
            self.cprof.run("stats", "--format=json", "--report", table, *flags, self.path).stdout
        )

    def by_name(self, table, *flags):
        return {row["name"]: row for row in self.table(table, *flags)}

    def decisions(self, decision):
        """The plan's decision first, then those made for single processes."""
        return [row for row in self.table("decisions") if row["id"] == decision]
