"""How small the train recording becomes."""

from __future__ import annotations

import gzip
import json
import tarfile

from harness import BUILD, ROOT, figure, heading, installed, run, scratch, unmeasured

RECORDING = ROOT / "tests/data/recordings/train-13.0.rec"
ONLY_CUDA = ("--sample=none", "--cpuctxsw=none", "--mode=gpu-metrics=off", "--cuda-trace-all-apis")
COUNTED = ("kernels", "copies", "api", "ranges")


def record(name: str, replays: int) -> tuple[int, int]:
    """The bytes of a report's members, and its events."""
    job = ";".join(replays * [str(BUILD / "doubles/replay")])
    run(
        BUILD / "doubles/with-gpu",
        RECORDING,
        "--",
        installed(),
        "profile",
        "-o",
        name,
        *ONLY_CUDA,
        "sh",
        "-c",
        job,
    )
    tables = [
        run(installed(), "stats", "--format=json", "--report", table, f"{name}.cprof") for table in COUNTED
    ]
    with tarfile.open(scratch() / f"{name}.cprof") as report:
        size = sum(member.size for member in report)
    return size, sum(row["count"] for table in tables for row in json.loads(table.stdout))


def main() -> None:
    heading("CUDA events, on the train recording")
    (once, events), (twice, more_events) = record("once", 1), record("twice", 2)
    # A second replay repeats neither the manifest nor the names, and shares no block with the first.
    figure("bytes an event, fixed costs aside", (twice - once) / (more_events - events), "B", at_most=6)
    figure(
        f"bytes an event, whole file ({events:,} events)",
        (scratch() / "once.cprof").stat().st_size / events,
        "B",
    )
    figure("CUPTI's own records, gzipped", len(gzip.compress(RECORDING.read_bytes())) / events, "B")
    unmeasured("the job's slowdown, and the GPU helper's CPU", "they need a GPU; see make gpu-check")


if __name__ == "__main__":
    main()
