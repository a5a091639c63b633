"""What a stack costs the thread that it is taken from, and how well a PyTorch job's stacks unwind."""

import sys

from harness import ROOT, conda_python, figure, heading, installed, interleave, run, scratch

DEPTHS = (1, 20, 100)


def microseconds_per_sample(depth: int) -> list[float]:
    job = (sys.executable, ROOT / "bench/jobs/interrupted.py", depth)
    profile = (installed(), "profile", "-q", "-f", "-o", "depth")
    times = interleave(
        {"bare": lambda: float(run(*job).stdout), "cprof": lambda: float(run(*profile, *job).stdout)},
        rounds=3,
        warm_up=0,
    )
    return [ours - bare for ours, bare in zip(times["cprof"], times["bare"])]


def share_of_stacks(stacks: list[list[str]], marker: str) -> float:
    return (
        100
        * sum(int(time) for stack, time in stacks if marker in stack)
        / sum(int(time) for _, time in stacks)
    )


def main() -> None:
    heading("What one sample takes from the job")
    for depth in DEPTHS:
        figure(f"under {depth} distinct Python functions", microseconds_per_sample(depth), "us")

    heading("The CPU time of examples/train.py")
    run(installed(), "profile", "-q", "-o", "train", conda_python(), ROOT / "examples/train.py")
    run(installed(), "export", "--format=folded", "-o", "train.folded", "train.cprof")
    stacks = [line.rsplit(" ", 1) for line in (scratch() / "train.folded").read_text().splitlines()]
    figure("in stacks marked as truncated", share_of_stacks(stacks, "[truncated]"), "%")
    figure("in generated code", share_of_stacks(stacks, "[generated code]"), "%")


if __name__ == "__main__":
    main()
