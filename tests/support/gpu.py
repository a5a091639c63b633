"""Jobs on the stand-in GPU of tests/doubles."""

import struct
import sys
import textwrap

from support.product import BUILD, ROOT
from support.synthetic import MS

WITH_GPU = BUILD / "doubles/with-gpu"
REPLAY = BUILD / "doubles/replay"
RECORDINGS = ROOT / "tests/data/recordings"
KERNEL, DRIVER, RUNTIME, PEER_COPY, SWITCH = 10, 4, 5, 22, 57


def replay(cprof, recording, metrics=None, **options):
    """`recording` is a path, or a name in tests/data/recordings."""
    files = [RECORDINGS / name for name in (recording, metrics) if name]
    return cprof.profile(REPLAY, under=(WITH_GPU, *files, "--"), **options)


def job_command(source, python=sys.executable):
    """Python, with the names of tests/doubles/job.py at hand."""
    prelude = f"import sys, time\nsys.path.append('{ROOT}/tests/doubles')\nfrom job import *\n"
    return [python, "-B", "-c", prelude + textwrap.dedent(source)]


def run_job(cprof, source, *flags, python=sys.executable, status=0, **env):
    """Keywords in capitals are variables of the environment."""
    return cprof.profile(
        *job_command(source, python), flags=flags, under=(WITH_GPU, "--"), env=env, status=status
    )


def counts(report, table="kernels", *flags):
    return {row["name"]: row["count"] for row in report.table(table, *flags)}


def why_empty(report, table):
    assert report.table(table) == []
    done = report.cprof.run("stats", "--report", table, report.path)
    return " ".join((done.stdout + done.stderr).split())


class Recording:
    """A recording's records, to be changed into a synthetic one."""

    def __init__(self, name):
        data = (RECORDINGS / name).read_bytes()
        self.head, self.records, at = b"", [], 0
        while at < len(data):
            tag, length = struct.unpack_from("<II", data, at)
            body = data[at + 8 : at + 8 + length]
            if tag == ord("O"):
                offsets = [*struct.unpack(f"<{length // 4}I", body), None]
            elif tag == ord("B"):
                self.records += [bytearray(body[a:b]) for a, b in zip(offsets, offsets[1:])]
            else:
                self.head += data[at : at + 8 + length]
            at += 8 + length

    def of_kind(self, kind):
        return [record for record in self.records if record[0] == kind]

    def save(self, path):
        offsets, body = [], bytearray()
        for record in self.records:
            offsets.append(len(body))
            body += record
        frames = struct.pack(
            f"<II{len(offsets)}III", ord("O"), 4 * len(offsets), *offsets, ord("B"), len(body)
        )
        path.write_bytes(self.head + frames + body)
        return path


def replay_sliced(cprof, keep):
    """Replays from the fifth kernel to the last, the span that the recording's answers are for."""
    recording = Recording("sliced-13.2.rec")
    times = sorted(struct.unpack_from("<2Q", kernel, 16) for kernel in recording.of_kind(KERNEL))
    start, end = times[4][0], times[-1][1]
    offsets = {KERNEL: 16, SWITCH: 8, 4: 8, 5: 8}
    recording.records = [
        record
        for record in recording.records
        if record[0] in keep and struct.unpack_from("<Q", record, offsets[record[0]])[0] > start - 100 * MS
    ]
    heading, *lines = (RECORDINGS / "sliced-pm.csv").read_text().splitlines()
    inside = [line for line in lines if start <= int(line.split(",")[0]) and int(line.split(",")[1]) <= end]
    metrics = cprof.folder / "span.csv"
    metrics.write_text("\n".join([heading, inside[0], *inside, ""]))  # the first sample is dropped as junk
    return replay(
        cprof,
        recording.save(cprof.folder / "span.rec"),
        metrics,
        flags=["--gpu-metrics-device=all"],
        env={"DOUBLE_LINGER_MS": 20},
    )
