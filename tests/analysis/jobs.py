"""Real PyTorch loops with one fault, or with it cured: jobs.py NAME fault|cured"""

import sys
import time

import torch


class Samples:
    def __init__(self, delay):
        self.delay = delay

    def __len__(self):
        return 12

    def __getitem__(self, index):
        time.sleep(self.delay)
        return torch.ones(8)


def loader(fault):
    model = torch.nn.Linear(8, 8)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for batch in torch.utils.data.DataLoader(Samples(0.2 if fault else 0), num_workers=int(fault)):
        model(batch).sum().backward()
        time.sleep(0.05)
        optimizer.step()


def threads(fault):
    torch.set_num_threads(4 if fault else 1)
    values = torch.rand(1 << 20)
    end = time.monotonic() + 1.5
    while time.monotonic() < end:
        with torch.autograd.profiler.record_function("step"):
            for _ in range(10):
                values.lgamma()


def compiler(fault):
    double = torch.compile(lambda x: (x + 1).sin() * 2, backend="aot_eager", dynamic=False)
    for step in range(7):
        with torch.autograd.profiler.record_function("step"):
            double(torch.ones(2 + step * fault))
            time.sleep(0.02)


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2] == "fault")
