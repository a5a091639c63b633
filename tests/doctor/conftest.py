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
