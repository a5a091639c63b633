"""Runs commands, and contenders in turn, so that a drifting machine slows them all alike."""

from __future__ import annotations

import dataclasses
import os
import subprocess
import tempfile
import time
from typing import Callable, Mapping, TypeVar

from harness.product import scratch

Result = TypeVar("Result")


@dataclasses.dataclass(frozen=True)
class Run:
    """A finished command. CPU time includes the children it waited for; the peak is their largest."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int
    stdout: str
    stderr: str


def run(*command: object, env: Mapping[str, object] | None = None) -> Run:
    """Runs a command in the scratch folder, with `env` added. Its failure ends the benchmark."""
    words = [str(word) for word in command]
    variables = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        start = time.perf_counter()
        child = subprocess.Popen(
            words, cwd=scratch(), env=variables, stdin=subprocess.DEVNULL, stdout=out, stderr=err
        )
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0)
        err.seek(0)
        stdout, stderr = (file.read().decode(errors="replace") for file in (out, err))
    if child.returncode != 0:
        raise SystemExit(f"{' '.join(words)} failed:\n{stdout}{stderr}")
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, stdout, stderr)


def interleave(
    contenders: Mapping[str, Callable[[], Result]], rounds: int = 7, warm_up: int = 1
) -> dict[str, list[Result]]:
    """Each contender's result in each round. The order rotates. BENCH_ROUNDS overrides `rounds`."""
    names = list(contenders)
    results: dict[str, list[Result]] = {name: [] for name in names}
    for number in range(-warm_up, int(os.environ.get("BENCH_ROUNDS", rounds))):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            result = contenders[name]()
            if number >= 0:
                results[name].append(result)
    return results
