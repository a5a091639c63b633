import pytest
from support.doctor import Machine, diagnose


@pytest.fixture
def machine(cprof):
    return Machine(cprof)


@pytest.fixture
def needs_perf(cprof):
    probe = diagnose(cprof).probes["perf-switches"]
    if probe["status"] != "ok":
        pytest.skip(f"perf must work, to be taken away: {probe['evidence']}")


@pytest.fixture
def h100(machine):
    """A machine on which everything works."""
    machine.driver("595.58.03", "13.2", "NVIDIA H100 80GB HBM3", "9.0", admin_only=0)
    machine.toolkit("13.2")
    machine.env["container"] = "docker"
    return machine
