"""The accumulator for rolling skewness and kurtosis, in the manner of those in `sliding`."""

from typing import NamedTuple

from ..._jit.compile import kernel
from ..._jit.instructions.simd import absolute, maximum, where
from ..._jit.types import Real
from ..._kernels.protocols import Accumulator
from ..._kernels.shape import LEAST_UNIT, Powers, plus_powers, shape_of, shifted


class _Shape(NamedTuple):
    size: Real
    shift: Real  # Half of the first value, which is in every window that uses this state.
    unit: Real  # The furthest that a half has been from it, so that no power leaves float64.
    sums: Powers


@kernel
def _no_shape(zero: Real) -> _Shape:
    return _Shape(zero, zero, zero + LEAST_UNIT, Powers(zero, zero, zero, zero))


@kernel
def _in_unit(state: _Shape, unit: Real, inverse: Real) -> Powers:
    ratio = where(unit > state.unit, state.unit * inverse, 1.0)
    square, sums = ratio * ratio, state.sums
    return Powers(
        sums.linear * ratio,
        sums.square * square,
        sums.cube * square * ratio,
        sums.fourth * square * square,
    )


@kernel
def _add_powers(state: _Shape, x: Real) -> _Shape:
    present = x == x
    shift = where(present & (state.size == 0), 0.5 * x, state.shift)
    gap = where(present, 0.5 * x - shift, 0.0)
    unit = maximum(absolute(gap), state.unit)
    inverse = 1.0 / unit
    sums = plus_powers(_in_unit(state, unit, inverse), gap * inverse)
    return _Shape(where(present, state.size + 1, state.size), shift, unit, sums)


@kernel
def _finish_shape(a: _Shape, b: _Shape, fourth: bool, bias: bool) -> tuple[Real, Real]:
    gap = where(a.size * b.size > 0, b.shift - a.shift, 0.0)
    unit = maximum(absolute(gap), maximum(a.unit, b.unit))
    inverse = 1.0 / unit
    ours = _in_unit(a, unit, inverse)
    theirs = shifted(_in_unit(b, unit, inverse), b.size, gap * inverse)
    sums = Powers(
        ours.linear + theirs.linear,
        ours.square + theirs.square,
        ours.cube + theirs.cube,
        ours.fourth + theirs.fourth,
    )
    return shape_of(sums, a.size + b.size, fourth, bias), a.size


SHAPE = Accumulator(_no_shape, _add_powers, _finish_shape)
