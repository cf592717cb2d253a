"""Iterated sigma clipping. In sorted values, what is kept is always one run."""

import sys
from math import nan

from .._jit.compile import kernel, routine
from .._jit.memory import span
from .._jit.simd import WIDTH, count_true, load_padded
from .._jit.types import Floats
from .missing import NO_RESULT
from .moments import moments_of, std_of
from .order import NORMAL_MAD, median_of, raw_mad_of
from .samples import Scratch
from .status import OK, TOO_FEW

_LARGEST = sys.float_info.max


@kernel
def _between(ordered: Floats, lower: float, upper: float) -> Scratch:
    below, inside = 0, 0
    for i in range(0, len(ordered), WIDTH):
        vector = load_padded(ordered, i, nan)
        below += count_true(vector < lower)
        inside += count_true((vector >= lower) & (vector <= upper))
    return Scratch(span(ordered, below, inside), ordered, inside >= 0)


@routine
def _describe(kept: Scratch) -> tuple[float, float, float]:
    if kept.size() == 0:
        return NO_RESULT, NO_RESULT, NO_RESULT
    moments = moments_of(kept.values)
    return moments.anchor + moments.offset, median_of(kept), std_of(moments, 0.0)


@kernel
def sigma_clip(sample: Scratch, params: Floats, out: Floats) -> int:
    """params: sigma, whether to centre on the mean, whether to spread by the MAD, max_iter.

    Gives the mean, median, standard deviation and count of what is kept, and the bounds.
    """
    ordered = sample.ascending().values
    lower, upper, rounds = -_LARGEST, _LARGEST, 0
    kept = _between(ordered, lower, upper)
    mean, median, std = _describe(kept)
    while kept.size() and rounds < params[3]:
        reach = params[0] * (NORMAL_MAD * raw_mad_of(kept, median) if params[2] else std)
        center = mean if params[1] else median
        lower, upper, rounds = (
            max(center - reach, -_LARGEST),
            min(center + reach, _LARGEST),
            rounds + 1,
        )
        before, kept = kept.size(), _between(kept.values, lower, upper)
        if kept.size() == before:
            break
        mean, median, std = _describe(kept)
    # The last bounds may take back a value that an earlier round dropped.
    final = _between(ordered, lower, upper)
    if final.size() != kept.size():
        mean, median, std = _describe(final)
    out[0], out[1], out[2], out[3], out[4], out[5] = mean, median, std, final.size(), lower, upper
    return OK if final.size() else TOO_FEW
