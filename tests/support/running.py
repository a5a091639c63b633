"""A `cprof profile` that a test talks to while it runs."""

import contextlib
import os
import signal
import subprocess
import time

from support.product import PROGRAMS, Report

ACT = PROGRAMS / "act"


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


class Running:
    """The job must start by printing its pid, as `act pid` does."""

    def __init__(self, cprof, *command, flags=(), under=()):
        self.report = Report(cprof, cprof.folder / "run.cprof")
        self.process = subprocess.Popen(
            [str(word) for word in (*under, cprof.program, "profile", "-o", "run", *flags, "--", *command)],
            cwd=cprof.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.job = int(self.line())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def line(self):
        return self.process.stdout.readline().strip()

    def go_on(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()

    def finish(self, status=0):
        """Returns the rest of the job's output."""
        self.process.stdin.close()
        output, self.summary = self.process.stdout.read(), " ".join(self.process.stderr.read().split())
        assert self.process.wait(60) == status, self.summary
        return output
