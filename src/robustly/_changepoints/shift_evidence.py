"""How much better a shift explains two neighbouring segments than noise with a memory does.

It is the likelihood ratio of AR(1) noise with and without the shift, on Huber's pseudo-observations
and with a scale for each segment. The autocorrelation is fitted afresh without the cut, so a cut
gains nothing by hiding it.
"""

from math import log
from typing import NamedTuple

from .._jit.compile import kernel, routine
from .._jit.entry import Entry
from .._jit.instructions.memory import cell, span
from .._jit.types import Floats, Ints
from .._kernels.order import NORMAL_MAD
from .._kernels.selection import place_pair

CLIP = 2.0  # In deviations of the noise.
_FEWEST = 30  # Residuals for a scale that can be trusted.
_QUIETEST = 1e-4  # Of a step: the scale of a segment with no noise.
_LASTING = 30.0  # Spans of memory, for the levels alone to show a shift.
_DOUBT = 3.0  # How much more than the residuals suggest those levels may vary.


class Memory(NamedTuple):
    """That of the whole series."""

    most: float  # The autocorrelation that it may have.
    span: float  # The values that are worth one independent value.
    wander: float  # What a slow wander under quick noise multiplies the variance of a level by.
    reach: float  # The largest step that such a wander makes.


class _Side(NamedTuple):
    """A segment, with the mean of its pseudo-observations."""

    scores: Floats  # About that mean, in units of the scale.
    scale: float
    mean: float


@routine
def _spread(residuals: Floats, spare: Floats) -> float:
    n = len(residuals)
    for i in range(n):
        spare[i] = abs(cell(residuals, i))
    place_pair(span(spare, 0, n), n >> 1, n >> 1)
    return NORMAL_MAD * spare[n >> 1]


@kernel
def _scale_near(residuals: Floats, start: int, stop: int, spare: Floats) -> float:
    """A short segment may be quiet by chance, so it has at least the noise of its surroundings."""
    n, width = stop - start, min(_FEWEST, len(residuals))
    own = _spread(span(residuals, start, n), spare)
    if n >= width:
        return own
    first = min(max(start - (width - n) // 2, 0), len(residuals) - width)
    return max(own, _spread(span(residuals, first, width), spare))


@kernel
def _side(residuals: Floats, level: float, scale: float, scores: Floats) -> _Side:
    n, total, inside = len(residuals), 0.0, 0
    for i in range(n):
        score = cell(residuals, i) / scale
        scores[i] = max(min(score, CLIP), -CLIP)
        total, inside = total + scores[i], inside + (abs(score) <= CLIP)
    gain = n / max(inside, n / 2)
    for i in range(n):
        scores[i] = gain * (scores[i] - total / n)
    return _Side(span(scores, 0, n), scale, level + scale * gain * total / n)


@kernel
def _sums(side: _Side, gap: float, slope: float) -> tuple[float, float, float, float]:
    """About a line ``gap`` under the side's centre: squares, lag-1 products, and the two ends."""
    n, rise = len(side.scores), slope / side.scale
    offset = gap / side.scale + rise * (n - 1) / 2
    squares, products, last = 0.0, 0.0, 0.0
    for i in range(n):
        value = cell(side.scores, i) + offset - rise * i
        squares, products, last = squares + value * value, products + value * last, value
    return squares, products, side.scores[0] + offset, last


@routine
def _deviance(
    early: _Side, late: _Side, step: float, share: float, slope: float, most: float
) -> float:
    """For each value, at the best autocorrelation r up to ``most``, if ``step`` is left unfitted.

    The innovations' squares come to squares - 2 r products + r ** 2 inner. The one that spans the
    cut has the larger scale.
    """
    n, scale = len(early.scores) + len(late.scores), max(early.scale, late.scale)
    squares, products, first, before = _sums(early, -share * step, slope)
    late_squares, late_products, after, last = _sums(late, (1 - share) * step, slope)
    left, right = before * early.scale / scale, after * late.scale / scale
    squares, products = squares + late_squares, products + late_products + left * right
    inner = squares - first * first - last * last - before * before + left * left
    squares += right * right - after * after
    r = max(min(products / inner if inner > 0 else 0.0, most, 1 - 1 / n), 0.0)
    return log(max(squares - 2 * r * products + r * r * inner, 1e-12)) - log(1 - r * r) / n


@kernel
def _gain(early: _Side, late: _Side, step: float, most: float) -> float:
    """Of the step or of a steady drift, whichever is more, over one level."""
    n, m = len(early.scores), len(late.scores)
    weights = n / early.scale**2, m / late.scale**2
    share, apart = weights[1] / (weights[0] + weights[1]), (n + m) / 2
    moment = weights[0] * share * apart * step
    inertia = weights[0] * (share * apart**2 + (n * n - 1) / 12) + weights[1] * (m * m - 1) / 12
    for side in (early, late):
        for i in range(len(side.scores)):
            moment += cell(side.scores, i) * (i / side.scale)
    slope = moment / inertia
    level = _deviance(early, late, step, share, 0.0, most)
    drift = _deviance(early, late, step - slope * apart, share, slope, most)
    shift = _deviance(early, late, 0.0, share, 0.0, most)
    return max(n + m - 2, 1) * (level - min(shift, drift))


@kernel
def _contrast(early: _Side, late: _Side, step: float, memory: Memory) -> float:
    """Wald's statistic. In smooth noise a shift takes some rows, and has no jump to show."""
    n, m = len(early.scores), len(late.scores)
    if min(n, m) < max(2 * memory.span, _FEWEST) or n + m < _LASTING * memory.span:
        return 0.0
    return step**2 / (_DOUBT * memory.span * (early.scale**2 / n + late.scale**2 / m))


@Entry
def weigh(
    residuals: Floats, edges: Ints, levels: Floats, memory: Memory, spare: Floats, gains: Floats
) -> None:
    """Twice the log of each cut's likelihood ratio."""
    after = _scale_near(residuals, 0, edges[1], spare)
    for cut in range(1, len(edges) - 1):
        start, middle, stop = edges[cut - 1], edges[cut], edges[cut + 1]
        before, after = after, _scale_near(residuals, middle, stop, spare)
        step, n, m = levels[cut] - levels[cut - 1], middle - start, stop - middle
        floor = max(_QUIETEST * max(abs(step), before, after), 1e-120)
        early = _side(span(residuals, start, n), 0.0, max(before, floor), spare)
        late = _side(span(residuals, middle, m), step, max(after, floor), span(spare, n, m))
        # Where skewed noise grows, the means part though the medians do not.
        step = min(max(late.mean - early.mean, min(step, 0.0)), max(step, 0.0))
        gain = _gain(early, late, step, memory.most)
        gain /= memory.wander if abs(step) < memory.reach else 1.0
        gains[cut - 1] = max(gain, _contrast(early, late, step, memory))
