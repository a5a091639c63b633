"""Sets estimates apart from facts that must hold every time.

No seed governs where a kernel's ticks fall, and on a contended CPU they can miss a thread for 50 ms. So a
bound that is tight enough to show a bias is also crossed by chance now and then.
"""

import contextlib


class EstimateMissed(AssertionError):
    """The only failure for which pytest runs a test again: at most twice, and it says so (pyproject.toml)."""


@contextlib.contextmanager
def estimate():
    """Around, or as a decorator of, assertions on sampled figures."""
    try:
        yield
    except AssertionError as miss:
        raise EstimateMissed(str(miss)) from miss
