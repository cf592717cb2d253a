"""Steps of M- and S-regression, on a table whose last row is the response.

Salibian-Barrera and Yohai (2006), "A fast algorithm for S-regression estimates"; Koller and
Stahel (2017), "Nonsingular subsampling for regression S estimators with categorical predictors".
"""

from collections.abc import Callable

from .._jit.compile import kernel, routine
from .._jit.instructions.memory import rest, span
from .._jit.instructions.simd import (
    WIDTH,
    absolute,
    lane_sum,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
)
from .._jit.types import Floats, FloatTable, Ints
from .._kernels.losses import BIWEIGHT, Psi, terms
from .linear import (
    BLOCK,
    BODY,
    OBJECTIVE,
    SETTLED,
    add_products,
    block_of_floats,
    combine,
    dot,
    fill,
    inner,
    solve,
)

S_CONSTANT = 1.54764  # The biweight's c for a breakdown point of 50%.
S_LOSS = Psi(BIWEIGHT, S_CONSTANT)
_ROUNDING = 2.0**-46


@kernel
def rounding_of(coef: Floats) -> float:
    """Residuals this small are rounding errors of the standardised table."""
    total = 1.0
    for k in range(len(coef)):
        total += absolute(coef[k])
    return _ROUNDING * total


@routine
def find_residuals(table: FloatTable, coef: Floats, start: int, out: Floats) -> None:
    response = len(coef) * table.shape[1] + start
    for i in range(0, len(out), WIDTH):
        store(out, i, load(table, response + i) - combine(table, coef, start + i))


@routine
def add_equations(
    table: FloatTable,
    start: int,
    residuals: Floats,
    counts: Floats,
    loss: Psi,
    scale: float,
    equations: Floats,
) -> None:
    """Add to the normal equations of one reweighted step: the right side, then the matrix."""
    size, weights, pulls = len(table) - 1, block_of_floats(), block_of_floats()
    for first in range(0, len(residuals), BLOCK):
        count = minimum(len(residuals) - first, BLOCK)
        for i in range(0, count, WIDTH):
            r = load(residuals, first + i) * (1 / scale)
            psi, weight, _ = terms(r, loss)
            store(weights, i, weight * load(counts, first + i))
            store(pulls, i, psi * load(counts, first + i))
        add_products(table, size, start + first, span(weights, 0, count), rest(equations, size))
        for k in range(size):
            equations[k] += scale * dot(table, k, start + first, span(pulls, 0, count))


@kernel
def loss_and_slope(residuals: Floats, counts: Floats, v: float) -> tuple[float, float]:
    """sum(rho(r / s)), and a third of its slope in v = 1 / (c s)²."""
    rhos, slopes = splat(0.0), splat(0.0)
    for i in range(0, len(residuals), WIDTH):
        square = minimum(load(residuals, i) * load(residuals, i), 1e250)
        room = maximum(1.0 - square * v, 0.0)
        rhos += load(counts, i) * (1.0 - room * room * room)
        slopes += load(counts, i) * (square * room * room)
    return lane_sum(rhos), lane_sum(slopes)


@kernel
def scale_at(v: float) -> float:
    return 1 / (S_CONSTANT * sqrt(v))


@routine
def m_scale(
    summed: Callable[[Floats, Floats, float], tuple[float, float]],
    fit: Floats,
    counts: Floats,
    target: float,
    state: Floats,
    tol: float,
) -> float:
    """Solve sum(rho(r / s)) = target. It is concave in v, so Newton steps are safe.

    ``summed`` is `loss_and_slope`, and the ``fit`` its residuals; or, in plain Python, a function
    that finds those from the coefficients.
    """
    least = rounding_of(rest(state, BODY))
    reach, shortest = S_CONSTANT * state[OBJECTIVE], S_CONSTANT * least
    v, most = 1 / (reach * reach), 1 / (shortest * shortest)
    # Newton's steps leave an error of about the square of the last, and a search needs little.
    precision = 1e-5 if tol else 0.03
    for _ in range(500):
        loss, slope = summed(fit, counts, v)
        step = (target - loss) / (3 * slope + 1e-300)
        previous, v = v, minimum(maximum(v + step, 0.0), most)
        if absolute(v - previous) <= precision * v:
            break
    return least if v == most else scale_at(v)


@kernel
def take_step(state: Floats, step: Floats, tol: float) -> None:
    coef, square = rest(state, BODY), 0.0
    for k in range(len(coef)):
        coef[k] += step[k]
        square += step[k] * step[k]
    state[SETTLED] = sqrt(square) <= tol * state[OBJECTIVE] + rounding_of(coef)


@routine
def refine(
    table: FloatTable,
    counts: Floats,
    target: float,
    steps: int,
    tol: float,
    state: Floats,
    space: Floats,
) -> None:
    """Lower the M-scale. That is the candidate's objective, and its body is the coefficients."""
    coef, residuals = rest(state, BODY), span(space, 0, len(counts))
    equations = span(space, len(counts), len(coef) * (len(coef) + 1))
    state[SETTLED] = False
    for done in range(steps + 1):
        find_residuals(table, coef, 0, residuals)
        state[OBJECTIVE] = m_scale(loss_and_slope, residuals, counts, target, state, tol)
        if done == steps or state[SETTLED]:
            break
        fill(equations, 0.0)
        add_equations(table, 0, residuals, counts, S_LOSS, state[OBJECTIVE], equations)
        step = span(equations, 0, len(coef))
        solve(rest(equations, len(coef)), step)
        take_step(state, step, tol)


@routine
def fit_elemental(table: FloatTable, count: int, draws: Ints, coef: Floats, space: Floats) -> None:
    """Fit exactly the first independent observations among ``draws`` and those that follow them."""
    size, found = len(coef), 0
    fill(coef, 0.0)
    for attempt in range(len(draws) + count):
        at = draws[attempt] if attempt < len(draws) else (draws[0] + attempt) % count
        direction, miss = span(space, found * size, size), table[size, at]
        for k in range(size):
            direction[k] = table[k, at]
        length, miss = inner(direction, direction), miss - inner(direction, coef)
        for j in range(found):
            earlier = span(space, j * size, size)
            overlap = inner(earlier, direction)
            for k in range(size):
                direction[k] -= overlap * earlier[k]
        left = sqrt(inner(direction, direction))
        if left > 1e-7 * sqrt(length):
            for k in range(size):
                direction[k] /= left
                coef[k] += direction[k] * (miss / left)
            found += 1
            if found == size:
                return
