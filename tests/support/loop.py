"""A simulated training loop, as a synthetic report. It is healthy unless a keyword plants a fault."""

from support.synthetic import BLOCKED, MS, SCOPE, US, Synthetic

TORCH = "/venv/lib/python3.12/site-packages/torch"
MAIN = "/job/train.py:90:<module>"
LOADER = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"
LINES = {"loader": 31, "copy": 33, "forward": 35, "reduce": 37, "item": 39, "cache": 41}
STARTUP = 500 * MS


def at(part, *inner):
    return [MAIN, f"/job/train.py:{LINES[part]}:train", *inner]


class Training(Synthetic):
    """One thread launches into one stream, and runs ahead of the GPU until it waits for it."""

    def __init__(self, steps=20, gpu=True, marked=True, **knobs):
        super().__init__(host={"name": "synthetic", "cpus": 4})
        self.lines.clear()
        self.gpu = gpu
        self.now = self.gpu_free = STARTUP
        self.sample([MAIN], 0, STARTUP)
        self.ends = []
        for step in range(steps):
            values = {name: value(step) if callable(value) else value for name, value in knobs.items()}
            self.step(marked, **values)
            self.ends.append(self.now)
        self.duration = max(self.now, self.gpu_free) + 10 * MS
        self.ids.update(processes=0, threads=0)
        self.process("python train.py", flags=3)

    def spend(self, duration, frames, op=None, state=0, **columns):
        if op:
            self.op(op, self.now, duration, **columns)
        self.sample(frames, self.now, duration, state)
        self.now += duration

    def enqueue(self, duration):
        start = max(self.now + 10 * US, self.gpu_free)
        self.gpu_free = start + duration
        return start

    def step(
        self,
        marked,
        loader=100 * US,
        kernels=10,
        kernel=1 * MS,
        launch=800 * US,
        pinned=True,
        sync=False,
        compiling=0,
        churn=0,
        reduce=0,
        overlapped=False,
    ):
        self.spend(
            loader, at("loader", f"{TORCH}/utils/data/dataloader.py:7:__next__"), LOADER, BLOCKED, kind=SCOPE
        )
        began = self.now
        if self.gpu:
            lasts = 5 * US if pinned else 600 * US
            self.upload(self.now, self.enqueue(200 * US), 200 * US, 4 << 20, pinned, lasts)
            self.spend(lasts + 5 * US, at("copy"), "aten::to")
        if compiling:
            self.spend(compiling, at("forward", f"{TORCH}/_dynamo/convert_frame.py:9:_compile"))
        if reduce and overlapped:
            self.reduce(reduce, overlapped)
        for _ in range(kernels):
            if self.gpu:
                self.launch("gemm", self.now, self.enqueue(kernel), kernel)
            self.spend(launch, at("forward", f"{TORCH}/nn/linear.py:5:forward"), "aten::mm")
        if reduce and not overlapped:
            self.reduce(reduce, overlapped)
        for name in ("cudaFree", "cudaMalloc") if churn else ():
            self.call(name, self.now, churn)
            self.spend(churn, at("cache"))
        self.op("Optimizer.step#SGD.step", self.now, 20 * US, kind=SCOPE)
        self.now += 20 * US
        if sync:
            lasts = max(self.gpu_free - self.now, 0) + 10 * US
            self.call("cudaStreamSynchronize", self.now, lasts)
            self.spend(lasts, at("item"), "aten::item")
        if marked:
            self.range("step", began, self.now - began)

    def reduce(self, duration, overlapped):
        if self.gpu:
            start = max(self.now, self.gpu_free) if overlapped else self.enqueue(duration)
            self.launch("ncclDevKernel_AllReduce_Sum_f32_RING_LL", self.now, start, duration, stream=20)
            self.now += 10 * US if overlapped else duration
        elif overlapped:
            self.op("gloo:all_reduce", self.now, duration)
        else:
            self.spend(duration, at("reduce"), "gloo:all_reduce", BLOCKED)
