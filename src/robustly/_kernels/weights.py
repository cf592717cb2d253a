"""Weights as they arrive: which points they leave, and what is wrong with them."""

from math import inf

from .._jit.compile import kernel, routine
from .._jit.instructions.memory import AHEAD, prefetch, span
from .._jit.instructions.shuffles import pack
from .._jit.instructions.simd import (
    WIDTH,
    count_true,
    floored,
    load,
    load_padded,
    negated,
    splat,
    store,
)
from .._jit.types import Floats
from .missing import is_true_nan
from .status import BAD_WEIGHT, FRACTIONAL


@kernel
def faults_of(values: Floats, weights: Floats) -> int:
    """A status. A weight may be anything where its value is missing."""
    bad = fractional = splat(0.0) > 0
    for i in range(0, len(values), WIDTH):
        x, weight = load_padded(values, i, 0.0), load_padded(weights, i, 0.0)
        bad |= (x == x) & negated((weight >= 0) & (weight < inf))
        fractional |= (x == x) & (floored(weight) < weight)
    return BAD_WEIGHT * (count_true(bad) > 0) | FRACTIONAL * (count_true(fractional) > 0)


@kernel
def weighed_nans(values: Floats, weights: Floats) -> int:
    nans = 0
    for i in range(0, len(values), WIDTH):
        x, weight = load_padded(values, i, 0.0), load_padded(weights, i, 0.0)
        nans += count_true(is_true_nan(x) & (weight != 0))
    return nans


@kernel
def _copy_if_plain(values: Floats, weights: Floats, kept: Floats, factors: Floats) -> int:
    """The usual case, with every value present and weighed. Gives a status, or else -1."""
    odd = fractional = splat(0.0) > 0
    for i in range(0, len(values), WIDTH):
        prefetch(values, i + AHEAD)
        prefetch(weights, i + AHEAD)
        x, weight = load_padded(values, i, 0.0), load_padded(weights, i, 1.0)
        odd |= negated((x == x) & (weight > 0) & (weight < inf))
        fractional |= floored(weight) < weight
        store(kept, i, x)
        store(factors, i, weight)
    return -1 if count_true(odd) else FRACTIONAL * (count_true(fractional) > 0)


@routine
def keep_weighted(
    values: Floats, weights: Floats, kept: Floats, factors: Floats
) -> tuple[int, int, int]:
    """Pack the points that have a value and a weight, into room for whole vectors.

    Gives their count, that of the NaNs with weight, and a status. It may work in place.
    """
    size = len(values)
    status = _copy_if_plain(values, weights, kept, factors)
    if status >= 0:
        return size, 0, status
    values, weights = span(kept, 0, size), span(factors, 0, size)
    status, count, nans = faults_of(values, weights), 0, weighed_nans(values, weights)
    for i in range(0, size, WIDTH):
        x, weight = load(kept, i), load_padded(weights, i, 0.0)
        counts = (x == x) & (weight > 0) & (weight < inf)
        pack(factors, count, weight, counts)
        count = pack(kept, count, x, counts)
    return count, nans, status
