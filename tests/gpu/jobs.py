"""jobs.py NAME [ARGUMENT]: the PyTorch programs that check.py profiles. Each needs a real GPU."""

import ctypes
import os
import signal
import sys
import threading
import time

import torch

SECOND = 1_500_000_000  # cycles, roughly


def add(times):
    x = torch.empty(1024, device="cuda")
    for _ in range(times):
        x.add_(1)
    torch.cuda.synchronize()


def products(seconds="2"):
    x = torch.randn(8192, 8192, device="cuda", dtype=torch.float16)
    x @ x
    torch.cuda.synchronize()
    with torch.cuda.nvtx.range("products"):
        end = time.monotonic() + float(seconds)
        while time.monotonic() < end:
            for _ in range(20):
                x @ x
            torch.cuda.synchronize()


def rival():
    """Streams through memory until it is killed."""
    x = torch.empty(1 << 28, device="cuda")
    print("ready", flush=True)
    while True:
        for _ in range(100):
            x.fill_(1)
        torch.cuda.synchronize()


def own_profiler(order):
    if order == "after":
        add(100)
    for _ in range(2):
        with torch.profiler.profile() as profile:
            add(200)
        on_gpu = [event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
        print(sum("elementwise" in event.name for event in on_gpu))
        add(100)


def proton():
    import triton.profiler

    add(100)
    time.sleep(0.5)
    triton.profiler.start("proton")
    add(200)
    triton.profiler.finalize()
    with open("proton.hatchet") as result:
        print("elementwise" in result.read())


def captured():
    x = torch.randn(512, 512, device="cuda")
    x.sin().cos()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x.sin().cos()
    for _ in range(7):
        graph.replay()
    torch.cuda.synchronize()


def large_graph():
    x = torch.empty(1024, device="cuda").sin_()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(5000):
            x.sin_()
        time.sleep(0.5)
    for _ in range(3):
        graph.replay()
    torch.cuda.synchronize()


def threads():
    workers = [threading.Thread(target=add, args=(50_000,)) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def forks():
    """Each epoch forks its workers while CUPTI is being flushed."""
    for _ in range(10):
        add(100)
        for batch in torch.utils.data.DataLoader(range(8), 2, num_workers=2, pin_memory=True):
            batch.cuda(non_blocking=True)


def all_reduce():
    torch.distributed.init_process_group("nccl", f"file://{os.getcwd()}/store", rank=0, world_size=1)
    x = torch.zeros(1 << 20, device="cuda")
    for _ in range(3):
        torch.distributed.all_reduce(x)
    torch.cuda.synchronize()
    torch.distributed.destroy_process_group()


def capture_range():
    add(50)
    torch.cuda.profiler.start()
    add(200)
    torch.cuda.profiler.stop()
    add(50)


def stuck():
    add(100)
    torch.cuda._sleep(20 * SECOND)
    ctypes.CDLL(None)._exit(0)


def hung():
    add(100)
    torch.cuda._sleep(20 * SECOND)
    time.sleep(5)
    os.kill(os.getpid(), signal.SIGKILL)


def saturated():
    """Keeps about ten kernels of 10 ms queued, and is killed after 400."""
    events = []
    for _ in range(400):
        torch.cuda._sleep(SECOND // 100)
        events.append(torch.cuda.Event())
        events[-1].record()
        if len(events) > 10:
            events.pop(0).synchronize()
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
