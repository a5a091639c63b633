"""Steps that each end in an all-reduce. The rank named by the argument takes longer over its batch."""

import os
import sys
import time

import torch
import torch.distributed as dist


def load_batch(is_slow):
    time.sleep(0.08 if is_slow else 0.02)


def work():
    time.sleep(0.04)


dist.init_process_group("gloo")
gradient = torch.ones(1000)
for _ in range(15):
    with torch.profiler.record_function("step"):
        load_batch(os.environ["RANK"] == sys.argv[1])
        work()
        dist.all_reduce(gradient)
dist.destroy_process_group()
