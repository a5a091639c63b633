"""What the tests of CPU sampling share. They compare with what a job measured itself, so load moves both."""

import json

import pytest
from support.matrix import host_allows_perf
from support.noise import estimate
from support.product import BUILD, PROGRAMS, ROOT, conda_env

SPLIT = PROGRAMS / "split"
STATIC_SPLIT = BUILD / "tests/static/split"
NO_PERF = (PROGRAMS / "without", "perf_event_open", "--")

needs_perf = pytest.mark.skipif(not host_allows_perf(), reason="this machine refuses perf_event_open")


def python(script, *arguments):
    return conda_env("tools") / "bin/python", "-IS", ROOT / "tests/programs" / script, *arguments


def seconds(report, table, field="total_ns"):
    """By function."""
    found = {}
    for row in report.table(table, "--filter", "idle-threads=off"):
        found[row["name"]] = found.get(row["name"], 0) + row[field] / 1e9
    return found


@estimate()
def assert_split(report, table):
    """The first of the job's two parts has its share within 3 points, and little time is missing."""
    truth, found = json.loads(report.stdout), seconds(report, table)
    first, second = (found.get(name, 0) for name in truth)
    assert first + second == pytest.approx(sum(truth.values()), rel=0.15), (truth, found)
    share = next(iter(truth.values())) / sum(truth.values())
    assert first / (first + second) == pytest.approx(share, abs=0.03), (truth, found)


@estimate()
def assert_cpu_split(report):
    """As assert_split, for the CPU time of Python functions."""
    truth, found = json.loads(report.stdout), seconds(report, "python", "cpu_ns")
    share = truth["heavy"] / sum(truth.values())
    assert found["heavy"] / (found["heavy"] + found["light"]) == pytest.approx(share, abs=0.03), found


@estimate()
def assert_half_asleep(report, asked):
    truth = json.loads(report.stdout)
    (thread,) = (row for row in report.table("threads") if row["name"].startswith("split"))
    total = thread["running_ns"] + thread["runnable_ns"] + thread["blocked_ns"]
    whole = sum(truth.values())
    assert total / 1e9 > 0.95 * whole, thread
    # On a busy machine starting takes a while, and each sleep ends with a wait for a CPU.
    starting = max(0, total / 1e9 - whole)
    low, high = asked / 2 - 0.03 * whole, truth["rest"] + starting + 0.03 * whole
    assert low < thread["blocked_ns"] / 1e9 < high, thread


def modes(report, decision):
    return [row["mode"] for row in report.decisions(decision)]
