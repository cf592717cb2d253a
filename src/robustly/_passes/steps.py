"""The passes that large data is read in. Each summarises a lane or chunk, and merges those."""

import itertools
import random
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.data.layout import Layout
from .._core.drivers.binding import NO_FLOATS, NO_INTS
from .._jit.entry import Entry
from .._jit.instructions.records import flattened
from .._kernels.moments import FIELDS, Moments, merge
from . import scans, screening

_SHARD_LENGTH = 8 * scans.BLOCK
_MOST_SHARDS = 4096
_DRAWN_PER_SHARD = 1024
_LARGEST_POOL = 1 << 21
_MOST_TRIES = 4  # The second has exactly the room that the first lacked.

# Samples steer the search but never change its answer. Unpredictable ones leave no bad input.
_entropy = random.Random()


def new_seed() -> int:
    return _entropy.getrandbits(62)


def changed_while_read() -> ValueError:
    return ValueError("x changed while it was being read; pass a copy, or hold off its writer")


class Lane(NamedTuple):
    layout: Layout
    number: int = 0

    def shards(self) -> tuple[int, int]:
        """Their number and their length."""
        length = _SHARD_LENGTH * (1 + self.layout.length // (_SHARD_LENGTH * _MOST_SHARDS))
        return -(-self.layout.length // length), length

    def scan(
        self,
        visitor: Entry,
        params: tuple[object, ...],
        width: int,
        kept: np.ndarray = NO_FLOATS,
        cursors: np.ndarray = NO_INTS,
    ) -> np.ndarray:
        length, (shards, shard_length) = self.layout.length, self.shards()
        table = np.zeros((max(shards, 1), width + -width % 8))  # A row has its own cache lines.
        cost = length * (2 + len(cursors)) // 4
        reading = self.layout.table, self.number, shard_length
        numbers = np.fromiter(flattened(params), np.float64)
        screen = screening.screen_for(self.layout) if visitor is scans.tally else 0
        task = screening.screen_and_tally if screen else scans.scan
        address = screen or visitor.address
        task.run(shards, 0, cost, address, *reading, numbers, table, kept, cursors)
        return table


class Pass(NamedTuple):
    summarise: Callable[[Lane], Any]
    merge: Callable[[Any, Any], Any]


class Pool(NamedTuple):
    """A random sample, which holds each value with probability ``rate``."""

    values: np.ndarray
    rate: float
    population: int  # Missing values included.


def sampling_rate(population: int) -> float:
    population = max(population, 1)
    return min(0.6 * population ** (-1 / 3), _LARGEST_POOL / population)


def _thinned(values: np.ndarray, rate: float) -> np.ndarray:
    if rate >= 1:
        return values
    return values[np.random.default_rng(_entropy.getrandbits(64)).random(len(values)) < rate]


def _draw_into(drawn: np.ndarray, table: object, lane: int, seed: int) -> bool:
    """Gives whether any is missing."""
    shards, cost = -(-len(drawn) // _DRAWN_PER_SHARD), 10 * len(drawn)
    return bool(scans.draw.run(shards, 0, cost, table, lane, seed, _DRAWN_PER_SHARD, drawn))


def _draw(lane: Lane) -> Pool:
    length = lane.layout.length
    rate = sampling_rate(length)
    drawn = np.empty(int(rate * length + _entropy.random()))
    if _draw_into(drawn, lane.layout.table, lane.number, new_seed()):
        drawn = drawn[drawn == drawn]
    return Pool(drawn, rate, length)


def draw_few(lane: Lane, count: int) -> np.ndarray:
    drawn = np.empty(count)
    _draw_into(drawn, lane.layout.table, lane.number, new_seed())
    return drawn


def draw_pairs(lane: Lane) -> np.ndarray:
    """A row of random values, and a row of their weights."""
    layout, seed = lane.layout, new_seed()
    pairs = np.empty((2, int(sampling_rate(layout.length) * layout.length)))
    for drawn, table in zip(pairs, (layout.table, layout.weights), strict=True):
        _draw_into(drawn, table, lane.number, seed)
    return pairs


def _merge_pools(a: Pool, b: Pool) -> Pool:
    rate = sampling_rate(a.population + b.population)
    values = np.concatenate([_thinned(pool.values, rate / pool.rate) for pool in (a, b)])
    return Pool(values, rate, a.population + b.population)


class Bracket(NamedTuple):
    low: float
    high: float
    share: float  # At least the share of the data that is expected inside.


class Tally(NamedTuple):
    counts: list[int]  # As the row of `scans.tally`.
    kept: list[np.ndarray]  # For each bracket, the values strictly inside, or a sample of them.

    def censuses(self) -> list[Any]:
        starts = range(scans.PRESENCE, len(self.counts), scans.CENSUS)
        return [scans.Census(*self.counts[start : start + scans.CENSUS]) for start in starts]


def _tally(center: float, brackets: list[Bracket], rate: float, lane: Lane) -> Tally:
    params = (scans.Center(center), *[scans.Bounds(low, high) for low, high, _ in brackets])
    width = scans.PRESENCE + scans.CENSUS * len(brackets)
    rooms = [int(min(bracket.share, 1) * lane.layout.length) for bracket in brackets]
    for _ in range(_MOST_TRIES):
        edges = [0, *itertools.accumulate(rooms)]
        kept, cursors = np.empty(edges[-1]), np.array(list(itertools.pairwise(edges))).ravel()
        table = lane.scan(scans.tally, params, width, kept, cursors)
        counts = list(map(int, np.add.reduce(table).tolist()[:width]))
        found = [census.inside for census in Tally(counts, []).censuses()]
        if all(count <= room for count, room in zip(found, rooms, strict=True)):
            break
        rooms = found
    else:
        raise changed_while_read()
    pieces = zip(edges[:-1], found, strict=True)
    return Tally(counts, [_thinned(kept[at : at + count], rate) for at, count in pieces])


def _merge_tallies(a: Tally, b: Tally) -> Tally:
    counts = [sum(pair) for pair in zip(a.counts, b.counts, strict=True)]
    return Tally(counts, [np.concatenate(pair) for pair in zip(a.kept, b.kept, strict=True)])


def tally(center: float, brackets: list[Bracket], rate: float) -> Pass:
    return Pass(partial(_tally, center, brackets, rate), _merge_tallies)


class _Summed(NamedTuple):
    moments: Moments
    nans: int


def _moments(lane: Lane) -> _Summed:
    table = lane.scan(scans.add_moments, (), FIELDS + 1)
    *fields, nans = scans.merge_shards.call(table)
    return _Summed(Moments(*fields), int(nans))


def _merge_moments(a: _Summed, b: _Summed) -> _Summed:
    return _Summed(merge(a.moments, b.moments), a.nans + b.nans)


def _sums(visitor: str, params: tuple[object, ...], lane: Lane) -> np.ndarray:
    return np.add.reduce(lane.scan(getattr(scans, visitor), params, 4))


def sums(visitor: str, params: tuple[object, ...]) -> Pass:
    """A pass by the visitor of that name, whose results add up."""
    return Pass(partial(_sums, visitor, params), np.add)


class _Checked(NamedTuple):
    summary: Any
    length: int
    checksum: int


def _with_fingerprint(inner: Pass, lane: Lane) -> _Checked:
    total = np.zeros(1, np.int64)
    lane.scan(scans.add_hashes, (), 1, cursors=total)
    return _Checked(inner.summarise(lane), lane.layout.length, total.item() % 2**64)


def _merge_fingerprinted(inner: Pass, a: _Checked, b: _Checked) -> _Checked:
    summary = inner.merge(a.summary, b.summary)
    return _Checked(summary, a.length + b.length, (a.checksum + b.checksum) % 2**64)


def fingerprinted(inner: Pass) -> Pass:
    """Adds the number of values and a checksum of them to a pass's summary."""
    return Pass(partial(_with_fingerprint, inner), partial(_merge_fingerprinted, inner))


DRAW = Pass(_draw, _merge_pools)
MOMENTS = Pass(_moments, _merge_moments)
