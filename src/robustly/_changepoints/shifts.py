"""Where the level of a series shifts.

Cuts are proposed by penalised least squares on Huber's pseudo-observations (Huber 1981, "Robust
Statistics"), with a penalty that allows for autocorrelation and for an uncertain scale. A cut stays
only if the points above and below its middle are also too well sorted to be chance, which holds
whatever their distribution: that rules out bursts of spikes. It must also explain its two segments
better than noise does that has a memory, or a new scale.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from .._core.data.arrays import Array
from .._core.data.gate import FLOAT64
from .._core.labels import groups
from .._core.statistic import Statistic
from .._groups.plans import reduce_groups
from .._slices.scope import reduce
from .._statistics import moments
from .._statistics.order import MEDIAN, iqr
from .._statistics.scale import ROBUST_SCALE, mad
from .._windows import bounds
from .._windows.plans import roll_array
from .partitions import best_edges, relocate
from .shift_evidence import CLIP, Memory, weigh

_SLIGHT, _FAR = 0.6, 3.5  # In deviations of the noise.
_ROOMY = 200  # Places for a cut.
_MILD, _STRONG = 0.3, 0.7  # The autocorrelation that is assumed without evidence, and the most.
_ROUNDS = 4
_BLOCK = 4  # Neighbours that are summed to see past quick noise.
_LARGEST, _LEAST_VARIANCE = 1e100, 1e-200  # Of values in units of their usual step.


class _Noise(NamedTuple):
    scale: float
    variance: float  # Of a level, times its length, if the points were independent.
    correlation: float  # That the penalty allows for.


def levels_of(x: np.ndarray, edges: np.ndarray, statistic: Statistic = MEDIAN) -> np.ndarray:
    runs = groups.Runs(np.arange(len(edges) - 1), edges)
    return reduce_groups(statistic, 0, runs, "omit", FLOAT64, Array(x))[0]


def _rolled(statistic: Statistic, x: np.ndarray, size: int, center: bool) -> np.ndarray:
    windows = bounds.by_count(size, center, "right", len(x))
    return roll_array(statistic, 0, windows, 1, FLOAT64, Array(x))


def _cut(y: np.ndarray, least: int, penalty: float) -> np.ndarray:
    means, variances = (_rolled(s, y, least, False)[0] for s in (moments.MEAN, moments.var(0)))
    blocks = np.array([means[least - 1 :], least * variances[least - 1 :]])
    if not penalty:  # With no noise any step is worth a cut, but a cut with no step must lose.
        steps = np.diff(y)
        penalty = 0.01 * np.square(steps[steps != 0]).min(initial=1.0)
    return best_edges(y, blocks, max(penalty, _LEAST_VARIANCE))


def _scale_of(residuals: np.ndarray) -> float:
    """It is 0 if most are; the rest are then spikes, and the second test alone decides."""
    return float(reduce(mad("normal", None), residuals) or reduce(iqr("normal"), residuals))


def _clipped(residuals: np.ndarray, scale: float) -> np.ndarray:
    return residuals.clip(-CLIP * scale, CLIP * scale)


def _correlation(scores: np.ndarray) -> float:
    """About 0, and at a lag of 1."""
    squares = float(np.square(scores).sum())
    return float((scores[1:] * scores[:-1]).sum()) / squares if squares else 0.0


def _noise(residuals: np.ndarray, segments: int) -> _Noise:
    n, scale = len(residuals), _scale_of(residuals)
    clipped = _clipped(residuals, scale)
    inside = max(float(np.mean(clipped == residuals)), 0.5)
    clipped = clipped - clipped.mean()
    squares, seen = float(np.square(clipped).sum()), _correlation(clipped)
    likely = seen + 2 * segments / n  # Each fitted level hides some of it.
    correlation = max(seen, min(likely + 2 / math.sqrt(n), _MILD), 0.0)
    variance = squares / max(n - segments, 1) / inside**2
    return _Noise(scale, variance, min(correlation, _STRONG))


def _squared_limit(n: int, rate: float) -> float:
    """What the best cut of normal noise, or each of the best two, seldom gains."""
    return 2 * math.log(1 / rate) + 0.85 * math.log(n) - 1


def _penalty(noise: _Noise, n: int, rate: float) -> float:
    freedom = 0.7 * n
    student = freedom * math.expm1(min(_squared_limit(n, rate) / freedom, 100))
    return noise.variance * student * (1 + noise.correlation) / (1 - noise.correlation)


def _log_chances(x: np.ndarray, edges: np.ndarray, levels: np.ndarray, least: int) -> np.ndarray:
    """Of each cut's points lying so much on their own side of its middle, in Fisher's test."""
    sizes = np.diff(edges)
    middles, ways = levels[:-1] / 2 + levels[1:] / 2, np.sign(np.diff(levels))

    def beyond(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
        passed = (values - np.repeat(middles, counts)) * np.repeat(ways, counts) > 0
        return np.add.reduceat(passed, counts.cumsum() - counts, dtype=np.int64)

    early, late = beyond(x[: edges[-2]], sizes[:-1]), beyond(x[edges[1] :], sizes[1:])
    log_factorials = np.append(0, np.log(np.arange(1, (sizes[:-1] + sizes[1:]).max() + 1)).cumsum())

    def log_choose(n: np.ndarray, k: np.ndarray) -> np.ndarray:
        return log_factorials[n] - log_factorials[k] - log_factorials[n - k]

    first = log_choose(sizes[:-1], early) + log_choose(sizes[1:], late)
    first -= log_choose(sizes[:-1] + sizes[1:], early + late)
    ratio = early * (sizes[1:] - late) / ((late + 1) * (sizes[:-1] - early + 1))  # Of later terms.
    tail = first - np.log1p(-np.minimum(ratio, 0.999))
    padded = (late < least) | (sizes[:-1] - early < least)  # A shorter burst, with its neighbours.
    return np.where((ways == 0) | (ratio >= 1) | padded, 0.0, np.minimum(tail + math.log(2), 0.0))


def _wander(scores: np.ndarray, seen: float) -> float:
    """How many times more the levels vary than the first lag implies, from sums of neighbours."""
    sums = scores[: len(scores) // _BLOCK * _BLOCK].reshape(-1, _BLOCK).sum(axis=1)
    coarse = _correlation(sums)
    if coarse * math.sqrt(len(sums)) <= 1.5:
        return 1.0
    ratio = float(np.square(sums).sum() / np.square(scores).sum())
    return max(ratio * (1 + coarse) / (1 - coarse) * (1 - seen) / (1 + seen), 1.0)


def _shortfalls(x: np.ndarray, edges: np.ndarray, levels: np.ndarray, rate: float) -> np.ndarray:
    """Of each cut's log likelihood ratio, from what dependent noise seldom reaches."""
    n, residuals, gains = len(x), x - np.repeat(levels, np.diff(edges)), np.empty(len(edges) - 2)
    scale = _scale_of(residuals)
    scores = _clipped(residuals, scale)
    scores -= scores.mean()
    seen = max(_correlation(scores), 0.0)
    # Cuts hide up to two thirds of a memory. Where a long series shows none, steps are not it.
    most, span = 3 * seen + 6 / math.sqrt(n), (1 + seen) / max(1 - seen, 1 / n)
    memory = Memory(most, span, _wander(scores, seen), _FAR * scale)
    weigh.call(residuals, edges, levels, memory, np.empty(n), gains)
    # With a memory the evidence lies in the jump itself, so each place is a fresh chance.
    return ((1 + seen) * _squared_limit(n, rate) - gains) / 2


def _settled(x: np.ndarray, edges: np.ndarray, least: int, rate: float, scale: float) -> np.ndarray:
    """With each cut in its best place, and without those that chance could explain."""
    while len(edges) > 2:
        relocate.call(x, edges, levels_of(x, edges), least, _FAR * scale)
        levels = levels_of(x, edges)
        places = edges[2:] - edges[:-2] - 2 * least + 1
        # The penalty alone pays for the search for a slight step. Given room, skewed noise makes
        # bursts that it would pass.
        slight = abs(np.diff(levels)) <= scale * np.where(places > _ROOMY, _SLIGHT, CLIP)
        places[slight] = 1
        allowance = np.minimum(places, 0.25 + 100 / places).clip(max=6)  # Few places overlap much.
        doubts = _log_chances(x, edges, levels, least) + np.log(places / allowance / rate)
        doubts = np.maximum(doubts, _shortfalls(x, edges, levels, rate))
        if not (doubts > 0).any():
            break
        doubts[::2] *= 1 + 1e-9  # Of a run of equal doubts every other goes, not one a round.
        around = np.pad(doubts, 1, constant_values=-np.inf)
        worst = (doubts > 0) & (doubts > around[:-2]) & (doubts >= around[2:])
        edges = np.delete(edges, 1 + np.flatnonzero(worst))
    return edges


def _standardised(x: np.ndarray) -> np.ndarray:
    """Infinity is a spike like any other."""
    finite = x[np.isfinite(x)]
    if not len(finite):
        return np.sign(x)
    quarters = finite / 4
    center, unit = reduce(MEDIAN, quarters), reduce(ROBUST_SCALE, np.append(np.diff(quarters), 0))
    with np.errstate(over="ignore"):
        return ((x / 4 - center) / min(unit or 1.0, sys.float_info.max)).clip(-_LARGEST, _LARGEST)


def edges_of(values: np.ndarray, rate: float, least: int) -> np.ndarray:
    """0, the first place of each new level, and the length. No value may be NaN."""
    n, edges = len(values), np.array([0, len(values)])
    if n < 2 * least:
        return edges
    x = _standardised(values)
    fit = _rolled(MEDIAN, x, 2 * least - 1, True)[0]
    scale = _scale_of(np.diff(x)) / math.sqrt(2)
    penalty, before = scale**2 * _squared_limit(n, rate), edges[:0]
    for _ in range(_ROUNDS):
        edges = _cut(fit + _clipped(x - fit, scale), least, penalty)
        edges = _settled(x, edges, least, rate, scale)
        if np.array_equal(edges, before):
            break
        fit, before = np.repeat(levels_of(x, edges), np.diff(edges)), edges
        noise = _noise(x - fit, len(edges) - 1)
        scale, penalty = noise.scale, _penalty(noise, n, rate)
    return edges
