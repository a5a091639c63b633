"""Python threads that wait in known places, each for about the seconds given: waiters.py SCENARIO SECONDS.

Prints the seconds that each function took, as JSON.
"""

import json
import os
import queue
import signal
import sys
import threading
import time

measured = {}


def timed(function, *arguments):
    start = time.monotonic()
    function(*arguments)
    measured[function.__name__] = time.monotonic() - start


def together(*calls):
    threads = [threading.Thread(target=timed, args=call) for call in calls]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def in_queue(items):
    items.get()


def in_lock(lock):
    lock.acquire()


def in_read(fd):
    os.read(fd, 1)


def asleep(seconds):
    items, lock, (reader, writer) = queue.Queue(), threading.Lock(), os.pipe()
    lock.acquire()

    def release():
        time.sleep(seconds)
        items.put(None)
        lock.release()
        os.write(writer, b"x")

    together((in_queue, items), (in_lock, lock), (in_read, reader), (release,))


def work_until(deadline):
    while time.monotonic() < deadline:
        for _ in range(2000):
            pass


def contend(seconds):
    def one(deadline):
        work_until(deadline)

    def other(deadline):
        work_until(deadline)

    deadline = time.monotonic() + seconds
    together((one, deadline), (other, deadline))


def nap():
    time.sleep(0.002)


def flicker(seconds):
    """Sleeps far shorter than the time between two looks."""
    measured["nap"] = 0
    for _ in range(int(seconds / 0.004)):
        start = time.monotonic()
        nap()
        measured["nap"] += time.monotonic() - start
        work_until(time.monotonic() + 0.002)


def burst():
    """Where the CPU clock moves in steps, this ends just as a tick is due."""
    end = time.thread_time() + 0.03
    while time.thread_time() < end:
        sum(range(2000))


def in_sleep(seconds):
    time.sleep(seconds)


def in_timed_lock(lock, seconds):
    lock.acquire(timeout=seconds)


def after_work(seconds):
    """Three kinds of wait, each entered straight from work. Measures their CPU time."""
    lock, (reader, writer) = threading.Lock(), os.pipe()
    lock.acquire()
    signal.signal(signal.SIGALRM, lambda *_: os.write(writer, b"x"))
    waits = (in_sleep, 0.02), (in_timed_lock, lock, 0.02), (in_read, reader)
    for _ in range(int(seconds / 0.15)):
        for wait, *arguments in waits:
            burst()
            if wait is in_read:
                signal.setitimer(signal.ITIMER_REAL, 0.02)
            start = time.thread_time()
            wait(*arguments)
            measured[wait.__name__] = measured.get(wait.__name__, 0) + time.thread_time() - start


timed(
    {each.__name__: each for each in (asleep, contend, flicker, after_work)}[sys.argv[1]], float(sys.argv[2])
)
print(json.dumps(measured))
