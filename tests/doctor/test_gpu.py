"""The GPU's probes and the verdicts on version skew, against the doubles."""

import shutil
import subprocess

import pytest
from support.doctor import DOUBLES, PODMAN_PROFILE
from support.product import PROGRAMS

PM = "--mode=gpu-metrics=pm-sampling"
WITHOUT_PERF = [PROGRAMS / "without", "perf_event_open", "--"]


@pytest.fixture
def h100(machine):
    """A machine on which everything works."""
    machine.driver("595.58.03", "13.2", "NVIDIA H100 80GB HBM3", "9.0", admin_only=0)
    machine.toolkit("13.2")
    machine.env["container"] = "docker"
    return machine


def test_no_gpu(machine):
    machine.env["container"] = "docker"
    found = machine.diagnose()
    if found.probes["libcuda"]["status"] != "absent":
        pytest.skip("this machine has a real driver")
    found.expect("gpu", "absent", "no GPU is visible", "docker run --gpus all")
    for decision in "cuda-trace", "gpu-metrics", "gpu-ownership":
        assert (found.modes[decision], found.decisions[decision]["reason"]) == ("off", "no GPU is visible")


def test_everything_works(h100):
    h100.env["DOUBLE_GPUS"] = 8
    found = h100.diagnose()
    found.expect("gpu", "ok", "8 x NVIDIA H100 80GB HBM3 (compute capability 9.0)")
    found.expect("gpu-switches", "ok", "record arrived")
    for probe in "cuda-driver", "cuda-versions", "pm-sampling", "counter-permission", "counter-holder", "gpm":
        found.expect(probe, "ok")
    assert (found.modes["cuda-trace"], found.modes["gpu-metrics"], found.modes["gpu-ownership"]) == (
        "cupti",
        "nvml",
        "context-switch",
    )
    found = h100.diagnose(PM)
    assert found.modes["gpu-metrics"] == "pm-sampling"
    assert found.json["filters"][0]["default"] is True


def test_ngc_22_03_over_an_older_kernel_driver(machine):
    machine.driver("470.103.01", "11.6")
    machine.toolkit("11.6")
    machine.compat("510.47.03", used=True)
    machine.env.update(
        container="docker", NVIDIA_PYTORCH_VERSION="22.03", _CUDA_COMPAT_PATH="/usr/local/cuda/compat"
    )
    machine.env.update(CUDA_VERSION="11.6.1.005", CUDA_DRIVER_VERSION="510.47.03")
    found = machine.diagnose("--seccomp-profile", PODMAN_PROFILE, PM)
    found.expect("ngc", "ok", "22.03")
    found.expect(
        "cuda-compat", "ok", "forward compatibility: libcuda 510.47.03 runs over kernel module 470.103.01"
    )
    found.expect("cuda-versions", "ok", "11.6")
    found.expect("cupti", "ok", "CUPTI 11.6")
    found.expect("counter-permission", "blocked", "ERR_NVGPUCTRPERM", "docker run --cap-add SYS_ADMIN")
    found.expect("pm-sampling", "absent", "12.6", "driver 525.60.13 or later")
    assert found.modes == {
        "cpu-sampling": "timer",
        "context-switches": "schedstat",
        "python-stacks": "on",
        "torch-ops": "record-function",
        "nvtx": "on",
        "cuda-trace": "cupti",
        "gpu-metrics": "nvml",
        "gpu-ownership": "activity",
    }
    machine.under = WITHOUT_PERF
    assert machine.check_profile(PM) == found.modes


def test_centos_7_without_root(machine, needs_perf):
    machine.driver("550.54.15", "12.4", "Tesla T4", "7.5")
    machine.toolkit("12.4")
    machine.file("/proc/sys/kernel/osrelease", "3.10.0-1160.el7.x86_64\n")
    machine.file("/proc/sys/kernel/perf_event_paranoid", "1\n")
    # Linux 3.10 has no memfd_create, and refuses the second event that doctor opens: the one for switches.
    old_kernel = ["-einject=memfd_create:error=ENOSYS", "-einject=perf_event_open:error=EINVAL:when=2"]
    machine.under = ["strace", "-f", "-o/dev/null", *old_kernel]
    machine.become(12345)
    found = machine.diagnose(PM)
    found.expect("kernel", "ok", "Linux 3.10.0")
    found.expect("perf-paranoid", "ok", "is 1")
    found.expect("perf-events", "ok")
    found.expect("perf-switches", "absent", "Linux 4.3")
    found.expect("agent-pool", "ok", "unlinked file")
    found.expect("cuda-compat", "absent")
    found.expect("cuda-versions", "ok", "12.4")
    found.expect("counter-permission", "blocked", remedy="NVreg_RestrictProfilingToAdminUsers=0")
    assert list(found.modes.values()) == [
        "timer",
        "schedstat",
        "on",
        "record-function",
        "on",
        "cupti",
        "nvml",
        "activity",
    ]
    assert (found.blame("gpu-metrics", "pm-sampling"), found.blame("gpu-metrics", "gpm")) == (
        "pm-sampling",
        "gpm",
    )
    assert machine.check_profile(PM) == found.modes


def test_pytorch_2_1_container_on_a_newer_driver(machine):
    machine.driver("545.23.08", "12.3", admin_only=0)
    machine.toolkit("12.2")
    machine.compat("535.104.05", used=False)
    machine.env.update(container="docker", NVIDIA_PYTORCH_VERSION="23.10", NVIDIA_BUILD_ID="1")
    found = machine.diagnose("--seccomp-profile", PODMAN_PROFILE, PM)
    found.expect("cuda-compat", "ok", "unused, and not needed")
    found.expect("cuda-versions", "ok", "12.2")
    found.expect("gpu-switches", "absent", "13.1")
    found.expect("pm-sampling", "absent", remedy="nvidia-cuda-cupti-cu12>=12.6,<12.7")
    assert list(found.modes.values()) == [
        "timer",
        "schedstat",
        "on",
        "record-function",
        "on",
        "cupti",
        "nvml",
        "activity",
    ]
    machine.under = WITHOUT_PERF
    assert machine.check_profile(PM) == found.modes

    # The cure works: the job keeps its CUPTI, and the sampler has the newer one.
    machine.cupti("12.6", "/usr/local/extra/nvidia/cuda_cupti/lib")
    machine.env["CPROF_CUPTI_PATH"] = "/usr/local/extra"
    found = machine.diagnose(PM)
    assert found.modes["gpu-metrics"] == "pm-sampling"
    assert "CUPTI 12.2" in found.decisions["cuda-trace"]["reason"]
    assert found.json["filters"][0]["default"] is False


@pytest.mark.parametrize(
    "code, evidence", [(803, "is older than kernel module 595.58.03"), (804, "only data-centre GPUs")]
)
def test_a_harmful_compat_folder(h100, code, evidence):
    h100.compat("535.104.05", used=True)
    h100.env["DOUBLE_INIT_ERROR"] = code
    found = h100.diagnose()
    found.expect("cuda-compat", "blocked", evidence, "take /usr/local/cuda/compat/lib off LD_LIBRARY_PATH")
    assert f"CUDA error {code}" in found.decisions["cuda-trace"]["reason"]
    assert (found.modes["cuda-trace"], found.modes["gpu-metrics"]) == ("off", "nvml")
    assert h100.screen().count(f"error {code}") == 1


def test_a_compat_folder_that_is_needed_and_unused(machine):
    machine.driver("535.104.05", "12.2")
    machine.toolkit("13.0")
    machine.compat("580.95.05", used=False)
    found = machine.diagnose()
    cure = "export LD_LIBRARY_PATH=/usr/local/cuda/compat/lib:"
    found.expect("cuda-compat", "limited", "starts here and is needed, but unused", cure)
    found.expect("cuda-versions", "blocked", "CUDA error 35", cure)
    found.expect("cupti", "blocked", "too new for libcuda's CUDA 12.2", "nvidia-cuda-cupti-cu12")
    assert found.modes["cuda-trace"] == "off"


def test_minor_version_compatibility(machine):
    machine.driver("535.104.05", "12.2")
    machine.toolkit("12.8")
    found = machine.diagnose()
    found.expect("cuda-versions", "limited", "CUDA error 222", "driver 570.26")
    assert found.modes["cuda-trace"] == "cupti"


def test_a_stub_libcuda(h100):
    h100.library(DOUBLES / "driver/libcuda.so.1", "/usr/local/cuda/lib64/stubs")
    h100.library_path.insert(0, "/usr/local/cuda/lib64/stubs")
    h100.env["DOUBLE_INIT_ERROR"] = 34
    h100.diagnose().expect("cuda-driver", "blocked", "error 34", "take /usr/local/cuda/lib64/stubs off")


def test_each_cupti_is_judged(machine):
    machine.driver("570.124.06", "12.8", "NVIDIA B200", "10.0")
    for release in "13.0", "12.4", "12.8":
        machine.cupti(release, f"/usr/local/{release}")
        machine.library_path.append(f"/usr/local/{release}")
    decision = machine.diagnose().decisions["cuda-trace"]
    assert decision["mode"] == "cupti" and "CUPTI 12.8 (/usr/local/12.8/libcupti.so.12)" in decision["reason"]
    too_new, too_old = (row["reason"] for row in decision["rejected"])
    assert "/usr/local/13.0/" in too_new and "too new" in too_new
    assert "/usr/local/12.4/" in too_old and "too old for compute capability 10.0" in too_old


@pytest.mark.parametrize(
    "driver, cuda, architecture, wheel, package",
    [
        ("470.103.01", "11.4", "8.0", "nvidia-cuda-cupti-cu11>=11.0,<11.8", "11-4"),
        ("535.104.05", "12.2", "9.0", "nvidia-cuda-cupti-cu12>=12.0,<12.3", "12-2"),
        ("565.57.01", "12.7", "8.9", "nvidia-cuda-cupti-cu12>=12.0,<12.7", "12-6"),
        ("570.124.06", "12.8", "10.0", "nvidia-cuda-cupti-cu12>=12.8,<12.9", "12-8"),
        ("580.95.05", "13.0", "7.0", "nvidia-cuda-cupti-cu12>=12.0,<12.10", "12-9"),
        ("595.58.03", "13.2", "9.0", "nvidia-cuda-cupti>=13.0,<13.3", "13-2"),
    ],
)
def test_a_runtime_image_is_told_the_cupti_for_its_driver(
    machine, driver, cuda, architecture, wheel, package
):
    machine.driver(driver, cuda, architecture=architecture)
    verdict = machine.diagnose().expect("cupti", "absent", "no CUPTI", f"pip install --target DIR '{wheel}'")
    assert f"cuda-cupti-{package} " in verdict["remedy"]


def test_a_bundled_cupti_comes_last(machine, installed):
    machine.driver("570.124.06", "12.8")
    shutil.copytree(installed, machine.local("/usr/local/cprof"))
    machine.cprof.program = "/usr/local/cprof/bin/cprof"
    for release in "12.8", "13.0":
        machine.cupti(release, "/usr/local/cprof/lib/cupti")
    machine.diagnose().expect("cupti", "ok", "/usr/local/cprof/lib/cupti/libcupti.so.12")
    machine.toolkit("12.4")
    machine.diagnose().expect("cupti", "ok", "CUPTI 12.4")


def test_cuda_13_on_volta(machine):
    machine.driver("580.95.05", "13.0", "Tesla V100", "7.0")
    machine.toolkit("13.0")
    found = machine.diagnose()
    found.expect("cuda-versions", "blocked", "no longer builds", "CUDA 12")
    found.expect("cupti", "blocked", "no longer knows", "nvidia-cuda-cupti-cu12")


def test_versions_newer_than_the_tables_are_probed(machine):
    machine.driver("700.10.01", "15.1", "NVIDIA Next", "12.7")
    machine.toolkit("15.0", cupti=False)
    machine.cupti("13.2", "/usr/local/cuda/lib64")
    found = machine.diagnose()
    found.expect("cuda-versions", "ok", "15.0")
    assert found.modes["cuda-trace"] == "cupti"
    machine.env["DOUBLE_ARCH"] = "14.0"
    machine.diagnose().expect("cupti", "blocked", "too old for compute capability 14.0")


@pytest.mark.parametrize(
    "case, expected",
    [
        (
            ("DOUBLE_COUNTERS=refused", "cupti gpm context-switch"),
            ("counter-permission", "blocked", "error 35", "--cap-add PERFMON"),
        ),
        (
            ("DOUBLE_COUNTERS=busy DOUBLE_GPM=refused", "cupti nvml context-switch"),
            ("counter-holder", "blocked", "DCGM", "dcgmi profile --pause"),
        ),
        (
            ("DOUBLE_VIRTUAL=mig DOUBLE_GPM=unsupported", "cupti nvml context-switch"),
            ("mig", "limited", "MIG is on", "whole GPU"),
        ),
        (
            ("DOUBLE_VIRTUAL=vgpu", "cupti gpm context-switch"),
            ("counter-permission", "blocked", "error 40", "enable_profiling"),
        ),
        (
            ("DOUBLE_SWITCHES=silent", "cupti pm-sampling activity"),
            ("gpu-switches", "blocked", "none arrived", ""),
        ),
        (
            ("DOUBLE_SWITCHES=refused", "cupti pm-sampling activity"),
            ("gpu-switches", "blocked", "CUPTI error 35", ""),
        ),
        (
            ("DOUBLE_SUBSCRIBER=Rival", "off gpm off"),
            ("cupti-client", "blocked", "Rival already holds", "outside that tool"),
        ),
        (
            ("CUDA_INJECTION64_PATH=/rival.so", "cupti pm-sampling context-switch"),
            ("cupti-client", "limited", "/rival.so", "one profiler"),
        ),
        (
            ("DOUBLE_CRASH=cuptiGetVersion", "off gpm off"),
            ("cupti", "blocked", "cuptiGetVersion crashed", "pip install"),
        ),
        (
            ("DOUBLE_CRASH=cuInit", "off gpm off"),
            ("libcuda", "blocked", "cuInit crashed", "reinstall"),
        ),
        (
            ("DOUBLE_INIT_ERROR=802", "off gpm off"),
            ("cuda-driver", "blocked", "error 802", "fabricmanager"),
        ),
        (
            ("DOUBLE_INIT_ERROR=35", "off gpm off"),
            ("cuda-driver", "blocked", "error 35", "newer driver"),
        ),
        (
            ("DOUBLE_INIT_ERROR=803 DOUBLE_NVML_ERROR=18", "off off off"),
            ("nvml", "blocked", "differ in version", "reboot"),
        ),
        (
            ("CUDA_VISIBLE_DEVICES=", "off gpm off"),
            ("cuda-driver", "blocked", "CUDA_VISIBLE_DEVICES is ''", "unset"),
        ),
    ],
)
def test_refusals(h100, case, expected):
    settings, modes = case
    h100.env.update(setting.split("=") for setting in settings.split())
    found = h100.diagnose(PM)
    found.expect(*expected)
    assert list(found.modes.values())[-3:] == modes.split()


def test_an_added_capability_reaches_only_root(h100):
    h100.env["DOUBLE_COUNTERS"] = "refused"
    h100.become(12345)
    h100.diagnose().expect("counter-permission", "blocked", remedy="docker run --user 0 --cap-add PERFMON")


def test_mps_and_a_running_dcgm(h100):
    h100.write("/usr/local/mps/control", "")
    h100.env["CUDA_MPS_PIPE_DIRECTORY"] = "/usr/local/mps"
    h100.local("/usr/local/nv-hostengine").symlink_to("/bin/sh")
    h100.under = [
        "unshare",
        "--pid",
        "--fork",
        "--mount-proc",
        "/usr/local/nv-hostengine",
        "-c",
        '"$@"; true',
        "sh",
    ]
    found = h100.diagnose()
    found.expect("mps", "limited", "share one context")
    found.expect("counter-holder", "limited", "nv-hostengine is running")


def test_device_nodes_and_driver_capabilities(machine):
    machine.env.update(container="docker", NVIDIA_DRIVER_CAPABILITIES="utility")
    machine.setup += [
        "mount -t tmpfs none /dev",
        "for node in null nvidiactl nvidia-uvm nvidia0; do mknod -m 666 /dev/$node c 1 3; done",
    ]
    found = machine.diagnose()
    if found.probes["libcuda"]["status"] != "absent":
        pytest.skip("this machine has a real driver")
    found.expect("gpu-devices", "ok", "1 of 1")
    found.expect(
        "driver-capabilities", "blocked", "without compute", "NVIDIA_DRIVER_CAPABILITIES=compute,utility"
    )
    assert found.decisions["cuda-trace"]["reason"] == "libcuda.so.1 is not on the loader's path"
    machine.setup.append("chgrp 44 /dev/nvidia0; chmod 660 /dev/nvidia0")
    machine.become(12345)
    machine.diagnose().expect("gpu", "blocked", "/dev/nvidia0: Permission denied", "--group-add 44")


@pytest.mark.parametrize(
    "call, started", [("cuInit", {"driver", "nvml"}), ("cuptiActivityEnable", {"driver", "nvml", "cupti"})]
)
def test_nothing_is_started_after_a_hang(h100, call, started):
    log = h100.cprof.folder / "programs"
    h100.env["DOUBLE_HANG"] = call
    h100.under = ["strace", "-f", "-etrace=execve", f"-o{log}"]
    found = h100.diagnose("--timeout=1")
    assert f"{call} did not answer in time" in found.decisions["cuda-trace"]["reason"]
    assert found.modes["gpu-metrics"] == "nvml"
    assert {part.split('"')[0] for part in log.read_text().split('"try-')[1:]} == started
    assert (
        subprocess.run(["pgrep", "-f", f"{h100.cprof.program.resolve().parents[1]}/libexec"]).returncode == 1
    )
