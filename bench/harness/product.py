"""Where the product, its peers and a benchmark's own files are."""

from __future__ import annotations

import atexit
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"


@functools.lru_cache(maxsize=None)
def scratch() -> Path:
    """A folder that lasts until this program ends. Commands run in it."""
    folder = tempfile.mkdtemp(prefix="cprof-bench-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@functools.lru_cache(maxsize=None)
def installed() -> Path:
    """The command `cprof`, as install.run leaves it."""
    prefix = scratch() / "prefix"
    subprocess.run([ROOT / "install.run", f"--prefix={prefix}"], check=True, stdout=subprocess.DEVNULL)
    return prefix / "bin/cprof"


@functools.lru_cache(maxsize=None)
def conda_python(name: str = "torch") -> Path:
    """The interpreter of the environment deps/conda-NAME.txt, fetched on first use."""
    folder = subprocess.check_output([ROOT / "scripts/conda-env.sh", name], text=True).strip()
    return Path(folder) / "bin/python"
