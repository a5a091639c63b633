"""Spins and sleeps under every kind of Python frame, and prints the stacks as the interpreter sees them."""

import json
import os
import sys
import threading
import time

MOMENT = 0.2
seen = {}


def note(key):
    frame, stack = sys._getframe(1), []
    while frame:
        code = frame.f_code
        stack.insert(0, [getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno])
        frame = frame.f_back
    stack[-1][2] += 1
    seen[key] = stack


def spin(key):
    note(key)
    sum(range(int(MOMENT * 6e7)))


def rest(key):
    note(key)
    time.sleep(MOMENT)


# A line far from the one before it, and names in each width of string.
GENERATED = "def größe(then): return 函数(then)\ndef 函数(then):\n  x = 1" + "\n" * 700 + "  return then()"
generated = {}
exec(compile(GENERATED, "🐍.py", "exec"), generated)


def generator(leaf, key):
    for _ in range(1):
        yield generated["größe"](lambda: leaf(key))


async def coroutine(leaf, key):
    return list(generator(leaf, key))


class Model:
    def __init__(self, leaf, key):
        try:
            raise ValueError
        except ValueError:
            sorted([0], key=lambda _: self.forward(leaf, key))

    def forward(self, leaf, key):
        try:
            coroutine(leaf, key).send(None)
        except StopIteration:
            return 0


def make(leaf, key):
    return Model(leaf, key)


def in_thread():
    make(spin, "thread spin")
    make(rest, "thread rest")


for _ in range(100):  # until the interpreter has specialised these calls
    make(lambda key: None, "")
make(spin, "spin")
make(rest, "rest")
thread = threading.Thread(target=in_thread)
thread.start()
thread.join()
if os.fork() == 0:
    make(rest, "child rest")
    print(json.dumps(seen), flush=True)
    os._exit(0)
os.wait()
