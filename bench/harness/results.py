"""Prints one line for each result: its median, the range of its rounds, and whether it met its target."""

from __future__ import annotations

import statistics
from typing import Sequence


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}" if abs(value) >= 1 else f"{value:.3f}"


def figure(
    label: str,
    values: float | Sequence[float],
    unit: str,
    at_most: float | None = None,
    at_least: float | None = None,
) -> float:
    """Prints a measured quantity, and returns its median. A missed target is a result, not a failure."""
    rounds = [values] if isinstance(values, (int, float)) else values
    median = statistics.median(rounds)
    unit = unit if unit in ("x", "%") else f" {unit}"
    line = f"  {label:<52} {_number(median) + unit:>14}"
    if len(rounds) > 1:
        line += f"  ({_number(min(rounds))} to {_number(max(rounds))}, n={len(rounds)})"
    if at_most is not None:
        line += f"  target at most {at_most:,.10g}{unit}: {'met' if median <= at_most else 'MISSED'}"
    if at_least is not None:
        line += f"  target at least {at_least:,.10g}{unit}: {'met' if median >= at_least else 'MISSED'}"
    print(line, flush=True)
    return median


def ratio(
    label: str,
    ours: Sequence[float],
    peer: Sequence[float],
    at_most: float | None = None,
    at_least: float | None = None,
) -> float:
    """Prints ours / peer, paired round by round."""
    return figure(label, [a / b for a, b in zip(ours, peer)], "x", at_most, at_least)


def unmeasured(label: str, reason: str) -> None:
    print(f"  {label:<52} unmeasured: {reason}", flush=True)
