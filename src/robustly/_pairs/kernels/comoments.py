"""Sums of squares and products about the means, from centred blocks that are joined by merges.

Chan, Golub and LeVeque (1983), "Algorithms for computing the sample variance".
"""

from typing import NamedTuple

from ..._jit.compile import kernel, routine
from ..._jit.instructions.memory import span
from ..._jit.instructions.records import read_record
from ..._jit.instructions.simd import WIDTH, lane_sum, load_padded, minimum, splat, where
from ..._jit.types import Floats, Real
from ..._kernels.moments import BLOCK, Moments, block_moments, merge, no_moments, square_scale
from ..._kernels.moments import FIELDS as MOMENTS

FIELDS = 2 * MOMENTS + 1
_STEP = 2.0**300


class Products(NamedTuple):
    """Of the deviations from the means, in units that keep ``xx * yy`` within float64."""

    size: Real
    xx: Real
    yy: Real
    xy: Real
    x_unit: float
    y_unit: float


class Comoments(NamedTuple):
    x: Moments
    y: Moments
    xy: float  # Each deviation is scaled as in its own variable's moments.


@kernel
def no_comoments() -> Comoments:
    return Comoments(no_moments(), no_moments(), 0.0)


@kernel
def read_comoments(cells: Floats, step: int) -> Comoments:
    return read_record(no_comoments(), cells, step)


@kernel
def _scale(moments: Moments) -> float:
    return square_scale(moments.low, moments.high)


@kernel
def _with_squares(moments: Moments, m2: float) -> Moments:
    return Moments(moments.size, moments.anchor, moments.offset, m2, moments.low, moments.high)


@routine
def _of_one(values: Floats) -> Moments:
    return block_moments(values)


@kernel
def _of_block(x: Floats, y: Floats) -> Comoments:
    """All three sums round alike, so a variable's correlation with itself is exactly 1."""
    a, b = _of_one(x), _of_one(y)
    xx = yy = xy = splat(0.0)
    for i in range(0, len(x), WIDTH):
        dx = load_padded(x, i, a.anchor) * _scale(a) - a.anchor * _scale(a)
        dy = load_padded(y, i, b.anchor) * _scale(b) - b.anchor * _scale(b)
        xx, yy, xy = xx + dx * dx, yy + dy * dy, xy + dx * dy
    u, v = a.offset * _scale(a), b.offset * _scale(b)
    return Comoments(
        _with_squares(a, lane_sum(xx) - u * a.size * u),
        _with_squares(b, lane_sum(yy) - v * a.size * v),
        lane_sum(xy) - u * a.size * v,
    )


@kernel
def _gap(a: Moments, b: Moments, scale: float) -> float:
    return (b.anchor * scale - a.anchor * scale) + (b.offset - a.offset) * scale


@kernel
def _xy_at(own: Comoments, x: Moments, y: Moments) -> float:
    return own.xy * (_scale(x) / _scale(own.x)) * (_scale(y) / _scale(own.y))


@routine
def merged(a: Comoments, b: Comoments) -> Comoments:
    if a.x.size < b.x.size:
        a, b = b, a
    if b.x.size == 0:
        return a
    x, y = merge(a.x, b.x), merge(a.y, b.y)
    between = _gap(a.x, b.x, _scale(x)) * (a.x.size * (b.x.size / x.size))
    return Comoments(x, y, _xy_at(a, x, y) + _xy_at(b, x, y) + between * _gap(a.y, b.y, _scale(y)))


@kernel
def comoments_of(x: Floats, y: Floats) -> Comoments:
    result = no_comoments()
    for start in range(0, len(x), BLOCK):
        count = minimum(BLOCK, len(x) - start)
        block = _of_block(span(x, start, count), span(y, start, count))
        result = merged(result, block) if start else block
    return result


@kernel
def _moderating(squares: float) -> float:
    return where(squares > 1e120, 1 / _STEP, where((squares < 1e-120) & (squares > 0), _STEP, 1.0))


@kernel
def products_of(sums: Comoments) -> Products:
    x, y, xy = sums
    a, b = _moderating(x.m2), _moderating(y.m2)
    units = 1 / (a * _scale(x)), 1 / (b * _scale(y))
    return Products(x.size, x.m2 * a * a, y.m2 * b * b, xy * (a * b), units[0], units[1])
