"""In every kind of container, doctor predicts the modes, and profile then delivers their data."""

import re

import pytest
from support.matrix import CELLS, DECISIONS, enter, expected_modes
from support.product import ROOT

SECOND = 1e9


def check_pytorch_job(container):
    report = container.profile("python", "/opt/job/steps.py")
    assert report.stdout == "sum 8\n"
    counts = {row["name"]: row["count"] for table in ("ops", "ranges") for row in report.table(table)}
    assert (counts["step"], counts["aten::bmm"], counts["aten::triu"]) == (5, 5, 5)

    python = report.by_name("python")
    assert python["spin"]["cpu_ns"] == pytest.approx(0.5 * SECOND, rel=0.25)
    assert python["nap"]["total_ns"] >= 0.3 * SECOND
    assert python["nap"]["cpu_ns"] <= 0.05 * SECOND
    assert report.by_name("cpu", "--filter=interpreter-frames=off")["builtin_sum"]["total_ns"] >= 0.3 * SECOND

    main = max(report.table("threads"), key=lambda row: row["running_ns"])
    assert main["running_ns"] >= 0.5 * SECOND
    assert main["blocked_ns"] >= 0.4 * SECOND
    return report


def check_musl_job(container):
    report = container.profile("/opt/job/split-musl", "cpu", "0.3")
    assert "musl" in report.summary
    assert "Error" not in report.summary
    assert sum(row["running_ns"] for row in report.table("threads")) >= 0.2 * SECOND
    return report


@pytest.mark.parametrize("name", CELLS)
def test_cell(cprof, name):
    container = enter(name, cprof)
    probes, decisions = container.doctor()
    predicted = {decision: row["mode"] for decision, row in decisions.items()}
    assert {decision: predicted[decision] for decision in DECISIONS} == expected_modes(CELLS[name])
    assert predicted["cuda-trace"] == "off"
    assert all(row["reason"] for row in decisions.values())
    assert not any("--privileged" in (row["remedy"] or "") for row in probes.values())

    report = check_musl_job(container) if name == "musl" else check_pytorch_job(container)
    for decision, mode in predicted.items():
        assert {row["mode"] for row in report.decisions(decision)} == {mode}, decision
    assert {row["exit"] for row in report.table("processes")} == {0}


def test_the_docs_show_the_matrix():
    section = (ROOT / "docs/containers.md").read_text().partition("## The matrix")[2].partition("\n## ")[0]
    rows = [re.split(r" *\| *", line)[1:-1] for line in section.splitlines() if line.startswith("| ")]
    assert rows == [
        ["Container", *(f"`{decision}`" for decision in DECISIONS)],
        *([cell.title, *cell.modes] for cell in CELLS.values()),
    ]
