"""Runs a program on a pseudo-terminal of its own."""

import fcntl
import os
import select
import subprocess
import termios


class Terminal:
    def __init__(self, *command, **options):
        self.master, slave = os.openpty()
        termios.tcsetwinsize(slave, (50, 200))
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            **options,
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def read(self, until=None):
        """What appears from now until that text has, or else until the terminal closes."""
        shown = b""
        while until is None or until.encode() not in shown:
            assert select.select([self.master], [], [], 60)[0], f"nothing more after {shown!r}"
            try:
                shown += os.read(self.master, 1 << 16)
            except OSError:
                assert until is None, f"the terminal closed after {shown!r}"
                break
        return shown.decode(errors="replace")
