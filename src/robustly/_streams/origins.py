"""Integers past 2**53 in a stream, which are held as floats counted from one of their own."""

import numpy as np

from .._adapters.rounding import EXACT, distances
from .._engine import checks


def restored_origin(stored: object) -> int:
    return checks.integer("origin", stored, -(2**63), 2**64)


def suits(origin: int, low: float, high: float) -> bool:
    """Whether values this far from ``origin`` are nearer to it than to 0, so that they gain."""
    return not max(-low, high) > abs(origin) / 2


def counted(values: np.ndarray) -> tuple[np.ndarray, int]:
    """Flat values from their own origin, if they are integers that need one and share it."""
    if values.dtype.char not in "lLqQ":
        return values, 0
    present = np.ma.compressed(values)
    origin = int(present[-1]) if present.size else 0
    if abs(origin) <= EXACT or not suits(
        origin, int(present.min()) - origin, int(present.max()) - origin
    ):
        return values, 0
    floats = distances(np.asarray(values), origin)
    return np.ma.MaskedArray(floats, np.ma.getmask(values)), origin


def moved(values: np.ndarray, origin: int, new_origin: int) -> np.ndarray:
    """Floats that were counted from one origin, counted from another."""
    return distances(values, new_origin - origin) if origin != new_origin else values
