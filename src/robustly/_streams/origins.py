"""Integers past 2**53 in a stream, which are held as floats counted from one of their own."""

import numpy as np

from .._containers.box import Box
from .._containers.rounding import EXACT, distances
from .._core import checks
from .._core.data.arrays import Array, Data, Table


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


def anchors_at(centers: np.ndarray) -> np.ndarray:
    """The centres around which float64 rounds integers, and 0 for the others."""
    return np.where((abs(centers) >= EXACT) & (abs(centers) <= 2.0**64), centers, 0.0)


def remainders(anchors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """What is rounded off ``anchors + offsets``, where that is among the large integers."""
    with np.errstate(all="ignore"):
        sums = anchors + offsets
        return np.where(anchors_at(sums), anchors - sums + offsets, 0.0)


def rounded(origin: int, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``origin + offsets`` as floats, and their `remainders`."""
    anchor = float(origin)
    offsets = offsets + (origin - int(anchor))
    return anchor + offsets, remainders(np.array(anchor), offsets)


def exact_parts(box: Box, axes: tuple[int, ...]) -> list[Data]:
    """A frame's columns apart, if together they would round its integers."""
    parts = box.parts(axes) if box.divides(axes) else None
    return [part.data for part, _ in parts.values()] if parts else [box.data]


def _held(data: Data) -> Data:
    return data.in_memory() if isinstance(data, Table) else data


def values_of(data: Data) -> np.ndarray | None:
    return data.values if isinstance(data, Array) else getattr(data, "array", None)


def from_anchors(box: Box, axes: tuple[int, ...], anchors: np.ndarray) -> Data | None:
    """Each slice as distances from its anchor; None if no integers would gain by it."""
    if not anchors.any():
        return None
    arrays = [a for a in map(values_of, map(_held, exact_parts(box, axes))) if a is not None]
    if not any(values.dtype.char in "lLqQ" for values in arrays):
        return None
    if len(arrays) == 1:
        return _held(box.data).with_values(distances(arrays[0], np.expand_dims(anchors, axes)))
    return _held(box.data).with_values(np.concatenate(list(map(distances, arrays, anchors)), 1))
