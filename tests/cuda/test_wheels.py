"""Counters with the CUPTI of a wheel, whose folder the loader knows nothing of."""

import shutil

import pytest
from support.gpu import run_job
from support.product import BUILD


@pytest.mark.parametrize(
    "flag, decision, mode",
    [
        ("--gpu-metrics-device=all", "gpu-metrics", "pm-sampling"),
        ("--kernel-counters", "kernel-counters", "range-profiler"),
    ],
)
def test_the_library_behind_the_counters_is_found_beside_cupti(cprof, tmp_path, flag, decision, mode):
    folder = tmp_path / "packages/nvidia/cu13/lib"
    folder.mkdir(parents=True)
    for name in "libcupti.so.13", "libnvperf_host.so":
        shutil.copy(BUILD / "doubles/cupti-13.0" / name, folder)
    source = f"ctypes.CDLL('{folder}/libcupti.so.13'); start(); launch('work')"
    report = run_job(cprof, source, flag, DOUBLE_CUPTI="none", CPROF_CUPTI_PATH=tmp_path / "packages")
    assert report.decisions(decision)[-1]["mode"] == mode
