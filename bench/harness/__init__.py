"""What the programs in bench/ share: the installed product, interleaved runs, and results against targets."""

from harness.product import BUILD, ROOT, conda_python, installed, scratch
from harness.results import figure, heading, ratio, unmeasured
from harness.timing import Run, interleave, run

__all__ = [
    "BUILD",
    "ROOT",
    "Run",
    "conda_python",
    "figure",
    "heading",
    "installed",
    "interleave",
    "ratio",
    "run",
    "scratch",
    "unmeasured",
]
