"""How noisy each row of a regression is: by its groups, and along the other columns.

The logarithm of the noise is a sum of effects, as in Harvey (1976), "Estimating regression models
with multiplicative heteroscedasticity". Sizes of residuals are in units of the fit's scale, and
tables have a row for each variable.
"""

from math import copysign, exp, log, nan, sqrt
from typing import NamedTuple, cast

import numpy as np

from .._core.data.arrays import Array
from .._core.drivers.binding import NO_FLOATS
from .._core.drivers.loading import block_address
from .._core.drivers.shards import Task
from .._jit.compile import kernel
from .._jit.instructions.memory import cell, floats_at, row_of, span
from .._jit.instructions.simd import WIDTH, load, maximum, minimum, splat, store, where
from .._jit.types import LENGTH, Floats, FloatTable, Ints, LaidOut, Real, Spaces
from .design import FARTHEST, glance
from .factors import cells_of, grouping_columns
from .fitting import SHARD
from .irls import inverse_root
from .linear import BLOCK, block_of_floats, fill

AMPLE = 100  # From this many rows on, a group's own sandwich bears ever more noise.
_HALF_BREAKDOWN = 1.5476  # The biweight's reach at which the mean loss of normal errors is a half.
_ABSORBED = 0.45  # The loss that a fitted value takes from its rows. A half would admit outliers.
_OUTLYING = 4.685
_CLAMP, _CLAMPED_MEAN = 2.5, 0.794  # The mean of min(|error|, 2.5), for normal errors.
_MOST_LOG = np.log(1e3)  # Rows that need more noise than this are outliers, however many they are.
_FELT = 0.6  # The loss discounts the noisiest rows, so a slope feels only this power of a ratio.
_MOST_STEPS, _RESOLVED = 10, 0.05


class Noise(NamedTuple):
    """Of each row; or empty."""

    ratio: Floats = NO_FLOATS  # To the fit's scale, and at least 1.
    leverage: Floats = NO_FLOATS  # Of one observation on that ratio.


def _whitening(features: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Features may repeat, as a level and its interactions do; hence the ridge."""
    gram = features * counts @ features.T
    return inverse_root(gram + np.diag(1e-9 * gram.diagonal()))


def _projected(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.einsum("jn,j->n", basis, np.einsum("jn,n->j", basis, values))


def _memberships(columns: np.ndarray, coded: np.ndarray) -> np.ndarray:
    """Ones, and indicators of the levels of ``coded`` columns and of the others' rare values."""
    seen = np.sort(columns[:, glance(columns.shape[1])])
    least, most = seen[:, :1], seen[:, -1:]
    usual = np.where(coded[:, None], least, seen[:, [seen.shape[1] // 2]])
    three = coded & ((seen > least) & (seen < most)).any(axis=1)
    ones = np.ones((1, columns.shape[1]), bool)
    marks = np.concatenate([ones, columns != usual, columns[three] == most[three]])
    return marks[marks.any(axis=1)]


def _by_group(memberships: np.ndarray, sizes: np.ndarray, counts: np.ndarray) -> Noise:
    """M-scales, which resist outliers in under half of a group."""
    cells, cell_of = cells_of(memberships)
    features, members = np.ascontiguousarray(cells.T, float), np.bincount(cell_of, counts)
    basis = _whitening(features, members) @ features
    leverages = np.square(basis).sum(axis=0)
    target = members * (0.5 - _ABSORBED * leverages)
    squares, logs = np.square(sizes / _HALF_BREAKDOWN), np.zeros(len(cells))
    for _ in range(_MOST_STEPS):
        room = np.maximum(1 - squares * np.exp(-2 * logs)[cell_of], 0)
        losses = np.bincount(cell_of, counts * (1 - room * room * room))
        step = 2 * _projected(basis, losses - target)
        logs = np.clip(logs + step, -_MOST_LOG, _MOST_LOG)
        if abs(step).max() < _RESOLVED:
            break
    # Under five rows, a group's scale is often several times too large by chance.
    logs *= np.sqrt(np.clip((1 / leverages - 1) / 4, 0, 1))
    return Noise(np.exp(np.maximum(logs, 0))[cell_of], leverages[cell_of])


def _quantiles(columns: np.ndarray, counts: np.ndarray, fraction: float) -> np.ndarray:
    order = np.argsort(columns)
    places = (counts[order].cumsum(axis=1) < fraction * counts.sum()).sum(axis=1, keepdims=True)
    return np.take_along_axis(columns, np.take_along_axis(order, places, 1), 1)


def _scores(columns: np.ndarray, center: np.ndarray, unit: np.ndarray) -> np.ndarray:
    return np.clip(np.nan_to_num((columns - center) / unit), -FARTHEST, FARTHEST)


def _shapes(z: np.ndarray) -> np.ndarray:
    """Two for each column: of noise that grows toward one end, and toward both."""
    return np.r_[np.arcsinh(z), np.log1p(z * z)]


def _evident(shapes: np.ndarray, sizes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which columns have a shape that the sizes follow, beyond the luck of the best one."""
    counts = counts * (sizes < _OUTLYING)
    table = np.r_[shapes, np.minimum(sizes, _CLAMP)[None]]
    table -= (table * counts).sum(axis=1, keepdims=True) / counts.sum()
    squares, products = ((table * counts * other).sum(axis=1) for other in (table, table[-1]))
    scores = abs(products[:-1]) * np.sqrt(counts.sum() / (squares[:-1] * squares[-1]))
    return (scores > np.sqrt(2 * np.log(len(shapes))) + 0.5).reshape(2, -1).any(axis=0)


class _Columns(NamedTuple):
    """Those that the noise follows."""

    layout: LaidOut
    numbers: Ints
    centers: Floats
    units: Floats

    @kernel
    def score(self, k: int, start: int, out: Floats) -> None:
        """As `_scores`."""
        values = floats_at(block_address(self.layout, self.numbers[k], start, out), len(out))
        center, unit = self.centers[k], self.units[k]
        for i in range(len(out)):
            z = (cell(values, i) - center) / unit
            store(out, i, minimum(maximum(where(z == z, z, 0.0), -FARTHEST), FARTHEST))


@Task
def _find_reach(
    shard: int,
    worker: int,
    columns: _Columns,
    residuals: Floats,
    scale: float,
    ratios: Floats,
    reach: FloatTable,
) -> int:
    """Among the rows that fit, the greatest of each column's z, -z, |z| and -|z|."""
    stop = minimum((shard + 1) * SHARD, len(residuals))
    for start in range(shard * SHARD, stop, BLOCK):
        scores = span(block_of_floats(), 0, minimum(BLOCK, stop - start))
        for k in range(len(columns.numbers)):
            columns.score(k, start, scores)
            own = span(row_of(reach, shard), 4 * k, 4)
            high, low, far, near = own[0], own[1], own[2], own[3]
            for i in range(len(scores)):
                size = abs(cell(residuals, start + i)) / scale
                fits = (size / cell(ratios, start + i) if len(ratios) else size) < _OUTLYING
                z = where(fits, cell(scores, i), nan)
                high, low = maximum(z, high), maximum(-z, low)
                far, near = maximum(abs(z), far), maximum(-abs(z), near)
            own[0], own[1], own[2], own[3] = high, low, far, near
    return 0


class _Along(NamedTuple):
    """The logarithm of the noise, as effects of ones and of the columns' shapes."""

    reach: Floats  # Only that of the rows that fit: outliers beyond would pass for noise.
    effects: Floats
    most: float
    root: Floats  # A triangle that whitens the features, so that their squares add to a leverage.


def _along(z: np.ndarray, sizes: np.ndarray, counts: np.ndarray, reach: np.ndarray) -> _Along:
    """From a sample of the rows."""
    features, limits = (
        np.r_[np.ones((1, len(sizes))), _shapes(z)],
        reach.reshape(-1, 4).T[..., None],
    )
    within = (np.array([z, -z, abs(z), -abs(z)]) <= limits).all(axis=(0, 1))
    effects, ratio = np.zeros(len(features)), np.ones(len(sizes))
    for _ in range(_MOST_STEPS):
        kept = (counts * within) * (sizes < _OUTLYING * np.maximum(ratio, 1))
        excess = np.minimum(sizes / ratio, _CLAMP) / _CLAMPED_MEAN - 1
        root = _whitening(features, kept)
        effects += root.T @ (root @ np.einsum("jn,n->j", features, kept * excess))
        logs = np.einsum("jn,j->n", features, effects)
        most = np.clip(logs[kept > 0].max(), 0, _MOST_LOG)
        ratio = np.exp(np.clip(logs, -_MOST_LOG, most))
    return _Along(reach, effects, most, root)


@kernel
def _combined(features: Floats, factors: Floats, at: int) -> Real:
    total = splat(cell(factors, 0))
    for j in range(1, len(factors)):
        total += load(features, (j - 1) * BLOCK + at) * cell(factors, j)
    return total


@kernel
def _find_shapes(columns: _Columns, reach: Floats, start: int, felt: Floats, out: Floats) -> None:
    """A block for each of `_shapes`. ``felt`` becomes 0 for rows that are out of reach."""
    count = len(columns.numbers)
    for k in range(count):
        ends, both = span(out, k * BLOCK, len(felt)), span(out, (count + k) * BLOCK, len(felt))
        columns.score(k, start, ends)
        high, low, far, near = reach[4 * k], reach[4 * k + 1], reach[4 * k + 2], reach[4 * k + 3]
        for i in range(len(felt)):
            z = cell(ends, i)
            within = (z <= high) & (-z <= low) & (abs(z) <= far) & (-abs(z) <= near)
            store(felt, i, cell(felt, i) * within)
            store(ends, i, copysign(log(abs(z) + sqrt(1 + z * z)), z))
            store(both, i, log(1 + z * z))


@Task
def _find_scales(
    shard: int,
    worker: int,
    spaces: Spaces,
    columns: _Columns,
    along: _Along,
    share: float,
    groups: Noise,
    out: FloatTable,
) -> int:
    shapes, size = row_of(spaces, worker), len(along.effects)
    felt, logs, squares = block_of_floats(), block_of_floats(), block_of_floats()
    stop = minimum((shard + 1) * SHARD, columns.layout[0, LENGTH])
    for start in range(shard * SHARD, stop, BLOCK):
        count = minimum(BLOCK, stop - start)
        fill(felt, _FELT)
        _find_shapes(columns, along.reach, start, span(felt, 0, count), shapes)
        for i in range(0, count, WIDTH):
            total = splat(0.0)
            for j in range(size):
                whitened = _combined(shapes, span(along.root, j * size, j + 1), i)
                total += whitened * whitened
            effect = minimum(maximum(_combined(shapes, along.effects, i), 0.0), along.most)
            store(logs, i, load(felt, i) * effect)
            store(squares, i, share * total)
        for i in range(count):
            ratio, leverage = exp(cell(logs, i)), cell(squares, i)
            if len(groups.ratio):
                ratio *= groups.ratio[start + i]
                leverage += groups.leverage[start + i]
            borne = exp(log(AMPLE * leverage) / 3) if AMPLE * leverage < 1 < ratio else 1.0
            out[0, start + i], out[1, start + i] = ratio, maximum(ratio * borne, 1.0)
    return 0


def own_scales(
    X: np.ndarray, residuals: np.ndarray, scale: float, counts: np.ndarray
) -> np.ndarray:
    """Two padded rows: each row's noise, and the scale by which its residual is judged.

    They are empty if all rows are alike.
    """
    (coded, sparse), seen, groups = grouping_columns(X), glance(len(X)), Noise()
    out, residuals, counts = np.empty((2, len(counts))), residuals[: len(X)], counts[: len(X)]
    sizes, out[:, len(X) :] = abs(residuals[seen]) / scale, 1
    if (grouping := coded | sparse).any():
        memberships = _memberships(X.T[grouping], coded[grouping])
        groups = _by_group(memberships, abs(residuals) / scale, counts)
        sizes /= groups.ratio[seen]
    sample = X[seen].T[~grouping].astype(float)
    center = _quantiles(sample, counts[seen], 0.5)
    unit = _quantiles(abs(sample - center), counts[seen], 0.9) / 3
    z = _scores(sample, center, unit)
    evident = np.flatnonzero(_evident(_shapes(z), sizes, counts[seen]) if len(z) else [])
    if not (len(evident) or grouping.any()):
        return np.empty((2, 0))
    numbers, shards = np.flatnonzero(~grouping)[evident], -(-len(X) // SHARD)
    table = cast(LaidOut, Array(X).lay_out((0,)).table)
    columns = _Columns(table, numbers, center[evident], unit[evident])
    along, cost = _Along(NO_FLOATS, np.zeros(1), 0.0, np.zeros(1)), len(X) * (1 + len(evident))
    if len(evident):
        reach = np.full((shards, 4 * len(evident)), -np.inf)
        _find_reach.run(shards, 0, 2 * cost, columns, residuals, scale, groups.ratio, reach)
        along = _along(z[evident], sizes, counts[seen], reach.max(axis=0))
    arguments = columns, along, counts[seen].sum() / counts.sum(), groups, out
    _find_scales.run(shards, 0, 10 * cost, *arguments, space=2 * len(evident) * BLOCK + WIDTH)
    return out
