"""Small dense algebra on tables with a row for each variable and a column for each observation.

Tables are padded to whole vectors. Sums run in a fixed order, where BLAS's depends on its threads.
"""

from numba import types

from .._jit.compile import kernel, routine
from .._jit.instructions.memory import cell, span, stack_array
from .._jit.instructions.simd import WIDTH, lane_sum, load, maximum, minimum, splat, sqrt, store
from .._jit.types import Floats, FloatTable, Real

BLOCK = 256  # This many observations of a few dozen variables stay in the first cache.
OBJECTIVE, SETTLED, BODY = range(3)  # The places in the state of a search's candidate.
_LEAST_PIVOT = 1e-14

block_of_floats = stack_array(types.float64, BLOCK)


@kernel
def combine(table: FloatTable, coef: Floats, at: int) -> Real:
    """The sum of the first rows times ``coef``, for a vector of observations."""
    total, pitch = splat(0.0), table.shape[1]
    for k in range(len(coef)):
        total += load(table, k * pitch + at) * cell(coef, k)
    return total


@kernel
def dot(table: FloatTable, row: int, start: int, factors: Floats) -> float:
    total = splat(0.0)
    for i in range(0, len(factors), WIDTH):
        total += load(table, row * table.shape[1] + start + i) * load(factors, i)
    return lane_sum(total)


@routine
def add_products(table: FloatTable, size: int, start: int, weights: Floats, gram: Floats) -> None:
    """Add the first ``size`` rows' weighted products to the lower triangle of ``gram``."""
    weighted, pitch = block_of_floats(), table.shape[1]
    for first in range(0, len(weights), BLOCK):
        count, at = minimum(len(weights) - first, BLOCK), start + first
        for j in range(size):
            for i in range(0, count, WIDTH):
                store(weighted, i, load(table, j * pitch + at + i) * load(weights, first + i))
            for k in range(0, j + 1, 4):
                # Four sums at once hide the latency of an addition.
                rows = (k, minimum(k + 1, j), minimum(k + 2, j), minimum(k + 3, j))
                a, b, c, d = splat(0.0), splat(0.0), splat(0.0), splat(0.0)
                for i in range(0, count, WIDTH):
                    factor = load(weighted, i)
                    a += factor * load(table, rows[0] * pitch + at + i)
                    b += factor * load(table, rows[1] * pitch + at + i)
                    c += factor * load(table, rows[2] * pitch + at + i)
                    d += factor * load(table, rows[3] * pitch + at + i)
                sums = (lane_sum(a), lane_sum(b), lane_sum(c), lane_sum(d))
                for offset in range(minimum(4, j + 1 - k)):
                    gram[j * size + k + offset] += sums[offset]


@kernel
def fill(values: Floats, value: float) -> None:
    for i in range(len(values)):
        store(values, i, value)


@kernel
def inner(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += cell(a, i) * cell(b, i)
    return total


@routine
def invert_root(gram: Floats, size: int) -> None:
    """Replace a lower triangle with the inverse of its Cholesky factor, flooring the pivots."""
    least = _LEAST_PIVOT**2 * gram[0] + 1e-300
    for j in range(size):
        row = span(gram, j * size, j + 1)
        for k in range(j):
            row[k] = (row[k] - inner(span(gram, k * size, k), row)) * gram[k * size + k]
        pivot = maximum(row[j] - inner(span(row, 0, j), row), _LEAST_PIVOT * row[j] + least)
        row[j] = 1 / sqrt(pivot)
    for j in range(size):
        row = span(gram, j * size, j + 1)
        for k in range(j):
            total = 0.0
            for i in range(k, j):
                total += cell(row, i) * cell(gram, i * size + k)
            row[k] = -total * row[j]


@routine
def solve(gram: Floats, right: Floats) -> None:
    """Replace ``right`` with the solution of the normal equations, spoiling ``gram``."""
    size = len(right)
    invert_root(gram, size)
    for j in range(size - 1, -1, -1):
        right[j] = inner(span(gram, j * size, j + 1), right)
    for k in range(size):
        total = 0.0
        for j in range(k, size):
            total += gram[j * size + k] * right[j]
        right[k] = total
