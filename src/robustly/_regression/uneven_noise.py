"""How noisy each row of a regression is: by its groups, and along the other columns.

The logarithm of the noise is a sum of effects, as in Harvey (1976), "Estimating regression models
with multiplicative heteroscedasticity". Sizes of residuals are in units of the fit's scale, and
tables have a row for each variable.
"""

from typing import NamedTuple

import numpy as np

from .design import FARTHEST, glance
from .factors import cells_of, grouping_columns
from .irls import inverse_root

_HALF_BREAKDOWN = 1.5476  # The biweight's reach at which the mean loss of normal errors is a half.
_ABSORBED = 0.45  # The loss that a fitted value takes from its rows. A half would admit outliers.
_OUTLYING = 4.685
_CLAMP, _CLAMPED_MEAN = 2.5, 0.794  # The mean of min(|error|, 2.5), for normal errors.
_MOST_LOG = np.log(1e3)  # Rows that need more noise than this are outliers, however many they are.
_FELT = 0.6  # The loss discounts the noisiest rows, so a slope feels only this power of a ratio.
_MOST_STEPS, _RESOLVED = 10, 0.05


class Noise(NamedTuple):
    """For each row, or for all."""

    ratio: np.ndarray | float = 1.0  # To the fit's scale, and at least 1.
    leverage: np.ndarray | float = 0.0  # Of one observation on that ratio.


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


def _shapes(columns: np.ndarray, center: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """Two for each column: of noise that grows toward one end, and toward both."""
    z = np.clip(np.nan_to_num((columns - center) / unit), -FARTHEST, FARTHEST)
    return np.r_[np.arcsinh(z), np.log1p(z * z)]


def _evident(shapes: np.ndarray, sizes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which columns have a shape that the sizes follow, beyond the luck of the best one."""
    counts = counts * (sizes < _OUTLYING)
    table = np.r_[shapes, np.minimum(sizes, _CLAMP)[None]]
    table -= (table * counts).sum(axis=1, keepdims=True) / counts.sum()
    squares, products = ((table * counts * other).sum(axis=1) for other in (table, table[-1]))
    scores = abs(products[:-1]) * np.sqrt(counts.sum() / (squares[:-1] * squares[-1]))
    return (scores > np.sqrt(2 * np.log(len(shapes))) + 0.5).reshape(2, -1).any(axis=0)


def _along(shapes: np.ndarray, sizes: np.ndarray, counts: np.ndarray, seen: np.ndarray) -> Noise:
    """Only within the reach of the rows that fit: outliers beyond would pass for noise."""
    features, fitted = np.r_[np.ones((1, len(sizes))), shapes], shapes[:, sizes < _OUTLYING]
    least, greatest = fitted.min(axis=1, keepdims=True), fitted.max(axis=1, keepdims=True)
    within = ((shapes >= least) & (shapes <= greatest)).all(axis=0)
    sample, sizes, share = features[:, seen], sizes[seen], counts[seen].sum() / counts.sum()
    effects, ratio = np.zeros(len(features)), np.ones(len(seen))
    for _ in range(_MOST_STEPS):
        kept = (counts[seen] * within[seen]) * (sizes < _OUTLYING * np.maximum(ratio, 1))
        excess = np.minimum(sizes / ratio, _CLAMP) / _CLAMPED_MEAN - 1
        root = _whitening(sample, kept)
        effects += root.T @ (root @ np.einsum("jn,n->j", sample, kept * excess))
        logs = np.einsum("jn,j->n", sample, effects)
        most = np.clip(logs[kept > 0].max(), 0, _MOST_LOG)
        ratio = np.exp(np.clip(logs, -_MOST_LOG, most))
    logs = np.clip(np.einsum("jn,j->n", features, effects), 0, most)
    return Noise(np.exp(_FELT * within * logs), share * np.square(root @ features).sum(axis=0))


def noise_of(X: np.ndarray, sizes: np.ndarray, counts: np.ndarray) -> Noise:
    (coded, sparse), seen, groups = grouping_columns(X), glance(len(X)), Noise()
    if (grouping := coded | sparse).any():
        groups = _by_group(_memberships(X.T[grouping], coded[grouping]), sizes, counts)
    if grouping.all():
        return groups
    sample, sizes = X[seen].T[~grouping].astype(float), sizes / groups.ratio
    center = _quantiles(sample, counts[seen], 0.5)
    unit = _quantiles(abs(sample - center), counts[seen], 0.9) / 3
    evident = _evident(_shapes(sample, center, unit), sizes[seen], counts[seen])
    if not evident.any():
        return groups
    shapes = _shapes(X.T[np.flatnonzero(~grouping)[evident]], center[evident], unit[evident])
    along = _along(shapes, sizes, counts, seen)
    return Noise(groups.ratio * along.ratio, groups.leverage + along.leverage)
