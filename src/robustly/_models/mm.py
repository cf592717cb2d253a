"""MM regression, and the covariance of its coefficients.

Yohai (1987), "High breakdown-point and high efficiency robust estimates for regression".
"""

import numpy as np

from .._jit.entry import Entry
from .._jit.types import Floats
from .._kernels.losses import BIWEIGHT
from . import fitting, linear
from .design import Design
from .factors import Factors, grouping_columns
from .irls import Fit, Problem, is_exact, reweight, terms_of
from .linear import BODY, OBJECTIVE, SETTLED
from .s_search import FINE, search, settled

MANY_INDICATORS = 20  # From here on, random starts are slow and seldom clean.
_COARSE = 0.01
_FLATTEST = 0.25  # Of the average curvature.
_PEERS = 20  # Where fewer rows settle a fitted value, their own residuals tell nothing.


@Entry
def _invert_root(gram: Floats, size: int) -> None:
    linear.invert_root(gram, size)


def _inverse_root(gram: np.ndarray) -> np.ndarray:
    root = np.tril(gram)
    _invert_root.call(root.reshape(-1), len(root))
    return root


def _covariances(problem: Problem, fit: Fit) -> list[np.ndarray]:
    """Sandwiches, in which a row of high leverage has the average terms in place of its own.

    The fit passes near such a row whatever its error. With many rows both are the usual sandwich,
    which allows for unequal variances. With few the first is the weighted form of Koller and Stahel
    (2011), "Sharpening Wald-type inference in robust regression for small samples". The second
    pools little, and so is the larger for a small group that is noisier than the rest.
    """
    design, counts = problem.design, problem.counts
    psi, weights, slopes = terms_of(fit.residuals, fit.scale, problem.loss)
    n, p, kept = counts.sum(), design.size, (counts * weights).sum()
    leverages, inside = np.empty(len(counts)), (counts * slopes).sum()
    root = _inverse_root(design.gram(counts * weights))
    design.over_observations(fitting.leverages, p * p, root, leverages)

    def sandwich(peers: int) -> np.ndarray:
        pooled = np.minimum(peers * leverages, 1)

        def gram_of(terms: np.ndarray) -> np.ndarray:
            average = weights * ((counts * terms).sum() / kept)
            return design.gram(counts * (terms + pooled * (average - terms)))

        # A loss that redescends can leave a few rows with no curvature at all.
        curvatures, axes = np.linalg.eigh(root @ gram_of(slopes) @ root.T)
        axes = root.T @ axes
        bread = axes / np.maximum(curvatures, _FLATTEST * inside / kept) @ axes.T
        return bread @ gram_of(psi * psi) @ bread * fit.scale**2

    spread = (counts * (slopes * (n / inside) - 1) ** 2).sum() / n
    correction = (1 + p / n * spread) ** 2 * n / (n - p)  # Huber's (1973).
    return [sandwich(_PEERS) * correction, sandwich(1)]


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


def _best_fit(problem: Problem, X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Fit:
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


def fit_mm(problem: Problem, X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Fit:
    fit = _best_fit(problem, X, y, rng)
    return fit._replace(covariances=_covariances(problem, fit)) if fit.scale else fit
