"""NVIDIA's own libraries, as far as they go without a GPU."""

import platform

from support.doctor import diagnose
from support.product import conda_env

LIBRARIES = f"targets/{platform.machine()}-linux/lib"


def test_the_toolkits_stubs(cprof):
    driver = conda_env("cuda-stub", "cuda-version=13.2", "cuda-driver-dev")
    stubs = cprof.folder / "stubs"
    stubs.mkdir()
    (stubs / "libcuda.so.1").symlink_to(driver / LIBRARIES / "stubs/libcuda.so")
    (stubs / "libnvidia-ml.so.1").symlink_to(conda_env("cuda") / LIBRARIES / "stubs/libnvidia-ml.so")
    found = diagnose(cprof, env={"LD_LIBRARY_PATH": stubs})
    found.expect("cuda-driver", "blocked", "error 34", f"take {stubs} off LD_LIBRARY_PATH")
    found.expect("nvml", "absent", "the library is a stub")
    assert found.modes["cuda-trace"] == "off"


def test_a_real_cupti_that_fails_is_passed_over(machine):
    """It needs more of libcuda than the double has, and crashes for want of it."""
    machine.driver("595.58.03", "13.2")
    machine.toolkit("13.0")
    machine.library_path.append(str(conda_env("cuda") / LIBRARIES))
    decision = machine.diagnose().decisions["cuda-trace"]
    assert decision["mode"] == "cupti" and "CUPTI 13.0" in decision["reason"]
    assert [LIBRARIES in row["reason"] for row in decision["rejected"]] == [True]
