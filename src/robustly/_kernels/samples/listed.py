"""Samples in memory. `protocols.Sample` says what their methods answer."""

from math import floor, inf
from typing import NamedTuple, TypeVar

from numba import types

from ..._jit.compile import kernel
from ..._jit.instructions.memory import cell, span, stack_array
from ..._jit.instructions.records import as_flag
from ..._jit.instructions.simd import (
    WIDTH,
    absolute,
    count_true,
    lane_min,
    lane_sum,
    load,
    load_padded,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from ..._jit.types import Floats, Real
from .. import ranks
from ..compensated import Compensated, across_lanes
from ..losses import LossSums, Psi, clamped_sum, loss_sums
from ..moments import Moments, corrected, moments_of, rough_mean, square_scale, summable_scale
from ..protocols import Listed
from ..selection import place, place_pair, sort
from ..shape import Powers, plus_powers, power_sums, scaled

Held = TypeVar("Held")

_FEW_FRACTIONS = 128
_nearby_ranks = stack_array(types.int64, 4 * _FEW_FRACTIONS)


@kernel
def as_it_is(sample: Held, fractions: Floats) -> Held:
    return sample


@kernel
def ignore_hint(sample: object, low: float, high: float) -> None:
    pass


@kernel
def scalar_slot(sample: object, index: int) -> int:
    return index


@kernel
def finite_deviations(values: Floats, center: float) -> tuple[float, int]:
    """The sum and the number of the finite distances from ``center``."""
    total, count = Compensated(splat(0.0), splat(0.0)), 0
    for i in range(0, len(values), WIDTH):
        distance = absolute(load_padded(values, i, inf) - center)
        total = total.plus(where(distance < inf, distance, 0.0), 0.0)
        count += count_true(distance < inf)
    return across_lanes(total).rounded(), count


@kernel
def count_ties(values: Floats, center: float) -> tuple[int, int]:
    """How many equal ``center``, and how many others are a finite distance from it."""
    tied, finite = 0, 0
    for i in range(0, len(values), WIDTH):
        distance = absolute(load_padded(values, i, inf) - center)
        tied, finite = tied + count_true(distance == 0), finite + count_true(distance < inf)
    return tied, finite - tied


@kernel
def _sorted_deviation(values: Floats, center: float, rank: int) -> float:
    """The nearest ``rank + 1`` values are neighbours: find the run that reaches least far."""
    ends = span(values, rank, len(values) - rank)
    least = splat(inf)
    for i in range(0, len(ends), WIDTH):
        reach = maximum(center - load_padded(values, i, 0.0), load_padded(ends, i, inf) - center)
        least = minimum(reach, least)
    return lane_min(least)


class Scratch(NamedTuple):
    """One sample's values, which may be reordered unless they are in order already."""

    values: Floats
    workspace: Floats
    ordered: bool

    middle, locate, prepare, slot = ranks.middle, ranks.locate, ignore_hint, scalar_slot

    @kernel
    def size(self) -> int:
        return len(self.values)

    @kernel
    def as_given(self) -> "Scratch":
        return self  # Drivers keep the order for formulas that ask for it.

    @kernel
    def ascending(self) -> "Scratch":
        if not self.ordered:
            sort(self.values)
        return Scratch(self.values, self.workspace, as_flag(True))

    @kernel
    def anticipate(self, fractions: Floats) -> "Scratch":
        if self.ordered or len(fractions) == 1:
            return self
        wanted, count, previous = _nearby_ranks(), 0, -1
        if len(fractions) <= minimum(_FEW_FRACTIONS, self.size() >> 6):
            for i in range(len(fractions)):
                near = floor(fractions[i] * (self.size() - 1))
                for rank in range(maximum(near - 1, previous + 1), minimum(near + 3, self.size())):
                    wanted[count], count, previous = rank, count + 1, rank
        place(self.values, span(wanted, 0, count))
        return Scratch(self.values, self.workspace, not self.ordered)

    @kernel
    def order_pair(self, low: int, high: int) -> tuple[float, float]:
        if not self.ordered:
            place_pair(self.values, low, high)
        return cell(self.values, low), cell(self.values, high)

    @kernel
    def deviation_pair(self, center: float, low: int, high: int) -> tuple[float, float]:
        if self.ordered:
            first = _sorted_deviation(self.values, center, low)
            return first, first if low == high else _sorted_deviation(self.values, center, high)
        distances, whole = span(self.workspace, 0, self.size()), self.size() & -WIDTH
        for i in range(0, whole, WIDTH):
            store(distances, i, absolute(load(self.values, i) - center))
        for i in range(whole, self.size()):
            distances[i] = absolute(self.values[i] - center)
        place_pair(distances, low, high)
        return distances[low], distances[high]

    @kernel
    def rank_sum(self, low: int, high: int, first: float, last: float, scale: float) -> float:
        kept, total = span(self.values, low, high - low + 1), splat(0.0)
        for i in range(0, len(kept), WIDTH):
            total += load_padded(kept, i, 0.0) * scale
        return lane_sum(total)

    @kernel
    def moments(self) -> Moments:
        return moments_of(self.values)

    @kernel
    def power_sums(self, center: float, factor: float) -> Powers:
        return power_sums(self.values, center, factor)

    @kernel
    def loss_sums(self, psi: Psi, center: float, scale: float) -> LossSums:
        return loss_sums(self.values, psi, center, scale)

    @kernel
    def clamped_sum(self, center: float, scale: float, k: float) -> tuple[float, float]:
        return clamped_sum(self.values, center, scale, k)

    @kernel
    def mean_deviation(self, center: float) -> float:
        total, count = finite_deviations(self.values, center)
        return total / count

    @kernel
    def tied_shares(self, center: float) -> tuple[float, float, int]:
        tied, off = count_ties(self.values, center)
        return tied / self.size(), off / self.size(), off


@kernel
def in_order(values: Floats) -> Listed:
    return Scratch(values, span(values, 0, 0), as_flag(True))  # type: ignore[return-value]


@kernel
def in_any_order(values: Floats, workspace: Floats) -> Listed:
    return Scratch(values, workspace, as_flag(False))  # type: ignore[return-value]


class Columns(NamedTuple):
    """Eight samples of one size, side by side in a tile. Every answer is a vector.

    They are in order, unless the estimator asks only for moments.
    """

    tile: Floats
    pitch: int
    length: int

    middle, locate, prepare, anticipate = ranks.middle, ranks.locate, ignore_hint, as_it_is

    @kernel
    def size(self) -> int:
        return self.length

    @kernel
    def slot(self, index: int) -> int:
        return index * self.pitch

    @kernel
    def row(self, rank: int) -> Real:
        return load(self.tile, rank * self.pitch)

    @kernel
    def order_pair(self, low: int, high: int) -> tuple[Real, Real]:
        return self.row(low), self.row(high)

    @kernel
    def deviation(self, center: Real, rank: int) -> Real:
        least = splat(inf)
        for i in range(self.length - rank):
            least = minimum(maximum(center - self.row(i), self.row(i + rank) - center), least)
        return least

    @kernel
    def deviation_pair(self, center: Real, low: int, high: int) -> tuple[Real, Real]:
        first = self.deviation(center, low)
        return first, first if low == high else self.deviation(center, high)

    @kernel
    def rank_sum(self, low: int, high: int, first: Real, last: Real, scale: Real) -> Real:
        total = splat(0.0)
        for rank in range(low, high + 1):
            total += self.row(rank) * scale
        return total

    @kernel
    def moments(self) -> Moments:
        size, low, high = float(self.length), splat(inf), splat(-inf)
        for i in range(self.length):
            low, high = minimum(self.row(i), low), maximum(self.row(i), high)
        scale = summable_scale(low, high)
        anchor = rough_mean(
            self.rank_sum(0, self.length - 1, low, high, scale) / size / scale, 1.0, low, high
        )
        linear, square, scale = splat(0.0), splat(0.0), square_scale(low, high)
        for i in range(self.length):
            deviation = self.row(i) * scale - anchor * scale
            linear, square = linear + deviation, square + deviation * deviation
        return corrected(size, anchor, linear, square, low, high)

    @kernel
    def power_sums(self, center: Real, factor: Real) -> Powers:
        sums = Powers(splat(0.0), splat(0.0), splat(0.0), splat(0.0))
        for i in range(self.length):
            sums = plus_powers(sums, scaled(self.row(i), center, factor))
        return sums
