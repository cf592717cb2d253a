"""The latest points of many keys, in one array. Each key has a stretch with some room to grow."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from ..._jit.entry import Entry
from ..._jit.instructions.memory import cell, row_of, span
from ..._jit.instructions.simd import store
from ..._jit.types import Ints, IntTable

START, HELD, ROOM = range(3)  # The rows of `Histories.stretches`.


@Entry
def copy_runs(source: IntTable, starts: Ints, counts: Ints, target: IntTable, places: Ints) -> None:
    for field in range(len(source)):
        for run in range(len(starts)):
            given = span(row_of(source, field), starts[run], counts[run])
            wanted = span(row_of(target, field), places[run], counts[run])
            for i in range(len(given)):
                store(wanted, i, cell(given, i))


def starts_of(counts: np.ndarray) -> np.ndarray:
    return counts.cumsum() - counts


class Runs(NamedTuple):
    """Points, with a row for the bits of their values and maybe one for those of their times."""

    points: np.ndarray
    starts: np.ndarray
    counts: np.ndarray

    def copy_to(self, target: np.ndarray, places: np.ndarray) -> None:
        copy_runs.call(self.points, self.starts, self.counts, target, places)


class Histories(NamedTuple):
    slots: dict[Hashable, int]  # Each key's column of ``stretches``. Column 0 is always empty.
    stretches: np.ndarray
    points: np.ndarray
    next_slot: int
    end: int  # Of the room that has been given out.

    def slots_of(self, keys: Iterable[Hashable]) -> np.ndarray:
        return np.array([self.slots.get(key, 0) for key in keys], np.int64)

    def runs(self, slots: np.ndarray) -> Runs:
        return Runs(self.points, self.stretches[START, slots], self.stretches[HELD, slots])

    def repacked(self, more_keys: int = 0, more_points: int = 0) -> "Histories":
        held = self.runs(self.slots_of(self.slots))
        return packed(list(self.slots), held, more_keys, more_points)

    def trimmed(self) -> "Histories":
        """Repacked if most of its room is unused."""
        slots = np.fromiter(self.slots.values(), np.int64, len(self.slots))
        return self.repacked() if 4 * self.stretches[HELD, slots].sum() < self.end else self

    def placing(self, keys: list[Hashable], slots: np.ndarray, kept: Runs, most: int) -> "Change":
        """``kept`` are these keys' new histories. None will ever hold over ``most`` points."""
        counts, is_new = kept.counts, slots == 0
        moves = (counts > self.stretches[ROOM, slots]) | is_new
        rooms = np.minimum(counts[moves] + counts[moves] // 4, most)
        end, next_slot = self.end + int(rooms.sum()), self.next_slot + int(is_new.sum())
        if end > self.points.shape[1] or next_slot > self.stretches.shape[1]:
            larger = self.repacked(len(keys), int(np.minimum(counts + counts // 4, most).sum()))
            return larger.placing(keys, larger.slots_of(keys), kept, most)
        stretches = self.stretches[:, slots].copy()
        stretches[HELD] = counts
        stretches[START, moves], stretches[ROOM, moves] = self.end + starts_of(rooms), rooms
        slots[is_new] = np.arange(self.next_slot, next_slot)
        added = {keys[i]: int(slots[i]) for i in np.flatnonzero(is_new)}
        return Change(self._replace(next_slot=next_slot, end=end), added, slots, stretches, kept)


class Change(NamedTuple):
    """An update that is ready. To apply it again changes nothing more."""

    histories: Histories
    added: dict[Hashable, int]
    slots: np.ndarray
    stretches: np.ndarray
    kept: Runs

    def apply(self) -> Histories:
        self.kept.copy_to(self.histories.points, self.stretches[START])
        self.histories.stretches[:, self.slots] = self.stretches
        self.histories.slots.update(self.added)
        return self.histories


def packed(keys: list[Hashable], held: Runs, more_keys: int = 0, more_points: int = 0) -> Histories:
    """With room for this much more, and for a half of what is held."""
    count, end = len(keys), int(held.counts.sum())
    stretches = np.zeros((3, 1 + count + count // 2 + more_keys), np.int64)
    stretches[:, 1 : 1 + count] = starts_of(held.counts), held.counts, held.counts
    points = np.empty((len(held.points), end + end // 2 + more_points), np.int64)
    held.copy_to(points, stretches[START, 1 : 1 + count])
    return Histories(
        dict(zip(keys, range(1, count + 1), strict=True)), stretches, points, count + 1, end
    )


def no_histories(fields: int) -> Histories:
    nothing = np.empty(0, np.int64)
    return packed([], Runs(np.empty((fields, 0), np.int64), nothing, nothing))
