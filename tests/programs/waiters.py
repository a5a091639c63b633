"""Python threads that wait in known places, each for about the seconds given: waiters.py SCENARIO SECONDS.

Prints the seconds that each function took, as JSON.
"""

import json
import os
import queue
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


timed({"asleep": asleep, "contend": contend, "flicker": flicker}[sys.argv[1]], float(sys.argv[2]))
print(json.dumps(measured))
