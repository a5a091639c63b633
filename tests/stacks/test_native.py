"""Native stacks, from jobs built as wheels are."""

import re
import subprocess

import pytest
from support.noise import estimate
from support.product import Cprof
from support.stacks import SHAPES, assert_whole_stack, build, folded, heaviest, time_in

LIBRARY = ("plugin.c", "-shared", "-fPIC", "-fno-toplevel-reorder")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("native")


@pytest.fixture(scope="module")
def host(folder):
    return build(folder / "host", "host.c", "-ldl")


@pytest.fixture(scope="module", params=["timer", "perf"])
def shapes(request, installed, folder):
    job = build(folder / "shapes", "shapes.c", "-pthread")
    flags = [f"--mode=cpu-sampling={request.param}"]
    report = Cprof(installed / "bin/cprof", folder).profile(job, flags=flags, name=request.param)
    if (decision := report.decisions("cpu-sampling")[0])["mode"] != request.param:
        pytest.skip(f"{request.param} cannot be had here: {decision['rejected']}")
    return folded(report)


@pytest.mark.parametrize("names", SHAPES, ids=lambda names: names[-2])
def test_whole_stack(shapes, names):
    assert_whole_stack(shapes, names)


def test_a_stack_deeper_than_its_copy_is_marked(shapes):
    stack = heaviest(shapes, "too_deep")
    assert stack[0] == "[truncated]"
    assert set(stack[1:-1]) == {"too_deep"}
    assert stack[-1] == "leaf"


def test_generated_code_is_crossed_by_its_frame_pointer_and_marked(shapes):
    assert heaviest(shapes, "[generated code]")[-4:] == (
        "main",
        "generating",
        "[truncated]",
        "[generated code]",
    )


def test_a_static_program(cprof, tmp_path):
    report = cprof.profile(build(tmp_path / "static", "shapes.c", "-static", "-pthread"), "one")
    if report.decisions("cpu-sampling")[-1]["mode"] != "perf":
        pytest.skip("only perf gives stacks of a static program, and it cannot be had here")
    assert_whole_stack(folded(report), SHAPES[0])


def test_names_are_demangled(cprof, tmp_path):
    stacks = folded(cprof.profile(build(tmp_path / "templates", "templates.cc", compiler="g++")))
    caller, name = heaviest(stacks, "tensor")[-2:]
    assert caller == "main"
    assert name.startswith("tensor::Kernel<float>::run<0, 1, 2, ")


def test_a_stripped_function_is_an_offset_and_not_its_neighbour(cprof, host, tmp_path):
    library = build(tmp_path / "plugin.so", *LIBRARY)
    offset = re.search(r"0*(\w+) t inner", subprocess.check_output(["nm", library], text=True))[1]
    subprocess.run(["strip", library], check=True)
    stacks = folded(cprof.profile(host, 0.15, library))
    assert heaviest(stacks, "enter")[-3:] == ("main", "enter", f"plugin.so+0x{offset}")


def split_debug_file(library, debug):
    debug.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["objcopy", "--only-keep-debug", library, debug], check=True)
    subprocess.run(["strip", library], check=True)


@pytest.mark.parametrize("belongs", [True, False])
def test_a_debug_file_is_found_by_build_id(cprof, host, tmp_path, belongs):
    library = build(tmp_path / "plugin.so", *LIBRARY, "-s", "-Wl,--build-id=0xabcdef01")
    twin = build(tmp_path / "twin.so", *LIBRARY, f"-Wl,--build-id=0xabcdef0{1 if belongs else 2}")
    split_debug_file(twin, tmp_path / "debug/.build-id/ab/cdef01.debug")
    report = cprof.profile(host, 0.15, library, env={"CPROF_DEBUG_PATH": tmp_path / "debug"})
    assert heaviest(folded(report), "enter")[-1].startswith("inner" if belongs else "plugin.so+0x")


def test_a_debug_file_is_found_by_its_link(cprof, host, tmp_path):
    library = build(tmp_path / "plugin.so", *LIBRARY, "-Wl,--build-id=none")
    split_debug_file(library, tmp_path / "plugin.debug")
    subprocess.run(["objcopy", f"--add-gnu-debuglink={tmp_path}/plugin.debug", library], check=True)
    assert heaviest(folded(cprof.profile(host, 0.15, library)), "enter")[-1] == "inner"


def test_libraries_that_take_turns_at_one_address(cprof, host, tmp_path):
    first, second = (build(tmp_path / f"{name}.so", *LIBRARY, f"-DINNER={name}") for name in ("one", "two"))
    report = cprof.profile(host, 0.04, *[first, first, first, second] * 6)
    assert len(set(report.stdout.split())) == 1
    stacks = folded(report)
    with estimate():
        assert time_in(stacks, "main", "one") / time_in(stacks, "main", "enter") == pytest.approx(
            0.75, abs=0.06
        )
        assert time_in(stacks, "one") + time_in(stacks, "two") == pytest.approx(
            time_in(stacks, "enter"), rel=0.03
        )


def test_a_library_deleted_after_loading_keeps_its_names(cprof, host, tmp_path):
    report = cprof.profile(host, 0.15, f"+{build(tmp_path / 'plugin.so', *LIBRARY)}")
    assert heaviest(folded(report), "enter")[-3:] == ("main", "enter", "inner")


def test_a_library_that_is_gone_is_a_stated_loss(cprof, host, tmp_path):
    library = build(tmp_path / "plugin.so", *LIBRARY)
    report = cprof.profile(host, 0.15, f"-{library}")
    assert [row["source"] for row in report.table("losses") if "was deleted" in row["reason"]] == ["symbols"]
    stacks = folded(report)
    assert max(stacks, key=stacks.get)[0] == "[truncated]"
