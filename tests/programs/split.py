"""A job whose time divides in a known way. It prints the seconds that it measured for each part, as JSON.

split.py cpu SECONDS     heavy() and light() share that much CPU time 3:1
split.py sleep SECONDS   rest() and spin() share that much wall time 1:1
"""

import sys
import time

ROUNDS = 2


def work(clock, duration):
    """Reading a CPU clock all the time would dodge a busy kernel's ticks (docs/cpu.md)."""
    start = clock()
    while (spent := clock() - start) < duration:
        until = time.monotonic() + duration - spent
        while time.monotonic() < until:
            for _ in range(20000):
                pass
    return spent


def heavy(duration):
    return work(time.thread_time, duration)


def light(duration):
    return work(time.thread_time, duration)


def spin(duration):
    return work(time.monotonic, duration)


def rest(duration):
    start = time.monotonic()
    time.sleep(duration)
    return time.monotonic() - start


def main(kind, seconds):
    shares = {"cpu": {heavy: 0.75, light: 0.25}, "sleep": {rest: 0.5, spin: 0.5}}[kind]
    measured = {part.__name__: 0 for part in shares}
    for _ in range(ROUNDS):
        for part, share in shares.items():
            measured[part.__name__] += part(float(seconds) * share / ROUNDS)
    print(str(measured).replace("'", '"'))  # importing json takes seconds in a busy gVisor


main(*sys.argv[1:])
