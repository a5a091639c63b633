"""The exports are read by Perfetto's own trace processor, which must have no complaint."""

import random

from support.exporting import AWKWARD_AS_TEXT, GEMM, export, rank_run, save_ranks
from support.perfetto import ask
from support.synthetic import MS, S, Synthetic

ARROWS = "select a.name, b.name from flow join slice a on a.id = slice_out join slice b on b.id = slice_in"


def test_slices_flows_counters_and_samples(cprof, small):
    slices, arrows, grid, counters, samples, threads, clock = ask(
        export(cprof, "perfetto", small),
        "select s.name, ts, dur, depth, t.name from slice s join track t on t.id = track_id order by ts desc",
        ARROWS,
        "select extract_arg(arg_set_id, 'debug.grid_x') from slice where name like '%gemm%'",
        "select name, ts, value from counter join counter_track t on t.id = track_id order by ts",
        """select ts, tid, f.name, depth from perf_sample join thread using (utid)
           join stack_profile_callsite c on c.id = callsite_id
           join stack_profile_frame f on f.id = frame_id""",
        "select pid, tid, p.name, t.name from thread t join process p using (upid) where tid = 101",
        "select to_realtime(0)",
    )
    by_name = {name: rest for name, *rest in slices}
    assert by_name[GEMM] == [5 * MS, 10 * MS + 1, 0, "GPU 0 stream 7"]
    assert by_name["overlapping"] == [12 * MS, 5 * MS, 0, "GPU 0 stream 7"]
    assert [by_name[name][2] for name in ("forward", "aten::mm", "cuLaunchKernel")] == [0, 2, 4]
    assert by_name[AWKWARD_AS_TEXT][:2] == [50 * MS, 10 * MS] and by_name["astride"][:2] == [55 * MS, 10 * MS]
    assert by_name["load (train.py:9)"] == [60 * MS, 20 * MS, 0, "Python waits"]
    assert by_name["mark"][:2] == [70 * MS, 0]
    assert len(arrows) == 3 and ("cudaLaunchKernel", GEMM) in arrows
    assert grid == [(8,)]
    memory = "memory.used_bytes"
    assert counters == [
        (memory, 0, 100),
        ("cpu-clock", 10 * MS, 30 * MS),
        ("GPU 0 utilization (%)", 20 * MS, 92.5),
        ("cpu-clock", 40 * MS, 40 * MS),
        (memory, 60 * MS, 300),
    ]
    assert samples == [(10 * MS, 101, "sgemm", 2), (40 * MS, 101, "memcpy", 1)]
    assert threads == [(101, 101, "python train.py", "python")]
    assert clock == [(1_700_000_000 * S,)]


def test_every_slice_keeps_its_times_however_they_overlap(cprof):
    chance, run, made = random.Random(11), Synthetic(), []
    for number in range(1500):
        made.append((f"e{number}", chance.randrange(500) * MS, chance.choice([0, 1, 3, 200]) * MS))
        run.event(chance.choice(["ops", "ranges", "api", "kernels", "copies"]), *made[-1])
    slices, stacked = ask(
        export(cprof, "perfetto", run.write(cprof).path),
        "select name, ts, dur from slice",
        "select count() from slice where depth > 0 and category in ('kernel', 'gpu_memset')",
    )
    assert sorted(slices) == sorted(made)
    assert stacked == [(0,)]


def test_suspect_times_do_not_spoil_the_trace(cprof):
    run = Synthetic()
    run.event("kernels", "early", -5 * S, MS)
    run.event("kernels", "reversed", 5 * MS, -MS)
    path = export(cprof, "perfetto", "--filter=suspect-timestamps=off", run.write(cprof).path)
    assert ask(path, "select name, ts, dur from slice") == [[("early", 0, 0), ("reversed", 5 * MS, 0)]]


def test_ranks_share_one_corrected_timeline(cprof):
    ranks = [rank_run(0, 2), rank_run(1, 2, host="node1", began=30 * MS, clock_error=7 * S)]
    ends, arrows = ask(
        export(cprof, "perfetto", save_ranks(cprof, ranks)),
        """select p.name, max(ts + dur) from slice s join process_track t on t.id = track_id
           join process p using (upid) group by upid order by 1""",
        ARROWS,
    )
    assert ends == [
        ("rank 0 on node0: python train.py", 320 * MS),
        ("rank 1 on node1: python train.py (pid 101)", 320 * MS),
    ]
    assert len(arrows) == 80 and {launch for launch, _ in arrows} == {"cudaLaunchKernel"}
