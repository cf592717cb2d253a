"""Exact selection in passes: bracket the ranks from a sample, tally, narrow, repeat."""

import itertools
import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from . import steps
from .scans import PRESENCE, place_ranks
from .sources import Source
from .steps import Bracket, Pool

MARGIN = 3.5  # Standard deviations of a sample rank. A miss only costs another pass.
_MOST_PASSES = 40  # Margins triple after a miss, so data that holds still never needs this many.


class _Region(NamedTuple):
    """Ranks ``first`` to ``first + size`` lie from ``low`` to ``high``; ``sample`` is of them."""

    low: float
    high: float
    first: int
    size: float
    sample: np.ndarray
    rate: float
    margin: float


def _place(values: np.ndarray, ranks: list[int]) -> None:
    if ranks:
        place_ranks.call(values, np.array(ranks, np.int64))


def _brackets(region: _Region, fractions: Iterable[float], population: int) -> list[Bracket]:
    """Brackets that very probably hold these ascending fractions of a region."""
    count = len(region.sample)
    spans: list[list[int]] = []
    for fraction in fractions:
        reach = region.margin * (math.sqrt(count * fraction * (1 - fraction)) + 1)
        low = max(int(fraction * count - reach), -1)
        high = min(int(fraction * count + reach), count)
        if spans and low <= spans[-1][1]:
            spans[-1] = [min(spans[-1][0], low), max(spans[-1][1], high)]
        else:
            spans.append([low, high])
    _place(region.sample, sorted([end for ends in spans for end in ends if 0 <= end < count]))
    return [
        Bracket(
            region.sample.item(low) if low >= 0 else region.low,
            region.sample.item(high) if high < count else region.high,
            (1.25 * (high - low) + 64) / region.rate / max(population, 1),
        )
        for low, high in spans
    ]


class Selector:
    """Finds order statistics of the values, or of their distances from a ``center``."""

    def __init__(self, source: Source, pool: Pool, center: float = math.nan) -> None:
        self._source, self._center, self._population = source, center, pool.population
        sample = pool.values if math.isnan(center) else np.abs(pool.values - center)
        self._whole = _Region(-math.inf, math.inf, 0, 0, sample, pool.rate, MARGIN)
        self._latest: tuple[list[Bracket], steps.Tally, float] | None = None
        self._found: dict[int, float] = {}
        self.present = self.nans = 0

    def _tally(self, brackets: list[Bracket]) -> None:
        expected = sum(min(bracket.share, 1) for bracket in brackets) * self._population
        rate = min(1.0, self._source.budget / max(expected, 1))
        self._latest = None  # Frees the last pass's values before the next are gathered.
        tally = self._source.run(steps.tally(self._center, brackets, rate))
        self._latest = brackets, tally, rate
        self.present, self.nans = tally.counts[:PRESENCE]

    def survey(self, fractions: Iterable[float]) -> None:
        """A first pass, for when the number of values, and so the ranks, are not yet known."""
        self._tally(_brackets(self._whole, fractions, self._population))

    def _harvest(self, wanted: dict[int, _Region], widen: float) -> dict[int, _Region]:
        """Take what the last pass settled; give the other ranks the regions to search next."""
        assert self._latest is not None
        brackets, tally, rate = self._latest
        left, ranks = dict(wanted), list(wanted)  # They ascend.
        narrowed: dict[int, _Region] = {}
        for (low, high, _), census, kept in zip(
            brackets, tally.censuses(), tally.kept, strict=True
        ):
            below, at_low, inside, at_high = census
            first, here = below + at_low, []
            region = _Region(low, high, first, inside, kept, rate, MARGIN)
            end = first + inside + at_high
            for rank in ranks[bisect_left(ranks, below) : bisect_left(ranks, end)]:
                if left.pop(rank, None) is None:
                    continue
                if not first <= rank < first + inside:
                    self._found[rank] = (low if rank < first else high) + 0.0
                elif len(region.sample) == inside:
                    here.append(rank - first)
                else:
                    narrowed[rank] = region
            _place(region.sample, here)
            for rank in here:
                # Adding 0 turns -0 into 0: which of the two is found depends on thread timing.
                self._found[first + rank] = region.sample.item(rank) + 0.0
        wider = {id(old): old._replace(margin=old.margin * widen) for old in left.values()}
        return dict(
            sorted((narrowed | {rank: wider[id(old)] for rank, old in left.items()}).items())
        )

    def find(self, ranks: Sequence[int], size: int) -> list[float]:
        missing, budget = sorted(set(ranks) - self._found.keys()), self._source.budget
        if len(missing) > math.sqrt(budget) / 2:
            # Their brackets would cover all the data, so they are taken a budget's worth at a time.
            for _, slab in itertools.groupby(missing, lambda rank: 2 * rank // budget):
                self._search(list(slab), size)
        elif missing:
            self._search(missing, size)
        return [self._found[rank] for rank in ranks]

    def _search(self, missing: list[int], size: int) -> None:
        wanted = dict.fromkeys(missing, self._whole._replace(size=size))
        if self._latest:
            wanted = self._harvest(wanted, widen=1)
        for _ in range(_MOST_PASSES):
            if not wanted:
                return
            searches: dict[int, tuple[_Region, list[float]]] = {}
            for rank, region in wanted.items():
                fractions = searches.setdefault(id(region), (region, []))[1]
                fractions.append((rank - region.first + 0.5) / region.size)
            self._tally(
                [b for search in searches.values() for b in _brackets(*search, self._population)]
            )
            wanted = self._harvest(wanted, widen=3)
        raise steps.changed_while_read()
