"""Made-up reports, written by the product's own writer.

    run = Synthetic(duration=10 * MS)           # one process, with one thread
    run.op("aten::mm", 1 * MS, 2 * MS)          # times count from the start of the run
    run.launch("gemm", 1 * MS, 2 * MS, 5 * MS)  # called at 1 ms, runs from 2 ms for 5 ms
    run.write(cprof).table("ops")

Columns are those of report/schema.c, and `add` takes any row of any table.
"""

import json
import subprocess

from support.product import PROGRAMS, Report

US, MS, S = 1000, 1000_000, 1000_000_000
RUNNING, RUNNABLE, BLOCKED, GIL = range(4)
NATIVE, PYTHON, INTERPRETER, PROFILER, TRUNCATED = range(5)
OPERATOR, BACKWARD, SCOPE = range(3)
UNFINISHED, UNTIMED = 1, 2
ENTERED, ROOT = 1, 2
FOR_CPU, FOR_PYTHON = 1, 2
MODES = {
    "cpu-sampling": "timer",
    "context-switches": "schedstat",
    "python-stacks": "on",
    "torch-ops": "record-function",
    "nvtx": "on",
    "cuda-trace": "cupti",
}


class Synthetic:
    def __init__(self, duration=S, command="python train.py", root=None, origin=1000 * S, **manifest):
        """`root` overrides columns of the first process; other keywords, fields of the manifest."""
        self.duration = duration
        self.origin = origin
        self.manifest = {
            "command": command,
            "host": {"name": "synthetic"},
            "start_ns": str(origin),
            "start_unix_ns": str(1_700_000_000 * S),
            "sample_rate_hz": 100,
            "decisions": [{"id": key, "mode": mode, "reason": "made up"} for key, mode in MODES.items()],
            **manifest,
        }
        self.lines = []
        self.ids = {"processes": 0, "threads": 0, "frames": 0, "stacks": 0, "correlations": 0}
        self.known = {}
        self.main = self.process(command, **{"flags": ENTERED | ROOT, **(root or {})})

    def plan(self, decision, mode, reason, probe="", remedy=""):
        """Replaces one of the plan's decisions."""
        rejected = [{"mode": MODES.get(decision, "on"), "probe": probe, "reason": reason}] if probe else []
        others = [row for row in self.manifest["decisions"] if row["id"] != decision]
        row = {"id": decision, "mode": mode, "reason": reason, "remedy": remedy, "rejected": rejected}
        self.manifest["decisions"] = [*others, row]

    def add(self, table, **columns):
        """A time that is None stays 0, as the end of a process that still runs."""
        for name in columns.keys() & {"start", "end", "time"}:
            columns[name] = 0 if columns[name] is None else columns[name] + self.origin
        self.lines.append(
            [table, {k: str(v) if isinstance(v, int) and abs(v) > 2**53 else v for k, v in columns.items()}]
        )

    def next_id(self, table):
        self.ids[table] += 1
        return self.ids[table]

    def process(self, command, **columns):
        """Returns the id of its main thread. Pids count from 101."""
        number = self.next_id("processes")
        row = {"pid": 100 + number, "parent": min(number - 1, 1), "flags": ENTERED, "start": 0}
        row = {**row, "end": self.duration, **columns}
        self.add("processes", id=number, command=command, **row)
        return self.thread(command.split()[0], process=number, tid=row["pid"])

    def thread(self, name, process=1, **columns):
        number = self.next_id("threads")
        self.add("threads", id=number, process=process, name=name, **{"tid": 1000 + number, **columns})
        return number

    def event(self, table, name, start, duration, thread=1, **columns):
        self.add(table, name=name, start=start, duration=duration, thread=thread, **columns)

    def op(self, name, start, duration, **columns):
        self.event("ops", name, start, duration, **columns)

    def range(self, name, start, duration, **columns):
        self.event("ranges", name, start, duration, **columns)

    def call(self, name, start, duration, **columns):
        """A CUDA call. Returns its correlation id."""
        correlation = self.next_id("correlations")
        self.event("api", name, start, duration, correlation=correlation, **columns)
        return correlation

    def launch(self, name, called, start, duration, thread=1, stream=7, **columns):
        correlation = self.call("cudaLaunchKernel", called, 5 * US, thread=thread)
        self.event("kernels", name, start, duration, correlation=correlation, stream=stream, **columns)

    def upload(self, called, start, duration, size, pinned=False, call_duration=None):
        """A copy to the GPU. From pageable memory the call lasts until the copy is done."""
        lasts = call_duration or (5 * US if pinned else start + duration - called)
        correlation = self.call("cudaMemcpyAsync", called, lasts)
        name = f"Memcpy HtoD ({'Pinned' if pinned else 'Pageable'} -> Device)"
        kinds = {"direction": 1, "source_memory": 2 if pinned else 1, "destination_memory": 3}
        self.event("copies", name, start, duration, correlation=correlation, stream=7, bytes=size, **kinds)

    def stack(self, *frames):
        """Outermost first. A frame is "native", "file.py:12:function" or (kind, name, file, line)."""
        parent = 0
        for given in frames:
            frame = given
            if isinstance(given, str) and ".py:" in given:
                file, line, name = given.split(":", 2)
                frame = (PYTHON, name, file, int(line))
            elif isinstance(given, str):
                frame = (NATIVE, given, "libjob.so", 0)
            if frame not in self.known:
                self.known[frame] = self.next_id("frames")
                self.add("frames", id=self.known[frame], **dict(zip(("kind", "name", "file", "line"), frame)))
            if (parent, frame) not in self.known:
                self.known[parent, frame] = self.next_id("stacks")
                self.add("stacks", id=self.known[parent, frame], parent=parent, frame=self.known[frame])
            parent = self.known[parent, frame]
        return parent

    def sample(self, frames, start, duration, state=RUNNING, **columns):
        python = any(".py:" in frame for frame in frames)
        use = (FOR_CPU if state == RUNNING else 0) | (FOR_PYTHON if python else 0)
        columns = {"stack": self.stack(*frames), "state": state, "use": use, **columns}
        self.event("samples", "", start, duration, **columns)

    def schedule(self, start, duration, running, runnable=0, **columns):
        self.event("schedule", "", start, duration, running=running, runnable=runnable, **columns)

    def counter(self, name, start, value, thread=0):
        self.event("counters", name, start, 0, thread=thread, value=value)

    def decision(self, decision, mode, reason="made up", process=1, **columns):
        self.add("decisions", process=process, id=decision, mode=mode, reason=reason, chosen=1, **columns)

    def flush(self):
        self.lines.append(["flush"])

    def repeat(self, since, times, period):
        """Repeats the events from `lines[since]` on, which may make millions."""
        self.lines[since:] = [["repeat", times, period, self.lines[since:]]]

    def save(self, path, finished=True):
        """Text that holds surrogate escapes is written as the invalid bytes that they stand for."""
        lines = [self.manifest, *self.lines, *([] if finished else [["die"]])]
        text = "\n".join(json.dumps(line, ensure_ascii=False) for line in lines)
        subprocess.run(
            [PROGRAMS / "synthesize", path], input=text.encode(errors="surrogateescape"), check=True
        )
        return path

    def write(self, cprof, name="synthetic", finished=True):
        return Report(cprof, self.save(cprof.folder / f"{name}.cprof", finished))
