"""A sample of a sparse array: its stored values, and a number of zeros that are never written."""

from math import inf, nan
from typing import NamedTuple

from .._jit.compile import kernel, routine
from .._jit.instructions.memory import cell, span
from .._jit.instructions.records import as_flag
from .._jit.instructions.simd import (
    WIDTH,
    absolute,
    lane_sum,
    load_padded,
    maximum,
    minimum,
    splat,
    where,
)
from .._jit.types import Floats
from .._kernels import ranks
from .._kernels.brackets import sum_between, sum_inside
from .._kernels.losses import LossSums, Psi, clamped_sum, loss_sums, terms
from .._kernels.moments import Moments, merge, moments_of
from .._kernels.samples.listed import count_ties, finite_deviations, ignore_hint, scalar_slot
from .._kernels.selection import count_below, place_pair, sort
from .._kernels.shape import Powers, power_sums, scaled

_FEW_FRACTIONS = 8  # More quantiles are quicker from one sort.


@routine
def _pair_among(
    values: Floats, ordered: bool, filler: float, copies: int, low: int, high: int
) -> tuple[float, float]:
    """Two ranks among the values and ``copies`` of ``filler``. Those among the copies are free."""
    if low >= len(values) and high < copies:
        return filler, filler
    if ordered:
        below = count_below(values, filler, False)
    else:
        counts = splat(0)
        for i in range(0, len(values), WIDTH):
            counts += load_padded(values, i, nan) < filler
        below = lane_sum(counts)
    low_fills, high_fills = below <= low < below + copies, below <= high < below + copies
    first, last = low - copies * (low >= below), high - copies * (high >= below)
    if low_fills and high_fills:
        return filler, filler
    first, last = last if low_fills else first, first if high_fills else last
    if not ordered:
        place_pair(values, first, last)
    return filler if low_fills else cell(values, first), filler if high_fills else cell(
        values, last
    )


@routine
def _moments_with(values: Floats, filler: float, copies: int) -> Moments:
    return merge(moments_of(values), Moments(float(copies), filler, 0.0, 0.0, filler, filler))


class Padded(NamedTuple):
    """`protocols.Sample` says what its methods answer. The values may be reordered."""

    values: Floats
    workspace: Floats
    zeros: int
    ordered: bool

    middle, locate, prepare, slot = ranks.middle, ranks.locate, ignore_hint, scalar_slot

    @kernel
    def size(self) -> int:
        return len(self.values) + self.zeros

    @kernel
    def anticipate(self, fractions: Floats) -> "Padded":
        if self.ordered or len(fractions) <= _FEW_FRACTIONS:
            return self
        sort(self.values)
        return Padded(self.values, self.workspace, self.zeros, as_flag(True))

    @kernel
    def order_pair(self, low: int, high: int) -> tuple[float, float]:
        return _pair_among(self.values, self.ordered, 0.0, self.zeros, low, high)

    @kernel
    def deviation_pair(self, center: float, low: int, high: int) -> tuple[float, float]:
        if center == 0 and high < self.zeros:
            return 0.0, 0.0
        distances = span(self.workspace, 0, len(self.values))
        for i in range(len(distances)):
            distances[i] = absolute(self.values[i] - center)
        return _pair_among(distances, as_flag(False), absolute(center), self.zeros, low, high)

    @kernel
    def rank_sum(self, low: int, high: int, first: float, last: float, scale: float) -> float:
        inside, above_first, below_last = sum_inside(self.values, first, last, scale)
        above_first += self.zeros * (first < 0)
        below_last += self.zeros * (last > 0)
        ties = self.size() - above_first - low, high + 1 - below_last
        return sum_between(inside, high - low + 1, (first, last), ties, scale)

    @kernel
    def moments(self) -> Moments:
        return _moments_with(self.values, 0.0, self.zeros)

    @kernel
    def clamped_moments(self, low: float, high: float) -> Moments:
        """Those of the values, once each is moved to lie between two bounds."""
        clamped = span(self.workspace, 0, len(self.values))
        for i in range(len(clamped)):
            clamped[i] = minimum(maximum(self.values[i], low), high)
        return _moments_with(clamped, minimum(maximum(0.0, low), high), self.zeros)

    @kernel
    def power_sums(self, center: float, factor: float) -> Powers:
        linear, square, cube, fourth = power_sums(self.values, center, factor)
        u = scaled(0.0, center, factor) if self.zeros else 0.0
        all_u = self.zeros * u
        return Powers(
            linear + all_u, square + all_u * u, cube + all_u * u * u, fourth + all_u * u * u * u
        )

    @kernel
    def loss_sums(self, psi: Psi, center: float, scale: float) -> LossSums:
        sums, zero = loss_sums(self.values, psi, center, scale), terms(-center / scale, psi)
        return LossSums(
            sums.psi + self.zeros * zero.psi,
            sums.weight + self.zeros * zero.weight,
            sums.slope + self.zeros * zero.slope,
            sums.psi_squared + self.zeros * zero.psi * zero.psi,
        )

    @kernel
    def clamped_sum(self, center: float, scale: float, k: float) -> tuple[float, float]:
        (total, inside), r = clamped_sum(self.values, center, scale, k), -center / scale
        clamped = minimum(maximum(r, -k), k)
        return total + self.zeros * clamped, inside + self.zeros * (clamped == r)

    @kernel
    def mean_deviation(self, center: float) -> float:
        total, count = finite_deviations(self.values, center)
        zeros = self.zeros * (absolute(center) < inf)
        return (total + where(zeros > 0, zeros * absolute(center), 0.0)) / (count + zeros)

    @kernel
    def tied_shares(self, center: float) -> tuple[float, float, int]:
        tied, off = count_ties(self.values, center)
        tied, off = tied + self.zeros * (center == 0), off + self.zeros * (center != 0)
        return tied / self.size(), off / self.size(), off
