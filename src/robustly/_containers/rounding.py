"""Integers and ticks that float64 rounds, and the way back from a result to the value it is."""

from collections.abc import Callable, Iterable
from typing import Protocol

import numpy as np

from .._jit.threads import lazy

EXACT = 2**53  # Up to here float64 holds every integer.
NAT = np.iinfo(np.int64).min
_FEW = 16  # Up to this many results are looked for by scanning, and more by sorting.


def _from(floats: np.ndarray, origin: int | np.ndarray) -> np.ndarray:
    """The part of the origin that cancels digits goes first, so that only one step rounds."""
    coarse, fine = origin // 2048 * 2048.0, origin % 2048 * 1.0
    return np.where(abs(floats) < abs(coarse) / 2, floats - fine - coarse, floats - coarse - fine)


def distances(values: np.ndarray, origin: int | np.ndarray) -> np.ndarray:
    """``values - origin`` as floats, rounded once, although it may not fit in 64 bits."""
    if values.dtype.kind == "f":
        return _from(values.astype(np.float64), origin)
    whole = values if values.dtype.itemsize == 8 else values.astype(np.int64)
    high, low = (whole >> 32).astype(np.int64), (whole & 2**32 - 1).astype(np.int64)
    return (high - origin // 2**32) * 2.0**32 + (low - origin % 2**32)


def _is_far(plane: np.ndarray) -> np.ndarray:
    return abs(plane) >= EXACT


def candidates(values: np.ndarray, origin: int, plane: np.ndarray) -> np.ndarray:
    """In order, distinct ``values`` that include all those that a far result could be."""
    wanted = plane[_is_far(plane)]
    if len(wanted) <= _FEW:
        values = values[np.isin(distances(values, origin), wanted)] if len(wanted) else values[:0]
    ordered = np.sort(values)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]]


def matched(
    ordered: np.ndarray, origin: int, plane: np.ndarray, ranks: np.ndarray | None = None
) -> np.ma.MaskedArray:
    """The value that each far result is, if any. Of several, ``ranks`` picks, or the outermost."""
    if not len(ordered):
        return np.ma.masked_all(plane.shape, ordered.dtype)
    floats, last = distances(ordered, origin), len(ordered) - 1
    at = np.searchsorted(floats, np.where(plane > 0, np.nextafter(plane, np.inf), plane))
    at = np.clip(at - (plane > 0), 0, last)
    if ranks is not None:
        picked = np.clip(np.rint(np.nan_to_num(ranks)), 0, last).astype(np.int64)
        at = np.where(floats[picked] == plane, picked, at)
    return np.ma.MaskedArray(ordered[at], (floats[at] != plane) | ~_is_far(plane))


class Originals(Protocol):
    def exact(self, results: np.ndarray, plane: np.ndarray) -> np.ndarray:
        """``results``, which were made from ``plane``, with the data's own values where it can."""


def _filled(found: np.ma.MaskedArray, results: np.ndarray) -> np.ndarray:
    return np.where(found.mask, results, found.data.astype(results.dtype))[()]


class Reread:
    """Values that come in pieces, which are read again only for a far result."""

    def __init__(self, pieces: Callable[[], Iterable[np.ndarray]], origin: int) -> None:
        self._pieces, self._origin = pieces, origin

    def exact(self, results: np.ndarray, plane: np.ndarray) -> np.ndarray:
        plane = np.asarray(plane)
        if not _is_far(plane).any():
            return results
        found = [candidates(piece, self._origin, plane) for piece in self._pieces()]
        ordered = np.unique(np.concatenate(found or [np.empty(0, np.int64)]))
        return _filled(matched(ordered, self._origin, plane), results)


class Held:
    """Values in memory. ``present`` is the same values, flat and without the missing ones."""

    def __init__(self, values: np.ndarray, present: np.ndarray, origin: int) -> None:
        self._values, self._present, self._origin = values, present, origin

    @lazy
    def _are_rounded(self) -> bool:
        """Not so for whole seconds in nanoseconds, whose low bits are all alike."""
        origin = self._present.dtype.type(self._origin)
        differing = int(np.bitwise_or.reduce(self._present ^ origin))
        reach = max(int(self._present.max()) - int(origin), int(origin) - int(self._present.min()))
        return reach > EXACT * (differing & -differing)

    @lazy
    def _ordered(self) -> np.ndarray:
        return candidates(self._present, self._origin, np.full(_FEW + 1, np.inf))

    def _candidates(self, plane: np.ndarray) -> np.ndarray:
        far = np.count_nonzero(_is_far(plane))
        if not (far and self._are_rounded):
            return self._present[:0]
        return self._ordered if far > _FEW else candidates(self._present, self._origin, plane)

    def is_ambiguous(self, plane: np.ndarray) -> bool:
        """Whether values that the results could be are rounded to one float."""
        return not np.diff(distances(self._candidates(plane), self._origin)).all()

    def ranks(self) -> np.ndarray:
        """Floats in the order of the values, which keep them all apart."""
        return np.where(self._values == NAT, np.nan, np.searchsorted(self._ordered, self._values))

    def exact(
        self, results: np.ndarray, plane: np.ndarray, ranks: np.ndarray | None = None
    ) -> np.ndarray:
        plane = np.asarray(plane)
        ordered = self._candidates(plane) if ranks is None else self._ordered
        if not len(ordered):
            return results
        return _filled(matched(ordered, self._origin, plane, ranks), results)

    def own_ranks(self, plane: np.ndarray) -> np.ndarray | None:
        """For results in the shape of the data, most of which are the value in their place."""
        fits = plane.shape == self._values.shape
        return self.ranks() if fits and self.is_ambiguous(plane) else None
