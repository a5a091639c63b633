"""Seeded properties of every table at once."""

import json
import random

import pytest
from support.loop import Training
from support.synthetic import BLOCKED, INTERPRETER, MS, PROFILER, UNTIMED, US

SUMS = "kernels", "copies", "streams", "api", "ops", "ranges", "cpu", "python", "threads", "lines"
NEEDS_EVERY_EVENT = "self_ns", "gpu_ns", "gpu_count", "held_ns", "gpu_wait_ns", "cost_ns"


def messy(seed):
    """A training run with a bit of everything, and with events that start together."""
    pick = random.Random(seed)
    run = Training(
        steps=12,
        loader=lambda _: pick.randrange(1, 9 * MS),
        kernel=lambda _: pick.randrange(1, MS),
        sync=lambda _: pick.random() < 0.5,
        pinned=lambda _: pick.random() < 0.5,
    )
    threads = [1, run.thread("parked"), run.thread("own", flags=1), run.process("worker")]
    for _ in range(200):
        start, lasts, thread = pick.randrange(60) * 10 * MS, pick.randrange(4) * MS, pick.choice(threads)
        run.range(pick.choice("abc"), start, lasts, thread=pick.choice(threads[::3]))
        run.launch(pick.choice("xyz"), start, start + US, lasts, flags=UNTIMED * (pick.random() < 0.05))
        leaf = pick.choice(
            ["f", "/a.py:1:g", (INTERPRETER, "eval", "python", 0), (PROFILER, "p", "agent", 0)]
        )
        run.sample(["/a.py:9:main", leaf], start, lasts, pick.choice([0, BLOCKED]), thread=thread)
    for thread in threads:
        for start in range(0, run.duration, 50 * MS):
            run.schedule(start, 50 * MS, pick.randrange(40 * MS) * (thread != 2), thread=thread)
    return run


def everything(cprof, path, *flags, **options):
    return json.loads(cprof.run("stats", "--format=json", *flags, path, **options).stdout)


@pytest.mark.parametrize("seed", range(4))
def test_any_order_and_any_blocks_give_the_same_tables(cprof, seed):
    run = messy(seed)
    path = run.write(cprof).path
    expected = everything(cprof, path), cprof.run("stats", path).stdout
    run.lines += [["flush"]] * 30
    random.Random(seed).shuffle(run.lines)
    path = run.write(cprof).path
    assert (everything(cprof, path), cprof.run("stats", path).stdout) == expected


@pytest.mark.parametrize("seed", range(2))
def test_a_filter_toggled_twice_changes_nothing_and_once_something(cprof, seed):
    path = messy(seed).write(cprof).path
    plain = everything(cprof, path)
    available = [row for row in plain["filters"] if row["available"]]
    assert len(available) == 5
    for row in available:
        other, same = ("off", "on") if row["default"] else ("on", "off")
        assert everything(cprof, path, f"--filter={row['id']}={other},{row['id']}={same}") == plain
        toggled = everything(cprof, path, f"--filter={row['id']}={other}")
        assert {**toggled, "filters": None} != {**plain, "filters": None}


@pytest.mark.parametrize("flags", [(), ("--range=0.2:0.55",), ("--filter=idle-threads=off",)])
def test_sums_stay_exact_when_the_events_do_not_fit(cprof, flags):
    run = messy(7)
    for at in range(len(run.lines), 0, -40):
        run.lines.insert(at, ["flush"])
    path = run.write(cprof).path

    def sums(**options):
        tables = everything(cprof, path, "--report", ",".join(SUMS), *flags, **options)
        return {
            name: sorted(
                json.dumps({k: v for k, v in row.items() if k not in NEEDS_EVERY_EVENT}) for row in rows
            )
            for name, rows in tables.items()
        }

    small = {"env": {"CPROF_EVENT_MEMORY_MB": 0.01}}
    assert sums(**small) == sums()
    assert "Large" in cprof.run("stats", *flags, path, **small).stdout
    assert "this stops at" in cprof.run("stats", "--report=gpu-idle", *flags, path, **small).stderr


def test_the_end_of_a_large_run_is_still_told(cprof):
    run = Training()
    run.add("processes", id=1, pid=101, flags=3, signal=9, exit_code=-1, start=0, end=run.duration)
    run.counter("memory.oom_kills", 0, 0)
    run.counter("memory.oom_kills", run.duration, 1)
    run.op("aten::cat", run.duration - MS, MS, flags=1)
    text = cprof.run("stats", run.write(cprof).path, env={"CPROF_EVENT_MEMORY_MB": 0.01}).stdout
    assert "Large" in text and "ran out of memory" in text and "101: aten::cat" in text
