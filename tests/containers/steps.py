"""A short PyTorch job whose activity is known: five steps, each with one batch from a worker process, one
matrix product, 0.1 s of CPU time in spin() and 0.1 s asleep in nap()."""

import time

import torch


def spin():
    end = time.thread_time() + 0.1
    while (left := end - time.thread_time()) > 0:
        until = time.monotonic() + left
        while time.monotonic() < until:
            sum(range(2000))


def nap():
    time.sleep(0.1)


class Squares:
    def __len__(self):
        return 5

    def __getitem__(self, index):
        return torch.eye(8).triu()


if __name__ == "__main__":
    for batch in torch.utils.data.DataLoader(Squares(), num_workers=1):
        with torch.profiler.record_function("step"):
            product = torch.bmm(batch, batch)
            spin()
            nap()
    print(f"sum {product.sum():.0f}")
