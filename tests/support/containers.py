"""Real containers, from images made on this machine, with cprof installed inside."""

import functools
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.product import BUILD, INSTALLER, ROOT, Report, conda_env

PODMAN = ("podman", "--runtime=runc")  # crun refuses hybrid cgroups
GVISOR = ("podman", "--runtime=runsc", "--runtime-flag=network=none")
HOME = "/home/user"

# podman's default limits can be above what its caller may set.
ALWAYS = ("--rm", "--pull=never", "--network=none", "--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096")
LOCKED_DOWN = ("--cap-drop=ALL", "--read-only", "--security-opt=no-new-privileges")


def default_profile():
    """Docker's seccomp profile where a copy is at hand, else podman's, which treats perf and ptrace alike."""
    dockers = ROOT.parent / "shared/seccomp/docker-default.json"
    return dockers if dockers.exists() else Path("/usr/share/containers/seccomp.json")


def call(*command, status=0, **options):
    done = subprocess.run(
        [str(word) for word in command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
        **options,
    )
    assert status in (None, done.returncode), f"status {done.returncode}\n{done.stdout}{done.stderr}"
    return done


@functools.lru_cache(maxsize=None)
def image(name, client="podman"):
    """Loads debian-RELEASE, glibc-VERSION or musl into an engine, unless it is there, and returns its tag."""
    tag = f"localhost/cprof-test:{name}"
    if call(client, "image", "inspect", tag, status=None).returncode != 0:
        family, _, release = name.partition("-")
        script, argument = ("debian-root.sh", release) if family == "debian" else ("libc-root.sh", name)
        tarball = call(ROOT / "scripts" / script, argument).stdout.strip()
        call(client, "import", "--change=ENV PATH=/usr/sbin:/usr/bin:/sbin:/bin", tarball, tag)
    return tag


@functools.lru_cache(maxsize=None)
def obstacle(engine, *flags):
    """Why an engine cannot run even /bin/true with these flags, or None."""
    if not shutil.which(engine[0]):
        return f"{engine[0]} is not installed"
    done = call(engine[0], "info", status=None)
    if done.returncode == 0:
        done = call(*engine, "run", *ALWAYS, *flags, image("musl", engine[0]), "/bin/true", status=None)
    # Without the right to a cgroup controller, podman warns and runs unlimited.
    failed = done.returncode != 0 or "Resource limits are not supported" in done.stderr
    return f"{' '.join((*engine, *flags))} cannot run here: {done.stderr.strip()}" if failed else None


def require(engine, *flags):
    if obstacle(engine, *flags):
        pytest.skip(obstacle(engine, *flags))


def torch_volume(name):
    return f"--volume={conda_env(name)}:/opt/conda:ro"


class Container:
    """Each command gets a fresh container; the folder /home/user lasts from one to the next.

    /opt/job holds install.run, the project's Python jobs, and the C ones built for glibc 2.17 and for musl.
    """

    def __init__(self, reader, image_name, flags, engine=PODMAN, torch="torch-oldest", launcher=None):
        self.reader = reader
        self.home = reader.folder / "home"
        self.home.mkdir(exist_ok=True)
        self.home.chmod(0o777)
        # Under a shell, as in most images, so that the command is PID 1 only where a test says so.
        launcher = ("sh", "-c", '"$@"; exit $?', "sh") if launcher is None else launcher
        self.prefix = (
            *(*engine, "run", *ALWAYS, "--timeout=300", *flags),
            f"--volume={self.home}:{HOME}",
            f"--volume={self._jobs()}:/opt/job:ro",
            torch_volume(torch),
            f"--workdir={HOME}",
            f"--env=HOME={HOME}",
            f"--env=PATH={HOME}/bin:/opt/conda/bin:/usr/bin:/bin",
        )
        self.suffix = (image(image_name), *launcher)

    def _jobs(self):
        jobs = self.reader.folder / "jobs"
        jobs.mkdir(exist_ok=True)
        programs = (*BUILD.glob("tests/portable/*"), *ROOT.glob("tests/programs/*.py"))
        for path in (INSTALLER, ROOT / "tests/containers/steps.py", *programs):
            shutil.copy(path, jobs)
        for path in (jobs, *jobs.iterdir()):
            os.chmod(path, 0o755)
        return jobs

    def command(self, *words, flags=()):
        return [*self.prefix, *flags, *self.suffix, *words]

    def run(self, *words, status=0, flags=()):
        # After an OOM kill, podman's monitor leaves a file in the folder that it was started from.
        return call(*self.command(*words, flags=flags), status=status, cwd=self.reader.folder)

    def install(self):
        self.run("/opt/job/install.run", f"--prefix={HOME}")
        return self

    def doctor(self, *flags):
        """The probes and the decisions, each by id."""
        found = json.loads(self.run("cprof", "doctor", "--json", *flags).stdout)
        return [{row["id"]: row for row in found[part]} for part in ("probes", "decisions")]

    def profile(self, *command, flags=(), name="run", status=0):
        """The report, which is read outside the container."""
        done = self.run("cprof", "profile", "-o", name, *flags, "--", *command, status=status)
        return Report(self.reader, self.home / f"{name}.cprof", done)
