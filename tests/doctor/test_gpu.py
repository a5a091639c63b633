"""The GPU's probes and refusals, against the doubles."""

import subprocess

import pytest

PM = "--mode=gpu-metrics=pm-sampling"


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
