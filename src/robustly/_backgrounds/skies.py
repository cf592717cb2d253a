"""The level and noise of the sky in each box of an image, be it continuous or counted."""

import sys
from math import inf
from typing import Annotated, NamedTuple

import numpy as np

from .._core.data.arrays import Array
from .._core.data.gate import FLOAT64
from .._core.estimator import ARRAY, declare
from .._core.statistic import Statistic, bind, remembered
from .._images.boxes import reduce_boxes
from .._jit.compile import kernel, routine
from .._jit.instructions.simd import maximum, minimum
from .._jit.types import Floats
from .._kernels.clipping import Rule, between, clip, describe
from .._kernels.protocols import Listed
from .._kernels.selection import count_below
from .._kernels.status import TOO_FEW
from .._statistics.scoring.clipping import Sigma, checked_rule, reaches_of
from .surfaces import Side

_LARGEST = sys.float_info.max
# Shares of a box that equal its median. Of normal noise, about 0.4 steps / deviation do.
_COARSE, _VERY_COARSE = 1 / 30, 1 / 10
_ALLOWANCE = 1.5  # Steps beyond the limits, which would else cut off the few counts of a faint sky.
_MOST_ROUNDS = 10
_FAINT, _WINGS = 0.6, 3  # Under this noise, in steps, so many pixels around a star are left out.
_LEAST_FILL = 0.2  # Of how full the box of the average pixel is.


class _Sky(NamedTuple):
    size: float
    median: float
    std: float
    step: float  # From the median to the next value; 0 if the values are as good as continuous.
    level: float  # These three take the values for counts.
    noise: float
    upper: float  # Infinite if nothing lies above it.
    tied: float  # How many values equal the median,
    one_down: float  # and how many lie about so many steps from it.
    one_up: float
    two_up: float


@routine
def _count_near(ordered: Floats, value: float, reach: float) -> float:
    return float(between(ordered, value - reach, value + reach).size())


@kernel
def _clipped_counts(
    ordered: Floats, rule: Rule, level: float, noise: float, step: float
) -> tuple[float, float, float]:
    """The mean, deviation and upper limit, within limits that allow for the step."""
    size, upper = 0, inf
    for _ in range(_MOST_ROUNDS):
        lower = maximum(level - rule.low * noise - _ALLOWANCE * step, -inf)  # Never NaN.
        upper = minimum(level + rule.high * noise + _ALLOWANCE * step, inf)
        kept = between(ordered, lower, upper)
        if kept.size() == size:
            break
        size, (level, _median, noise) = kept.size(), describe(kept)
    return level, noise, upper if upper < ordered[len(ordered) - 1] else inf


@declare(cost=12)
def _sky(sample: Listed, reaches: Annotated[Floats, ARRAY], rule: Rule) -> _Sky:
    ordered = sample.ascending().values
    ordered = between(ordered, -_LARGEST, _LARGEST).values
    (_, median, std), kept, lower, upper = clip(ordered, rule, reaches)
    size = len(ordered)
    continuous = _Sky(float(size), median, std, 0.0, median, std, upper, 0.0, 0.0, 0.0, 0.0)
    if kept == 0:
        return continuous
    middle = count_below(ordered, lower, False) + 0.5 * kept
    center, blur = ordered[int(middle)], 1e-4 * std  # Equal counts may have been rounded apart.
    first = count_below(ordered, center - blur, False)
    stop = count_below(ordered, center + blur, True)
    down = center - ordered[first - 1] if first > 0 else inf
    step, tied = minimum(ordered[stop] - center if stop < size else inf, down), float(stop - first)
    if tied < maximum(3.0, _COARSE * kept) or not step < inf:
        return continuous
    beside = _count_near(ordered, center - step, step / 64)
    beside += _count_near(ordered, center + step, step / 64)
    if 2 * tied <= size and 4 * beside < tied:  # One value is common, but there is no lattice.
        return continuous
    level, noise = center + step * ((middle - first) / tied - 0.5), std  # The grouped median.
    if tied > _VERY_COARSE * kept:
        guess = minimum(std, 0.4 * step * kept / tied)
        level, noise, upper = _clipped_counts(ordered, rule, center, guess, step)
    one_down = _count_near(ordered, center - step, step / 2)
    one_up = _count_near(ordered, center + step, step / 2)
    two_up = _count_near(ordered, center + 2 * step, step / 2)
    return _Sky(float(size), median, std, step, level, noise, upper, tied, one_down, one_up, two_up)


class _Skies(NamedTuple):
    """A mesh of each result of `_sky`."""

    size: np.ndarray
    median: np.ndarray
    std: np.ndarray
    step: np.ndarray
    level: np.ndarray
    noise: np.ndarray
    upper: np.ndarray
    tied: np.ndarray
    one_down: np.ndarray
    one_up: np.ndarray
    two_up: np.ndarray


@remembered
def sky(sigma: Sigma) -> Statistic:
    rule = checked_rule(sigma, "median", "std", 5)
    return bind(_sky, reaches=reaches_of(rule), rule=rule).without_warning(TOO_FEW)


def _stretches(side: Side) -> list[tuple[slice, int]]:
    """The pixels that are in boxes of one size, and that size."""
    if side.nodes == side.boxes:
        return [(slice(None), side.box)]
    start = (side.nodes - 1) * side.box
    last = slice(start, None), side.length - start
    return [(slice(start), side.box), last] if start else [last]


def _measured(image: Array, sides: list[Side], statistic: Statistic) -> _Skies:
    def boxes(rows: slice, height: int, columns: slice, width: int) -> np.ndarray:
        part = image.viewed(lambda values: values[rows, columns])
        return reduce_boxes(statistic, (height, width), "omit", FLOAT64, part)

    down, across = map(_stretches, sides)
    return _Skies(*np.block([[boxes(*rows, *columns) for columns in across] for rows in down]))


def _are_faint_counts(flat: _Skies) -> bool:
    """Whether what departs from boxes of mostly one value is a sky, or features on a flat field."""
    if np.median(flat.step) == 1:
        return True
    down, ones, twos = flat.one_down.sum(), flat.one_up.sum(), flat.two_up.sum()
    expected = (flat.one_up**2 / (2 * flat.tied)).sum()  # Twos, by Poisson's law.
    if twos:
        poisson = expected / 4 <= twos < 0.6 * ones
    else:
        poisson = expected < 5 and ones >= 30 and not flat.median.any()
    return bool(poisson or min(down, ones) > (down + ones) / 20)


def _counted(found: _Skies) -> np.ndarray:
    """The boxes that hold counts. Flat ones have too little to show alone, and go together."""
    stepped = found.step > 0
    flat = stepped & (2 * found.tied > found.size)
    if not flat.any():
        return stepped
    varied = stepped & ~flat  # These know the step best: a blank border's is the gap to the sky.
    step = np.quantile(found.step[varied if varied.any() else flat], 0.5, method="lower")
    alike = flat & (found.step / 1.5 <= step)
    if not alike.any():
        return varied
    pervades = stepped.size >= 4 and (stepped & (found.tied < 0.9 * found.size)).mean() > 0.9
    faint = pervades or _are_faint_counts(_Skies(*(mesh[alike] for mesh in found)))
    return varied | (alike & faint)


def _near_stars(image: Array, sides: list[Side], limits: np.ndarray) -> np.ndarray:
    (down, across), pixels = sides, image.as_masked()
    columns = np.minimum(np.arange(across.length) // across.box, across.nodes - 1)
    bands = zip(np.split(pixels, down.box * np.arange(1, down.nodes)), limits, strict=True)
    near = np.concatenate([np.ma.filled(band > row[columns], False) for band, row in bands])
    for lines in (near, near.T):
        for _ in range(_WINGS):
            lines[1:] |= lines[:-1]
            lines[:-1] |= lines[1:]
    return near


def meshes(image: Array, sides: list[Side], statistic: Statistic) -> tuple[np.ndarray, np.ndarray]:
    """The level and the noise at each node; NaN where too few pixels are left to tell."""
    found = _measured(image, sides, statistic)
    counted = _counted(found)
    level = np.where(counted, found.level, found.median)
    noise = np.where(counted, found.noise, found.std)
    faint = counted & (noise < _FAINT * found.step)
    limits = np.where(faint, found.upper, inf)
    if (limits < inf).any():  # A star's wings are single counts too, and pass for sky by value.
        clear = _measured(image.only(~_near_stars(image, sides, limits)), sides, statistic)
        better = faint & (clear.size > _LEAST_FILL * found.size) & (clear.step <= 1.5 * found.step)
        level, noise = np.where(better, clear.level, level), np.where(better, clear.noise, noise)
    if faint.any():  # A box that no count fell in is no quieter than the rest.
        noise[noise == 0] = np.nan
    fill = np.nan_to_num(found.size) / np.outer(*(side.lengths for side in sides))
    sparse = fill * fill.sum() < _LEAST_FILL * (fill * fill).sum()
    level[sparse] = noise[sparse] = np.nan
    return level, np.where(np.isnan(noise).all(), found.std, noise)
