"""Measurements and changes, as people read them."""

import math
from collections.abc import Collection

SECONDS, BYTES = "seconds", "bytes"
_STEPS = {
    SECONDS: {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0},
    BYTES: {"B": 1.0, "KiB": 2.0**10, "MiB": 2.0**20, "GiB": 2.0**30},
    "B/s": {"B/s": 1.0, "KiB/s": 2.0**10, "MiB/s": 2.0**20, "GiB/s": 2.0**30},
}


def fitting_unit(value: float, unit: str | None) -> tuple[str, float]:
    """The symbol in which ``value`` reads best, and how much one of it is."""
    steps = list(_STEPS.get(unit or "", {unit or "": 1.0}).items())
    return next((step for step in reversed(steps) if abs(value) >= step[1]), steps[0])


def amount(value: float, unit: str | None) -> str:
    symbol, size = fitting_unit(value, unit)
    return f"{value / size:.4g} {symbol}".rstrip()


def change(ratio: float) -> str:
    percent = 100 * (ratio - 1)
    if math.isinf(percent):
        return "+inf"
    return f"{percent:+.1f}%" if abs(percent) < 1e5 else f"{percent:+.3g}%"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun if count == 1 else noun + 's'}"


def listed(names: Collection[object], most: int = 20, between: str = ", ") -> str:
    shown = between.join(map(str, list(names)[:most]))
    return shown + f" and {len(names) - most} more" * (len(names) > most)
