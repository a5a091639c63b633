"""Runs doctor, on this machine or on one made of bind mounts and the GPU doubles."""

import json
import os
import shutil
import subprocess

import pytest
from support.product import BUILD, ROOT, Report

DOUBLES = BUILD / "doubles"
PODMAN_PROFILE = "/usr/share/containers/seccomp.json"


class Diagnosis:
    def __init__(self, text):
        self.json = json.loads(text)
        self.probes = {probe["id"]: probe for probe in self.json["probes"]}
        self.decisions = {decision["id"]: decision for decision in self.json["decisions"]}
        self.modes = {name: decision["mode"] for name, decision in self.decisions.items()}

    def expect(self, probe, status, evidence="", remedy=""):
        found = self.probes[probe]
        assert (found["status"], evidence in found["evidence"], remedy in found["remedy"]) == (
            status,
            True,
            True,
        ), found
        return found

    def blame(self, decision, mode):
        """The probe that ruled a mode out."""
        return next(row["probe"] for row in self.decisions[decision]["rejected"] if row["mode"] == mode)


def diagnose(cprof, *flags, **options):
    diagnosis = Diagnosis(cprof.run("doctor", "--json", *flags, **options).stdout)
    for probe in diagnosis.json["probes"]:
        assert probe["evidence"] and "--privileged" not in probe["remedy"], probe
        assert probe.get("refused_by") != "seccomp" or "sysctl" not in probe["remedy"], probe
    return diagnosis


def refusing(folder, **calls):
    """Flags that put doctor under a filter. Each call is given an errno, or the name of an action."""
    rules = [
        {"names": [call], "action": how}
        if isinstance(how, str)
        else {"names": [call], "action": "SCMP_ACT_ERRNO", "errnoRet": how}
        for call, how in calls.items()
    ]
    path = folder / "refusing.json"
    path.write_text(json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": rules}))
    return "--seccomp-profile", path


class Machine:
    """A private mount namespace whose /usr/local is a fresh folder, and an environment to go with it."""

    def __init__(self, cprof):
        if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"]).returncode != 0:
            pytest.skip("making up a machine needs root and a mount namespace")
        self.cprof = cprof
        self.root = cprof.folder / "machine"
        self.setup = []
        self.under = []
        self.env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
        self.library_path = []
        self.folder("/usr/local")

    def local(self, path):
        return self.root / path.lstrip("/")

    def folder(self, path, files=None):
        """Replaces a folder with one that holds only these files."""
        self.local(path).mkdir(parents=True, exist_ok=True)
        self.local(path).chmod(0o755)
        for name, text in (files or {}).items():
            self.write(f"{path}/{name}", text)
        self.setup.append(f"mount --bind {self.local(path)} {path}")

    def write(self, path, text):
        self.local(path).parent.mkdir(parents=True, exist_ok=True)
        self.local(path).write_text(text)

    def file(self, path, text):
        """Replaces a file. `/proc/self` is doctor's."""
        self.write(path, text)
        self.setup.append(f"mount --bind {self.local(path)} {path.replace('/self/', '/$$/')}")

    def library(self, double, folder, file=None):
        """Copies a double into a folder under /usr/local, under a versioned name with a link to it."""
        self.local(folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(double, self.local(folder) / (file or double.name))
        if file:
            (self.local(folder) / double.name).symlink_to(file)

    def driver(self, version, cuda, gpu="NVIDIA A100-SXM4-80GB", architecture="8.0", admin_only=1):
        banner = f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {version}  Thu Jan  6 12:10:04 UTC 2022\n"
        self.folder(
            "/proc/driver",
            {"nvidia/version": banner, "nvidia/params": f"RmProfilingAdminOnly: {admin_only}\n"},
        )
        self.library(DOUBLES / "driver/libcuda.so.1", "/usr/local/nvidia/lib64", f"libcuda.so.{version}")
        self.library(DOUBLES / "driver/libnvidia-ml.so.1", "/usr/local/nvidia/lib64")
        self.library_path.append("/usr/local/nvidia/lib64")
        self.env.update(DOUBLE_DRIVER=version, DOUBLE_CUDA=cuda, DOUBLE_GPU=gpu, DOUBLE_ARCH=architecture)
        if admin_only:
            self.env["DOUBLE_COUNTERS"] = "refused"

    def cupti(self, release, folder):
        self.library((DOUBLES / f"cupti-{release}/libcupti.so").resolve(), folder)
        self.library(DOUBLES / f"cupti-{release}/libnvperf_host.so", folder)

    def toolkit(self, release, cupti=True):
        self.write(f"/usr/local/cuda/lib64/libcudart.so.{release}.55", "")
        if cupti:
            self.cupti(release, "/usr/local/cuda/extras/CUPTI/lib64")

    def compat(self, version, used):
        self.library(DOUBLES / "driver/libcuda.so.1", "/usr/local/cuda/compat/lib", f"libcuda.so.{version}")
        if used:
            self.library_path.insert(0, "/usr/local/cuda/compat/lib")

    def become(self, uid):
        self.under = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups", *self.under]

    def prefix(self):
        env = {**self.env, "LD_LIBRARY_PATH": ":".join(self.library_path)}
        script = "; ".join(["set -e", *self.setup, 'exec "$@"'])
        settings = [f"{name}={value}" for name, value in env.items()]
        return ["unshare", "--mount", "sh", "-c", script, "sh", "env", "-i", *settings, *self.under]

    def diagnose(self, *flags, **options):
        return diagnose(self.cprof, *flags, under=self.prefix(), **options)

    def check_profile(self, *flags):
        """Profiles a recorded CUDA job, which must get the modes that doctor predicts. Returns those."""
        self.library(DOUBLES / "replay", "/usr/local/job")
        shutil.copy(ROOT / "tests/data/recordings/streams-11.8.rec", self.local("/usr/local/job/job.rec"))
        self.local("/usr/local/job").chmod(0o777)
        job = "/usr/local/job/replay", "/usr/local/job/job.rec"
        self.cprof.run("profile", "-o/usr/local/job/run", *flags, *job, under=self.prefix())
        report = Report(self.cprof, self.local("/usr/local/job/run.cprof"))
        predicted = self.diagnose(*flags).modes
        assert {name: report.decisions(name)[-1]["mode"] for name in predicted} == predicted
        assert sum(row["count"] for row in report.table("kernels")) == 38
        return predicted

    def screen(self, *flags):
        return self.cprof.run("doctor", *flags, under=self.prefix()).stdout
