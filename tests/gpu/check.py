"""check.py [CHECK...]: installs ./install.run and runs it on a real GPU, printing a line for each check.

It needs only the standard library, tests/workloads and jobs.py. A check is skipped, with the reason, where
this Python (or the one in $JOB_PYTHON) has no CUDA build of PyTorch, or where there is no nvcc. The report
and output of one that fails are kept in $KEEP, or build/gpu-check.
"""

import functools
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "tests/workloads"
PYTHON = os.environ.get("JOB_PYTHON", sys.executable)
KEEP = Path(os.environ.get("KEEP") or ROOT / "build/gpu-check").resolve()
CPROF = "prefix/bin/cprof"
DEADLINE = time.monotonic() + 450
CHECKS = {}


class Skipped(Exception):
    pass


def check(function):
    CHECKS[function.__name__.replace("_", "-")] = function


def expect(condition, what):
    if not condition:
        raise AssertionError(what)


def run(*command, status=0):
    """One that hangs is killed with its job, which would otherwise keep the GPU from later checks."""
    words = [str(word) for word in command]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "errors": "replace"}
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, start_new_session=True, **pipes) as child:
        try:
            out, errors = child.communicate(timeout=min(90, DEADLINE - time.monotonic()))
        except (subprocess.TimeoutExpired, KeyboardInterrupt):
            os.killpg(child.pid, signal.SIGKILL)
            raise
    if "--format=json" not in words:
        with open("output.txt", "a") as log:
            log.write(f"$ {' '.join(words)}\n{out}{errors}\n")
    expect(status in (None, child.returncode), f"status {child.returncode}: {errors[-400:]}")
    return subprocess.CompletedProcess(words, child.returncode, out, errors)


def profile(*words, status=0):
    """Returns the lines that the job printed."""
    return run(CPROF, "profile", "-f", "-o", "run", *words, status=status).stdout.split()


def table(name, *flags):
    return json.loads(run(CPROF, "stats", "--format=json", "--report", name, *flags, "run.cprof").stdout)


def total(name, field="count"):
    return sum(row[field] or 0 for row in table(name))


def require_mode(decision, mode):
    """A refusal is the machine's right, as long as it has a reason."""
    rows = [row for row in table("decisions") if row["id"] == decision]
    if rows[-1]["mode"] != mode:
        reasons = [no["reason"] for row in rows for no in row["rejected"] if no["mode"] == mode]
        expect(reasons, f"{decision} is {rows[-1]['mode']}, and nothing says why")
        raise Skipped(reasons[-1])


@functools.lru_cache(maxsize=None)
def python_can(statement):
    return run(PYTHON, "-c", statement, status=None).returncode == 0


def require_torch():
    if not python_can("import torch; assert torch.cuda.is_available()"):
        raise Skipped(f"{PYTHON} has no PyTorch that can use the GPU")


def torch(*words, needs="torch"):
    require_torch()
    if needs != "torch" and not python_can(f"import {needs}"):
        raise Skipped(f"{PYTHON} has no {needs}")
    return [PYTHON, *words]


def job(*words, **needs):
    return torch(ROOT / "tests/gpu/jobs.py", *words, **needs)


def streams_program():
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc:
        raise Skipped("there is no nvcc")
    if not Path("streams").exists():
        run(nvcc, "-O2", "-o", "streams", WORKLOADS / "streams.cu")
    return "./streams"


def kernels_like(word):
    return sum(row["count"] for row in table("kernels") if word in row["name"])


@check
def doctor():
    """With the PyTorch that the jobs use. Also tells how long the probes hold up every job."""
    require_torch()
    run(
        CPROF,
        "doctor",
        "--all",
        f"--python={shutil.which(PYTHON)}",
        "--require=cuda-trace,gpu-metrics,torch-ops",
    )
    started = time.monotonic()
    profile("true")
    return f"'cprof profile true' takes {time.monotonic() - started:.2f} s"


@check
def streams():
    profile(streams_program())
    found = [
        kernels_like(word) for word in ("scale<float>", "scale<double>", "spin", "in_graph", "on_thread")
    ]
    expect(found == [12, 2, 1, 20, 3], f"kernels {found}")
    expect(sorted(row["bytes"] >> 20 for row in table("copies")) == [1, 4, 4, 4, 4], table("copies"))
    expect(len(table("streams")) == 4, table("streams"))
    expect(5e6 <= table("kernels")[0]["total_ns"] < 6e6, "spin does not take 5 ms")
    expect(all(row["call"] for row in table("kernel-origins")), "a kernel has no launch")
    expect(not table("losses"), table("losses"))
    return [row["reason"] for row in table("decisions") if row["id"] == "cuda-trace"][-1]


@check
def train():
    profile(*torch(WORKLOADS / "train.py", "nvtx", needs="torchvision"))
    origins = table("kernel-origins")
    by_range = Counter()
    for row in origins:
        by_range[row["range"]] += row["count"]
    expect(by_range.keys() == {"forward", "backward", "optimizer"}, by_range)
    expect(by_range["backward"] > by_range["forward"], by_range)
    expect(table("gpu-memory")[0]["peak_bytes"] > 100 << 20, table("gpu-memory"))
    expect(not table("losses"), table("losses"))
    expect(not table("ops") or all(row["op"] for row in origins), "a kernel has no operator")
    return f"kernels by range {dict(by_range)}, {len(table('ops'))} kinds of operator"


@check
def libraries():
    profile("--trace=cuda,nvtx,cudnn,cublas", *torch(WORKLOADS / "train.py", needs="torchvision"))
    timed = {row["domain"] for row in table("ranges") if row["gpu_ns"]}
    expect({"cuDNN", "cuBLAS"} <= timed, f"GPU time only under {timed}")


@check
def graph_shape():
    profile("--cuda-graph-trace=node", streams_program())
    nodes = table("graph-nodes")
    chain = [[], *([row["node"]] for row in nodes[:-1])]
    expect(len(nodes) == 4 and [row["parents"] for row in nodes] == chain, nodes)
    expect(all(row["critical"] and row["count"] == 5 for row in nodes), nodes)
    expect(
        run(CPROF, "export", "--format=dot", "-o", "-", "run.cprof").stdout.count("->") == 3, "dot's edges"
    )


@check
def graph_whole():
    profile("--cuda-graph-trace=graph", streams_program())
    expect((total("kernels"), total("graphs")) == (18, 5), table("graphs"))


@check
def graph_operators():
    profile("--cuda-graph-trace=node", *job("captured"))
    found = [(row["op"], row["count"]) for row in table("graph-nodes")]
    expect(found == [("aten::sin", 7), ("aten::cos", 7)], found)


@check
def large_graph():
    """Its records fill many buffers in one launch, and CUPTI is flushed while it is being captured."""
    profile(*job("large_graph"))
    expect(kernels_like("sin_kernel") == 15_001 and not table("losses"), [table("kernels"), table("losses")])


@check
def many_launches():
    profile(*job("threads"))
    expect(total("kernels") == 200_000 and not table("losses"), f"{total('kernels')}; {table('losses')}")
    expect(all(row["op"] == "aten::add_" for row in table("kernel-origins")), table("kernel-origins"))


@check
def fork_after_cuda():
    profile(*job("forks"))
    expect(total("kernels") == 1000 and not table("losses"), f"{total('kernels')}; {table('losses')}")


@check
def kernel_counters():
    profile("--kernel-counters", "-c", "3", "-k", "scale<float>", "--launch-skip=1", streams_program())
    rows = table("kernel-counters")
    expect([row["grid"] for row in rows] == 3 * ["1024,1,1"], rows)
    require_mode("kernel-counters", "range-profiler")
    expect(all(0 < row["occupancy"] <= row["theoretical_occupancy"] and row["verdict"] for row in rows), rows)
    expect(kernels_like("in_graph") == 20, "tracing did not go on after the replays")
    return rows[0]["verdict"]


def sample(mode, metric, least):
    profile(f"--mode=gpu-metrics={mode}", *job("products"))
    require_mode("gpu-metrics", mode)
    rows = [row for row in table("gpu-metrics") if row["name"] == metric and row["samples"]]
    expect(rows and max(row["max"] for row in rows) > least, table("gpu-metrics"))
    return f"{rows[0]['samples']} samples of {metric}, up to {rows[0]['max']:.0f}%"


@check
def nvml():
    return sample("nvml", "utilisation", 80)


@check
def gpm():
    return sample("gpm", "tensor-active", 40)


@check
def pm_sampling():
    return sample("pm-sampling", "tensor-active", 40)


@check
def helper_cost():
    """The job reads the helper's CPU time, once it has started, from /proc."""
    ticks = "for f in $(grep -l '(cprof-gpu)' /proc/[0-9]*/stat); do cut -d' ' -f4,14,15 $f; done"
    numbers = profile("--gpu-metrics-device=0", "sh", "-c", f"echo $PPID; sleep 1; {ticks}; sleep 5; {ticks}")
    require_mode("gpu-metrics", "pm-sampling")
    used = [
        int(numbers[i + 1]) + int(numbers[i + 2])
        for i in range(1, len(numbers), 3)
        if numbers[i] == numbers[0]
    ]
    share = (used[1] - used[0]) / os.sysconf("SC_CLK_TCK") / 5
    expect(share < 0.1, f"{share:.1%} of a core")
    return f"{share:.1%} of a core"


@check
def shared_gpu():
    with subprocess.Popen(job("rival"), stdout=subprocess.PIPE) as rival:
        try:
            rival.stdout.readline()
            profile("--gpu-metrics-device=0", "--gpu-metrics-frequency=2000", *job("products", "1"))
        finally:
            rival.kill()
    require_mode("gpu-ownership", "context-switch")
    elapsed, held = total("kernels", "total_ns"), total("kernels", "held_ns")
    expect(0.2 < held / elapsed < 0.9, f"held {held} of {elapsed} ns")
    require_mode("gpu-metrics", "pm-sampling")
    raw, own = (
        next(
            row["mean"]
            for row in table("gpu-metrics", f"--filter=context-switch={on}")
            if row["name"] == "tensor-active"
        )
        for on in ("off", "on")
    )
    expect(own > 1.3 * raw, f"tensor pipe {raw} raw, {own} filtered")
    return f"held {held / elapsed:.0%}; tensor pipe {raw:.0f}% raw, {own:.0f}% filtered"


def beside_torch_profiler(order, kernels, *flags):
    seen = profile(*flags, *job("own_profiler", order))
    expect(seen == ["200", "200"], f"torch.profiler saw {seen}")
    expect(
        total("kernels") == kernels and not table("losses"), f"{total('kernels')} kernels; {table('losses')}"
    )
    expect(table("kernels")[0]["max_ns"] < 1e6, "its clock was not converted")
    expect(all(row["call"] for row in table("kernel-origins")), "calls were not traced after it stopped")


@check
def torch_profiler_after_cuda():
    beside_torch_profiler("after", 700)


@check
def torch_profiler_before_cuda():
    beside_torch_profiler("before", 600)


@check
def subscription_given_up():
    beside_torch_profiler("after", 700, "--cuda-graph-trace=node")


@check
def proton():
    expect(profile(*job("proton", needs="triton.profiler")) == ["True"], "Proton got no kernels")
    named = any("took CUPTI over" in row["reason"] for row in table("losses"))
    expect(total("kernels") == 300 or (named and total("kernels") >= 100), f"{total('kernels')} kernels")


@check
def nccl():
    profile(*job("all_reduce"))
    rows = [row for row in table("communication") if row["name"] == "AllReduce"]
    expect(rows and rows[0]["bytes"] == 12 << 20, rows)


@check
def capture_range():
    profile("--capture-range=cudaProfilerApi", *job("capture_range"))
    expect(total("kernels") == 200, f"{total('kernels')} kernels")
    expect(all(row["call"] for row in table("kernel-origins")), "calls were not traced after the pause")


@check
def stuck_kernel():
    profile(*job("stuck"))
    stuck = table("unfinished-kernels")
    expect(total("kernels") == 100 and len(stuck) == 1 and "spin" in stuck[0]["name"], stuck)


@check
def hang():
    """The job is killed, so only the flush that the snapshot asks for can name the kernel."""
    profile("--hang-timeout=2s", *job("hung"), status=137)
    stuck = table("unfinished-kernels")
    expect(len(stuck) == 1 and "spin" in stuck[0]["name"], stuck)


@check
def steady_delivery():
    profile(*job("saturated"), status=137)
    expect(total("kernels") > 290, f"{total('kernels')} of 390 kernels")
    return f"{total('kernels')} of 390 kernels survived a kill"


def keep(name):
    KEEP.mkdir(parents=True, exist_ok=True)
    for file in map(Path, ("run.cprof", "output.txt")):
        if file.exists():
            shutil.copy(file, KEEP / f"{name}{file.suffix}")


def attempt(name):
    for file in "run.cprof", "output.txt":
        Path(file).unlink(missing_ok=True)
    try:
        expect(time.monotonic() < DEADLINE, "the 8 minutes were up")
        return "ok", CHECKS[name]() or ""
    except Skipped as reason:
        return "skipped", reason
    except Exception as failure:
        with open("output.txt", "a") as log:
            traceback.print_exc(file=log)
        keep(name)
        return "FAILED", repr(failure)[:600]


def lend_cupti():
    """For the checks that run no Python, where the only CUPTI is in a wheel that cprof cannot see."""
    found = run(PYTHON, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))", status=None)
    os.environ.setdefault("CPROF_CUPTI_PATH", found.stdout.strip())
    print(f"gpu-check: cprof doctor finds no CUPTI, so CPROF_CUPTI_PATH={os.environ['CPROF_CUPTI_PATH']}")


def main(names):
    if set(names) - CHECKS.keys():
        sys.exit(f"gpu-check: the checks are {' '.join(CHECKS)}")
    tally = Counter()
    with tempfile.TemporaryDirectory(prefix="cprof-gpu-check-") as folder:
        os.chdir(folder)
        run(ROOT / "install.run", f"--prefix={folder}/prefix")
        decisions = json.loads(run(CPROF, "doctor", "--json", status=None).stdout)["decisions"]
        tracing = next(row for row in decisions if row["id"] == "cuda-trace")
        if tracing["mode"] == "off" and not python_can("import torch; assert torch.cuda.is_available()"):
            sys.exit(f"gpu-check: this needs a GPU that cprof can trace: {tracing['reason']}")
        if tracing["mode"] == "off":
            lend_cupti()
        for name in names or CHECKS:
            outcome, detail = attempt(name)
            tally[outcome] += 1
            print(f"{outcome:8}{name:28}{detail}".rstrip(), flush=True)
    if tally["FAILED"]:
        print(f"What failed is kept in {KEEP}.")
    print(f"{tally['ok']} passed, {tally['FAILED']} failed, {tally['skipped']} skipped")
    sys.exit(bool(tally["FAILED"]))


if __name__ == "__main__":
    main(sys.argv[1:])
