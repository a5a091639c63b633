"""A known number of operators on each kind of thread and process. Prints what torch.profiler saw."""

import threading

import torch
from torch.profiler import profile, record_function


class Rows(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return torch.ones(3).cos()


def load(context):
    for _ in torch.utils.data.DataLoader(Rows(), num_workers=1, multiprocessing_context=context):
        pass


def main():
    weights = torch.ones(8, 8, requires_grad=True)
    for _ in range(5):
        with record_function("my step"):
            torch.mm(weights, weights).tanh().sum().backward()
    thread = threading.Thread(target=lambda: [torch.ones(2).sin() for _ in range(7)])
    thread.start()
    thread.join()
    load("fork")
    load("spawn")

    scope = record_function("ends elsewhere")
    scope.__enter__()
    thread = threading.Thread(target=scope.__exit__, args=(None, None, None))
    thread.start()
    thread.join()

    with profile() as theirs:
        torch.ones(2).atan()
    torch.ones(2).atan()
    print(sum(event.name == "aten::atan" for event in theirs.events()))


if __name__ == "__main__":
    main()
