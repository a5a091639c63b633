"""The job that every way of installing cprof must be able to profile."""

import shutil

from support.product import ROOT, conda_env


def check_main_job(cprof):
    shutil.copy(ROOT / "examples/train.py", cprof.folder)
    report = cprof.profile(conda_env("torch-oldest") / "bin/python", "train.py", "--steps=3")
    assert report.by_name("ops")["aten::conv2d"]["count"] == 3 * 3
    assert "aten::" in report.summary
