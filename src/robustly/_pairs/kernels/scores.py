"""Correlations that are the cosine between the scores of two variables."""

from math import inf, nan

from ..._jit.compile import kernel, routine
from ..._jit.entry import Entry
from ..._jit.instructions.memory import cell, span
from ..._jit.instructions.simd import (
    WIDTH,
    absolute,
    lane_sum,
    load_padded,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from ..._jit.types import Floats, Real
from ..._kernels.order import median_of, raw_mad_of
from ..._kernels.samples.listed import in_any_order

_BIWEIGHT_C = 9.0


@kernel
def normalised(xy: Real, xx: Real, yy: Real) -> Real:
    """Rounding cannot take it past 1, and a side that is constant makes it NaN."""
    product = xx * yy
    return where(product > 0, maximum(-1.0, minimum(1.0, xy / sqrt(product))), nan)


@kernel
def cosine(a: Floats, b: Floats) -> float:
    aa = bb = ab = splat(0.0)
    for i in range(0, len(a), WIDTH):
        u, v = load_padded(a, i, 0.0), load_padded(b, i, 0.0)
        aa, bb, ab = aa + u * u, bb + v * v, ab + u * v
    return normalised(lane_sum(ab), lane_sum(aa), lane_sum(bb))


long_cosine = Entry(cosine)


@routine
def biweight_scores(values: Floats, scores: Floats, spare: Floats) -> None:
    """u (1 - u ** 2) ** 2 within 9 MADs of the median, where u is 1; all 0 if the MAD is."""
    for i in range(len(values)):
        store(scores, i, cell(values, i))
    sample = in_any_order(span(scores, 0, len(values)), spare)
    center = median_of(sample)
    spread = raw_mad_of(sample, center)
    spread = spread if spread < inf else nan
    for i in range(len(values)):
        u = (cell(values, i) - center) / spread * (1 / _BIWEIGHT_C)
        store(scores, i, where(absolute(u) < 1, u * (1 - u * u) * (1 - u * u), 0.0))
