"""A replay of a real training run comes out the same in every format."""

from collections import Counter

from support import perfetto
from support.exporting import database, export, kineto
from support.gpu import replay

KERNELS, KERNEL_TIME = 3518, 23_517_944


def test_every_format_holds_the_training_run(cprof):
    report = replay(cprof, "train-13.0.rec")
    by_name = {row["name"]: row["total_ns"] for row in report.table("kernels")}
    assert sum(by_name.values()) == KERNEL_TIME

    events = [event for event in kineto(cprof, report.path)["traceEvents"] if event["ph"] == "X"]
    counts, times = Counter(event["cat"] for event in events), Counter()
    assert [counts[kind] for kind in ("kernel", "gpu_memcpy", "gpu_memset")] == [KERNELS, 214, 134]
    calls = Counter(event["args"].get("correlation") for event in events if event["cat"].startswith("cuda_"))
    for kernel in (event for event in events if event["cat"] == "kernel"):
        times[kernel["name"]] += round(kernel["dur"] * 1000)
        assert calls[kernel["args"]["correlation"]] == 1
    assert times == by_name

    times, arrows = perfetto.ask(
        export(cprof, "perfetto", report.path),
        "select name, sum(dur) from slice where category = 'kernel' group by name",
        "select count() from flow join slice on slice.id = slice_in where category = 'kernel'",
    )
    assert dict(times) == by_name and arrows == [(KERNELS,)]

    joined = database(cprof, report.path)(
        """select value, sum(k.end - k.start) from CUPTI_ACTIVITY_KIND_KERNEL k
           join CUPTI_ACTIVITY_KIND_RUNTIME using (correlationId)
           join StringIds on id = demangledName group by value"""
    )
    assert dict(joined) == by_name

    lines = export(cprof, "folded", "--weight=gpu", report.path).read_text().splitlines()
    copies = sum(row["total_ns"] for row in report.table("copies"))
    assert sum(int(line.rsplit(" ", 1)[1]) for line in lines) == KERNEL_TIME + copies
    assert any(line.startswith("step;backward;") for line in lines)
