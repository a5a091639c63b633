"""Runs make as a user at a shell would."""

import os
import subprocess

from support.product import BUILD, ROOT


def make(*arguments, cwd=ROOT, status=0, env=None, **options):
    """Returns what it printed. Fetched dependencies are shared with this checkout."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    variables.setdefault("CPROF_DEPS", str(BUILD / "deps"))
    done = subprocess.run(
        ["make", *map(str, arguments)],
        cwd=cwd,
        env={**variables, **(env or {})},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    assert done.returncode == status, done.stdout
    return done.stdout
