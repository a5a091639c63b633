"""Median step time of four PyTorch workloads, bare or under a peer: steps.py [PEER]."""

import contextlib
import os
import resource
import statistics
import sys
import time

import torch
from torch import nn

peer = sys.argv[1] if len(sys.argv) > 1 else "none"
torch.manual_seed(0)


def tiny():
    x = torch.ones(256, device="cuda")

    def step():
        for _ in range(2000):
            x.add_(1)

    return step


def transformer(width, layers, batch, length):
    layer = nn.TransformerEncoderLayer(width, 8, 4 * width, batch_first=True)
    net = nn.TransformerEncoder(layer, layers, enable_nested_tensor=False).cuda()
    opt = torch.optim.AdamW(net.parameters())
    x = torch.randn(batch, length, width, device="cuda")

    def step():
        with torch.autocast("cuda", torch.bfloat16):
            loss = net(x).float().square().mean()
        opt.zero_grad()
        loss.backward()
        opt.step()

    return step


def graph():
    x = torch.ones(256, device="cuda")
    g = torch.cuda.CUDAGraph()
    with torch.cuda.graph(g):
        for _ in range(500):
            x.add_(1)
    return lambda: [g.replay() for _ in range(10)]


@contextlib.contextmanager
def under(name):
    from torch.profiler import ProfilerActivity as A
    from torch.profiler import profile

    if name.startswith("torch"):
        kinds = [A.CUDA] if name == "torch-cuda" else [A.CPU, A.CUDA]
        with profile(activities=kinds, with_stack=name == "torch-stack") as p:
            yield
            t = time.perf_counter()
        p.export_chrome_trace("trace.json")
        print(f"[finish {time.perf_counter() - t:.2f}s {os.path.getsize('trace.json') >> 20}MiB]", end=" ")
    elif name == "proton":
        import triton.profiler as proton

        proton.start("proton")
        yield
        proton.finalize()
    elif name == "nvtx":
        with torch.autograd.profiler.emit_nvtx():
            yield
    else:
        yield


work = {
    "tiny": tiny(),
    "small": transformer(256, 6, 8, 64),
    "large": transformer(1024, 12, 32, 512),
    "graph": graph(),
}
for step in work.values():
    for _ in range(5):
        step()
torch.cuda.synchronize()
out = {}
with under(peer):
    for name, step in work.items():
        times = []
        for _ in range(30):
            t = time.perf_counter()
            step()
            torch.cuda.synchronize()
            times.append(time.perf_counter() - t)
        out[name] = statistics.median(times) * 1e3
print(
    *(f"{k}={v:.2f}ms" for k, v in out.items()), f"rss={resource.getrusage(0).ru_maxrss >> 10}MiB", flush=True
)
