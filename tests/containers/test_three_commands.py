"""Dockerfile.test: install, doctor and profile, as uid 12345 in a locked-down container."""

import os

import pytest
from support.containers import (
    ALWAYS,
    HOME,
    LOCKED_DOWN,
    PODMAN,
    call,
    default_profile,
    image,
    obstacle,
    require,
    torch_volume,
)
from support.product import ROOT, VERSION, Report

DOCKER = ("docker",)


@pytest.fixture(scope="module")
def built():
    engine = PODMAN if obstacle(DOCKER) else DOCKER
    require(engine)
    tag = f"localhost/cprof-test:job-{os.getpid()}"
    base = f"--build-arg=BASE={image('debian-bullseye', engine[0])}"
    offline = ("--network=none", "--pull=false" if engine == DOCKER else "--pull-never")
    call(*engine, "build", *offline, base, "--file=Dockerfile.test", f"--tag={tag}", ".", cwd=ROOT)
    yield engine, tag
    call(*engine, "rmi", tag)


@pytest.mark.parametrize("torch", ["torch", "torch-oldest"])
def test_install_doctor_profile(built, cprof, torch):
    engine, tag = built
    home = cprof.folder / "home"
    home.mkdir()
    home.chmod(0o777)
    seccomp = f"--security-opt=seccomp={default_profile()}"
    volumes = (f"--volume={home}:{HOME}", "--tmpfs=/tmp", torch_volume(torch))
    done = call(*engine, "run", *ALWAYS, *LOCKED_DOWN, seccomp, *volumes, tag)

    assert f"Installed cprof {VERSION} in {HOME}/lib" in done.stdout
    assert "seccomp" in done.stdout
    assert "step  60  loss 0." in done.stdout
    for word in ("aten::", "forward", "train.py", "GPU"):
        assert word in done.stderr

    (path,) = home.glob("*.cprof")
    report = Report(cprof, path)
    counts = {row["name"]: row["count"] for table in ("ops", "ranges") for row in report.table(table)}
    assert [counts[scope] for scope in ("step", "copy", "forward", "backward", "optimizer")] == [60] * 5
    assert counts["aten::conv2d"] == counts["ConvolutionBackward0"] == 3 * 60
    assert counts["aten::randn"] == 64 * 60  # in the DataLoader's workers
    assert sum("train.py" in row["command"] for row in report.table("processes")) == 3
    assert any(row["name"].endswith("__getitem__") and row["cpu_ns"] for row in report.table("python"))
