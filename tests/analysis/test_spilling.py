"""view and export give the same bytes for a report that does not fit in memory."""

import filecmp

import pytest
from support.matrix import enter
from support.synthetic import MS, US, Synthetic

TIGHT = {"CPROF_EVENT_MEMORY_MB": 2}
COMMANDS = {
    "view": ("view",),
    **{name: ("export", f"--format={name}") for name in ("kineto", "perfetto", "sqlite")},
    "folded": ("export", "--format=folded", "--weight=gpu"),
}


def training(path, steps):
    """301 events a step."""
    run = Synthetic((steps + 1) * 10 * MS)
    first = len(run.lines)
    run.range("step", 0, 10 * MS)
    for index in range(100):
        at = index * 100 * US
        run.op(f"aten::op_{index % 7}", at, 50 * US)
        run.launch(f"kernel_{index % 7}", at + US, at + 20 * US, (10 + index) * US // 2)
    run.repeat(first, steps, 10 * MS)
    return run.save(path)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return training(tmp_path_factory.mktemp("spilling") / "run.cprof", 700)


@pytest.mark.parametrize("name", COMMANDS)
def test_spilling_changes_nothing_and_leaves_nothing(cprof, report, name):
    scratch = cprof.folder / "scratch"
    scratch.mkdir()
    assert "temporary" not in cprof.run(*COMMANDS[name], "-o", "held", report).stderr
    done = cprof.run(*COMMANDS[name], "-o", "spilled", report, env={**TIGHT, "TMPDIR": scratch})
    assert done.stderr.count("over 2 MiB of memory, so the rest is in temporary files") == 1
    assert filecmp.cmp(cprof.folder / "held", cprof.folder / "spilled", shallow=False)
    assert not any(scratch.iterdir())


def test_a_folder_that_is_memory_itself_is_passed_over(cprof, report):
    done = cprof.run("view", "-o", "page.html", report, env={**TIGHT, "TMPDIR": "/dev/shm"})
    assert "temporary files in" in done.stderr and "/dev/shm" not in done.stderr


def test_without_room_it_warns_and_goes_on(cprof, report):
    command = ("export", "--format=folded", "--weight=gpu", "-o", "-", report)
    done = cprof.run(*command, env=TIGHT, under=("prlimit", "--fsize=4096"))
    assert done.stderr.count("set TMPDIR") == 1
    assert done.stdout == cprof.run(*command).stdout != ""


def test_in_a_container_with_less_memory_than_the_report_needs(cprof):
    container = enter("limits", cprof, limits=("--memory=128m", "--memory-swap=128m"))
    large = training(container.home / "large.cprof", 7000)
    large.chmod(0o644)
    done = container.run("cprof", "view", "large.cprof")
    assert "over 42 MiB of memory, so the rest is in temporary files in the current folder" in done.stderr
    cprof.run("view", "-o", "held.html", large)
    assert filecmp.cmp(cprof.folder / "held.html", container.home / "large.html", shallow=False)
