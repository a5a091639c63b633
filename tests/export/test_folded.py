from support.exporting import GEMM, export, small_run
from support.synthetic import MS, Synthetic


def folded(cprof, *arguments):
    lines = export(cprof, "folded", *arguments).read_text().splitlines()
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}


def test_cpu_time_is_the_default(cprof, small):
    assert folded(cprof, small) == {"main;step (train.py:7);sgemm": 30 * MS, "main;memcpy": 10 * MS}


def test_wall_time_includes_waiting(cprof, small):
    stacks = folded(cprof, "--weight=wall", small)
    assert stacks == {"main;step (train.py:7);sgemm": 30 * MS, "load (train.py:9)": 20 * MS}


def test_gpu_time_goes_by_range_and_operator(cprof, small):
    stacks = folded(cprof, "--weight=gpu", small)
    assert stacks[f"forward;aten::linear;aten::mm;{GEMM}"] == 10 * MS + 1
    assert sum(stacks.values()) == 18 * MS + 1


def test_range_and_filter(cprof, small):
    stacks = folded(cprof, "--range=35ms:42ms", "--filter=interpreter-frames=off", small)
    assert stacks == {"main;_PyEval;step (train.py:7);sgemm": 5 * MS, "main;memcpy": 2 * MS}


def test_reports_add_up(cprof, small):
    assert folded(cprof, small, small_run().write(cprof, "other").path)["main;memcpy"] == 20 * MS


def test_names_cannot_break_a_line_and_no_sample_is_dropped(cprof):
    run = Synthetic()
    run.sample(["a;b\nc"], 0, MS)
    run.sample([], MS, 2 * MS)
    assert folded(cprof, run.write(cprof).path) == {"a,b c": MS, "[no stack]": 2 * MS}


def test_an_empty_export_says_why(cprof):
    done = cprof.run("export", "--format=folded", Synthetic().write(cprof).path)
    assert "no CPU sample is in view" in done.stderr
