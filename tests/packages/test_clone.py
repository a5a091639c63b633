"""Builds from fresh clones of the last commit."""

import os
import subprocess

import pytest
from support.installing import snapshot
from support.main_job import check_main_job
from support.making import make
from support.product import ROOT, Cprof

pytestmark = pytest.mark.slow


def clone(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("these sources are not a git checkout")
    subprocess.run(["git", "clone", "--quiet", ROOT.as_uri(), folder], check=True)
    return folder


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return clone(tmp_path_factory.mktemp("first"))


def test_make_install_leaves_a_cprof_that_needs_no_checkout(first, tmp_path):
    make("install", f"PREFIX={tmp_path}/my prefix", cwd=first)
    away = first.rename(first.with_suffix(".away"))
    try:
        check_main_job(Cprof(tmp_path / "my prefix/bin/cprof", tmp_path))
    finally:
        away.rename(first)
    make("uninstall", f"PREFIX={tmp_path}/my prefix", cwd=first)
    assert snapshot(tmp_path / "my prefix") == {"bin": None, "lib": None}


def test_another_folder_time_zone_locale_and_umask_give_the_same_bytes(first, tmp_path):
    second = clone(tmp_path / "a/longer/path")
    target = f"dist-{os.uname().machine}"
    make(target, cwd=first)
    make(target, cwd=second, env={"TZ": "JST-9", "LC_ALL": "C", "CCACHE_DISABLE": "1"}, umask=0o077)
    sums = [next(folder.glob("dist/*/SHA256SUMS")).read_text() for folder in (first, second)]
    assert sums[0] == sums[1]
