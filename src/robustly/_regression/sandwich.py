"""What each row adds to the sandwich of `standard_errors`, in three passes over the rows."""

from typing import NamedTuple

from .._core.drivers.shards import Task
from .._jit.compile import kernel
from .._jit.instructions.memory import row_of, span
from .._jit.instructions.records import write_record
from .._jit.instructions.simd import (
    WIDTH,
    lane_max,
    lane_sum,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
)
from .._jit.types import Floats, FloatTable, Real
from .._kernels.losses import Psi, Terms, terms
from .fitting import SHARD, shard_of_floats
from .linear import dot

_LEAST_RESIDUAL = 0.05  # The share of its variance that a row's residual is taken to keep.
# Ratios of noise: what a few rows show by chance, and what they do not.
_CHANCE_EXCESS, _REAL_EXCESS = 1.3, 2.0
_POOLED_SLOPE, _POOLED_SQUARE = 2.0, 1.5  # Times its leverage: the share of a term that is pooled.


@kernel
def _or_ones(values: Floats, i: int) -> Real:
    return load(values, i) if len(values) else splat(1.0)


class Rows(NamedTuple):
    """Each array is padded. One that is empty stands for ones."""

    residuals: Floats
    scale: float
    loss: Psi
    counts: Floats
    say: Floats
    noise: Floats
    scales: Floats  # By which residuals are judged, in units of the fit's.
    leverages: Floats

    @kernel
    def stop(self, shard: int) -> int:
        return minimum((shard + 1) * SHARD, len(self.counts))

    @kernel
    def plain_terms(self, i: int) -> Terms:
        return terms(load(self.residuals, i) / self.scale, self.loss)

    @kernel
    def own_terms(self, i: int) -> Terms:
        return terms(load(self.residuals, i) / self.scale / _or_ones(self.scales, i), self.loss)

    @kernel
    def leverage(self, i: int) -> Real:
        return minimum(load(self.leverages, i) * _or_ones(self.say, i), 1.0)


@kernel
def _left(leverage: Real, weight: Real) -> Real:
    return maximum(1.0 - leverage * weight, _LEAST_RESIDUAL)


@Task
def weigh(
    shard: int, worker: int, table: FloatTable, rows: Rows, kept: Floats, sums: FloatTable
) -> int:
    """Sums of the weights, the slopes, the plain slopes and plain squares; the greatest scale."""
    weights = slopes = plain_slopes = squares = widest = splat(0.0)
    for i in range(shard * SHARD, rows.stop(shard), WIDTH):
        own, plain, count = rows.own_terms(i), rows.plain_terms(i), load(rows.counts, i)
        store(kept, i, count * own.weight)
        weights, slopes = weights + count * own.weight, slopes + count * own.slope
        plain_slopes += count * plain.slope
        squares += count * _or_ones(rows.say, i) * (plain.psi * plain.psi)
        widest = maximum(_or_ones(rows.scales, i), widest)
    totals = lane_sum(weights), lane_sum(slopes), lane_sum(plain_slopes), lane_sum(squares)
    write_record(row_of(sums, shard), 1, (totals, lane_max(widest)))
    return 0


@Task
def pool_slopes(
    shard: int,
    worker: int,
    table: FloatTable,
    rows: Rows,
    slope: float,
    plain_unit: float,
    pooled: Floats,
    sums: FloatTable,
) -> int:
    """The fit passes near a row of high leverage whatever its error, so average terms stand in.

    Sums of the residuals' freedom, and of the squared departures of the plain slopes.
    """
    freedom = spread = splat(0.0)
    for i in range(shard * SHARD, rows.stop(shard), WIDTH):
        own, leverage, count = rows.own_terms(i), rows.leverage(i), load(rows.counts, i)
        share = minimum(_POOLED_SLOPE * leverage, 1.0)
        store(pooled, i, count * (own.slope + share * (own.weight * slope - own.slope)))
        freedom += count * own.weight * _or_ones(rows.say, i) * _left(leverage, own.weight)
        departure = rows.plain_terms(i).slope * plain_unit - 1.0
        spread += count * (departure * departure)
    sums[shard, 0], sums[shard, 1] = lane_sum(freedom), lane_sum(spread)
    return 0


@Task
def pool_squares(
    shard: int,
    worker: int,
    table: FloatTable,
    rows: Rows,
    repeats: Floats,
    square: float,
    out: FloatTable,
    sums: FloatTable,
) -> int:
    """``out`` gets each row's weight in the meat, the noise that it passes on, and the doubt
    about that. The products of its pull with the table's rows are summed.
    """
    start, stop, pulls = shard * SHARD, rows.stop(shard), shard_of_floats()
    for i in range(start, stop, WIDTH):
        (psi, weight, _), leverage = rows.own_terms(i), rows.leverage(i)
        count, say, noise = load(rows.counts, i), _or_ones(rows.say, i), _or_ones(rows.noise, i)
        by_chance = minimum(
            maximum(_REAL_EXCESS - noise, 0.0) / (_REAL_EXCESS - _CHANCE_EXCESS), 1.0
        )
        own, left = (
            1.0 - minimum(_POOLED_SQUARE * leverage, 1.0) * by_chance,
            _left(leverage, weight),
        )
        pull, average = _or_ones(rows.scales, i) * psi, weight * square
        store(row_of(out, 0), i, count * say * (average + own * (pull * pull / left - average)))
        store(row_of(out, 1), i, say * noise * sqrt(weight))
        store(row_of(out, 2), i, load(repeats, i) * own * own / left)
        store(pulls, i - start, count * pull)
    for k in range(sums.shape[1]):
        sums[shard, k] = dot(table, k, start, span(pulls, 0, stop - start))
    return 0
