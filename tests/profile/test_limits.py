"""Memory and pid limits of a real cgroup."""

import pytest
from support.matrix import enter

HOG = """
import torch
with torch.profiler.record_function("hoarding"):
    hoard = [bytearray(b"x") * (8 << 20) for _ in range(1000)]
"""


def test_the_oom_killer_leaves_a_report_that_names_it(cprof):
    container = enter("default", cprof, limits=("--memory=400m", "--memory-swap=400m"))
    report = container.profile("python", "-c", HOG, status=137)
    assert "ran out of memory" in report.summary
    assert report.by_name("ops")["hoarding"]["unfinished"] == 1


@pytest.mark.parametrize(
    "limits", [("--pids-limit=3",), ("--pids-limit=4",), ("--memory=24m", "--memory-swap=24m")]
)
def test_a_job_that_fits_its_limits_still_runs(cprof, limits):
    report = enter("default", cprof, limits=limits).profile("/opt/job/split", "cpu", "0.5")
    assert "heavy" in report.by_name("cpu")
