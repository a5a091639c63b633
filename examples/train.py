"""Trains a small convolutional network to tell the direction of noisy stripes.

    cprof profile python train.py

It needs only PyTorch, and uses the GPU when there is one. It has habits that are common in real
jobs: samples are made in Python, batches are copied from pageable memory, and every step waits for
the loss.
"""

from __future__ import annotations

import argparse
import math

import torch
from torch import nn
from torch.profiler import record_function
from torch.utils.data import DataLoader

SIZE = 32
DIRECTIONS = 8


class Stripes:
    """Images of stripes under noise, labelled with their direction."""

    def __init__(self, count: int) -> None:
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        label = index % DIRECTIONS
        angle = math.pi * label / DIRECTIONS
        across, down = math.cos(angle), math.sin(angle)
        pixels = [[math.sin(x * across + y * down + index) for x in range(SIZE)] for y in range(SIZE)]
        return torch.tensor([pixels]) + torch.randn(1, SIZE, SIZE), label


def make_network() -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in ((1, 16), (16, 32), (32, 64)):
        layers += [nn.Conv2d(inputs, outputs, 3, stride=2, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, DIRECTIONS))


def train(steps: int, batch: int, workers: int, device: str) -> None:
    network = make_network().to(device)
    optimizer = torch.optim.SGD(network.parameters(), lr=0.05, momentum=0.9)
    loader = DataLoader(Stripes(steps * batch), batch_size=batch, num_workers=workers)
    for step, (images, labels) in enumerate(loader, 1):
        with record_function("step"):
            with record_function("copy"):
                images, labels = images.to(device), labels.to(device)
            with record_function("forward"):
                loss = nn.functional.cross_entropy(network(images), labels)
            with record_function("backward"):
                optimizer.zero_grad()
                loss.backward()
            with record_function("optimizer"):
                optimizer.step()
            value = loss.item()
        if step in (1, steps) or step % 20 == 0:
            print(f"step {step:3}  loss {value:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a small network, to have something to profile.")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    print(f"training on {device} with PyTorch {torch.__version__}")
    torch.manual_seed(0)
    train(arguments.steps, arguments.batch, arguments.workers, device)


if __name__ == "__main__":
    main()
