"""Long work shows progress on a terminal, and nowhere else. A report that trickles in makes the work long."""

import re

import pytest
from support.synthetic import MS, Synthetic
from support.terminal import Terminal

ERASE = "\r\x1b[K"
TRICKLE = '(head -c 2048 "$1"; sleep 1; tail -c +2049 "$1") | "$0" stats -r ops /dev/stdin'


@pytest.fixture
def shown(cprof):
    report = Synthetic(10 * MS)
    report.op("aten::add", 0, MS)
    path = report.write(cprof).path

    def show(script, term="xterm"):
        with Terminal("sh", "-c", script, cprof.program, path, env={"TERM": term}) as terminal:
            return terminal.read()

    return show


def test_it_is_erased_before_the_answer(shown):
    progress, _, answer = shown(TRICKLE).rpartition(ERASE)
    assert re.match(rf"{re.escape(ERASE)}cprof: reading the report, \d+ s", progress)
    assert "\n" not in progress
    assert "aten::add" in answer


@pytest.mark.parametrize(("script", "term"), [(TRICKLE, "dumb"), (f"{TRICKLE} 2>&1 | cat", "xterm")])
def test_a_pipe_or_a_dumb_terminal_gets_none(shown, script, term):
    text = shown(script, term)
    assert "aten::add" in text
    assert "reading" not in text
