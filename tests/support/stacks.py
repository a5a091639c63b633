"""A report's stacks, as `export --format folded` gives them."""

import re
import subprocess

from support.product import ROOT

JOBS = ROOT / "tests/stacks/jobs"
EVERY_FRAME = ("--filter", "interpreter-frames=off")
# Frames that the stacks of jobs/shapes.c must hold. The last but one is in no other stack.
SHAPES = [
    ("_start", "main", "realigned", "leaf"),
    ("_start", "main", "through_libc", "compare", "leaf"),
    ("_start", "main", "interrupted", "handler", "leaf"),
    ("_start", "main", "in_child", "leaf"),
    ("_start", "main", "reading_clock", "clock_gettime"),
    ("in_thread", "leaf"),
]


def folded(report, *flags, weight="cpu"):
    """Nanoseconds by stack, each a tuple of names from the outermost in."""
    path = report.path.with_suffix(".folded")
    report.cprof.run(
        "export", "--format=folded", f"--weight={weight}", "--force", "-o", path, *flags, report.path
    )
    lines = (line.rsplit(" ", 1) for line in path.read_text().splitlines())
    return {tuple(stack.split(";")): int(time) for stack, time in lines}


def heaviest(stacks, containing):
    """Of the stacks in which some frame's name starts with `containing`."""
    found = [stack for stack in stacks if any(name.startswith(containing) for name in stack)]
    assert found, f"no stack has {containing}: {list(stacks)}"
    return max(found, key=stacks.get)


def assert_whole_stack(stacks, names):
    stack = heaviest(stacks, names[-2])
    rest = iter(stack)
    assert all(name in rest for name in names), stack
    assert "[truncated]" not in stack, stack


def time_in(stacks, *names):
    """The time of the stacks that hold all of these frames."""
    return sum(time for stack, time in stacks.items() if set(names) <= set(stack))


def python_frames(stack):
    """[function, file, line] for each Python frame."""
    found = (re.fullmatch(r"(.*) \((.*):(\d+)\)", name) for name in stack)
    return [[match[1], match[2], int(match[3])] for match in found if match]


def build(output, source, *flags, compiler="gcc"):
    """Compiles a job as wheels are: optimised, and without frame pointers."""
    command = [compiler, "-O2", "-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-I", ROOT]
    subprocess.run([*command, "-D_GNU_SOURCE", "-o", output, JOBS / source, *flags], check=True)
    return output
