"""The trend as a statistic of two variables: of a short series, a long one, and windows."""

import math

import numpy as np

from .._jit.interrupts import interruptibly
from .._pairs.declaration import PairStatistic, Slider, declare_pairs
from .._pairs.kernels.formulas import Pairs
from .._slices.scope import reduce
from .._statistics.order import MEDIAN
from . import all_pairs
from .all_pairs import Fit, Testing, between_ends, fit_short, no_fit
from .persistence import Allowance, Seasons, allowance_space, long_allowance
from .seasons import label_long
from .sliding_slopes import slide_slopes, sliding_space
from .slopes import Slopes


def _allowance(
    x: np.ndarray, y: np.ndarray, slope: float, labels: np.ndarray, dated: bool
) -> Allowance:
    seasons = Seasons(labels.argsort(kind="stable"), np.append(0, np.bincount(labels).cumsum()))
    arguments = x, y, slope, seasons, dated, np.empty(allowance_space(len(x)))
    return Allowance(*interruptibly(200 * len(x), long_allowance.call, *arguments))


def _fit_long(pairs: Pairs, testing: Testing) -> Fit:
    """In O(n log n)."""
    (start, size), calendar = between_ends(pairs.y_rows), testing.calendar
    x, y = pairs.y_rows[start : start + size], pairs.x_rows[start : start + size]
    labels, kept = np.zeros(size, np.int64), np.isfinite(x) & (y == y)
    if calendar.period > 1:
        label_long.call(x, calendar, np.empty(2 * size), labels)
    xs, ys, labels = x[kept], y[kept], labels[kept]
    slopes = Slopes(xs, ys, labels if calendar.period > 1 else None)
    if not slopes.count:
        return no_fit(len(xs))
    with np.errstate(all="ignore"):
        slope = reduce(MEDIAN, slopes.middle()) + 0.0
        intercept = reduce(MEDIAN, ys - slope * xs) if math.isfinite(slope) else math.nan
    kendall, allowance = slopes.kendall(), Allowance(1.0, math.inf)
    if not testing.independent:
        allowance = _allowance(xs, ys, float(slope), labels, calendar.dated)
    low, high = (slopes.at(rank)[0] + 0.0 for rank in kendall.interval_ranks(testing.z, allowance))
    return Fit(slope, intercept, low, high, kendall.pvalue(allowance), len(xs))


@declare_pairs(
    cost=lambda size: 2 * size * (size + 50),
    workspace=all_pairs.pairs_space,
    long=_fit_long,
    sliding=Slider(slide_slopes, sliding_space, lambda reach: 500 + 12 * reach),
)
def _trend(pairs: Pairs, testing: Testing) -> Fit:
    """The first variable is the data, which is y."""
    return fit_short(pairs.y_rows, pairs.x_rows, testing, pairs.spare)


def trend_of(testing: Testing) -> PairStatistic:
    longest, seasonal = all_pairs.LONGEST, testing.calendar.period > 1
    return _trend(testing)._replace(longest=longest, slides_up_to=0 if seasonal else longest)
