"""MM regression.

Yohai (1987), "High breakdown-point and high efficiency robust estimates for regression".
"""

import numpy as np

from .._kernels.losses import BIWEIGHT
from .design import Design
from .factors import Factors, grouping_columns
from .irls import Fit, Problem, is_exact, reweight
from .linear import BODY, OBJECTIVE, SETTLED
from .s_search import FINE, search, settled

MANY_INDICATORS = 20  # From here on, random starts are slow and seldom clean.
_COARSE = 0.01


def _rejected(problem: Problem, fit: Fit, scale: float) -> float:
    """The biweight's loss, which is about the number of rows that a fit gives up."""
    reach = problem.loss.a if problem.loss.kind == BIWEIGHT else 4.685
    room = np.maximum(1 - np.square(fit.residuals / (reach * scale)), 0)
    return float((problem.counts * (1 - room**3)).sum())


def _from_state(problem: Problem, state: np.ndarray) -> Fit:
    fit = reweight(problem, state[BODY:], lambda _: state[OBJECTIVE])
    return fit._replace(converged=fit.converged and bool(state[SETTLED] or fit.scale == 0))


def _from_groups(problem: Problem, factors: Factors, start: np.ndarray, tol: float) -> Fit:
    """S-steps wander within small groups, so only the scale and the slopes are taken from them."""
    state = settled(problem, np.r_[np.ones(BODY), start][None], tol)
    if not is_exact(state[OBJECTIVE], state[BODY:]):
        state[BODY:] = factors.start(factors.slopes_in(state[BODY:]))
    return _from_state(problem, state)


def fit_mm(problem: Problem, X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Fit:
    coded, sparse = grouping_columns(X)
    if not (coded | sparse).any():
        return _from_state(problem, search(problem, rng))
    factors = Factors(problem, Design(X, problem.design.size > X.shape[1], y), coded | sparse)
    if coded.sum() >= MANY_INDICATORS and not sparse.any():
        return _from_groups(problem, factors, factors.start(factors.slopes(rng)), _COARSE)
    state = search(problem, rng)
    fit, scale = _from_state(problem, state), state[OBJECTIVE]
    start = factors.start(factors.slopes_in(fit.coef))
    if abs(problem.residuals(start) - fit.residuals).max() <= 2 * scale:
        return fit
    other = _from_groups(problem, factors, start, FINE)
    better = _rejected(problem, other, scale) < _rejected(problem, fit, scale) - 0.1
    return other if better else fit
