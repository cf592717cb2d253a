"""Location and covariance of many variables, resistant to outlying rows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._adapters import observations
from ._adapters.unwrap import unwrap
from ._display.results import Result
from ._engine import checks, mcd_factors
from ._engine.design import Design
from ._engine.diagnostics import warn
from ._engine.mcd import search, spread_about
from ._kernels.missing import NO_RESULT
from ._kernels.ranks import EPSILON
from .rolling import rolling


class ExactFitWarning(RuntimeWarning):
    """Most rows lie on one hyperplane, so their covariance is singular."""


@dataclass(frozen=True, repr=False, eq=False)
class MCD(Result):
    """The result of `mcd`.

    ``support`` marks the raw subset. ``distances`` are squared, and ``mask`` flags those past
    ``cutoff``. With an ``exact_fit``, the estimates are the plain ones of the rows on the
    hyperplane, and the other rows are infinitely far.
    """

    location: Any
    covariance: Any
    support: Any
    distances: Any
    mask: Any
    cutoff: float
    exact_fit: bool


def _subset_size(n: int, p: int, support_fraction: Any) -> tuple[int, float]:
    if p == 0 or n < p + 2:
        raise ValueError(
            f"too few rows: X must have columns, and two more usable rows than columns; "
            f"got {n} rows of {p}"
        )
    least = (n + p + 1) // 2
    if support_fraction is None:
        return least, 0.5
    fraction = checks.number("support_fraction", support_fraction, 0.5, 1, "[]")
    return max(least, math.floor(fraction * n * (1 + 4 * EPSILON))), fraction


def _tightest_run(values: np.ndarray, h: int) -> np.ndarray:
    """For one variable the best subset is a run of the sorted values."""
    order, support = np.argsort(values, kind="stable"), np.zeros(len(values), bool)
    start = np.argmin(rolling(values[order], h).var()[h - 1 :])
    support[order[start : start + h]] = True
    return support


def mcd(
    X: Any, *, support_fraction: float | None = None, rng: Any = None, nan_policy: str = "raise"
) -> MCD:
    """The minimum covariance determinant estimate, reweighted and corrected as in R's robustbase.

    It finds the h rows whose covariance has the least determinant, then takes the mean and
    covariance of all rows within their 0.975 chi-square quantile.

    Parameters
    ----------
    X
        A row for each observation; a vector is one column.
    support_fraction
        h / n, from 0.5 to 1. The default and least h, (n + p + 1) // 2, resists most outliers.
    rng, nan_policy
        As in `regress`. A dropped row has a distance of NaN, and is not flagged.

    References
    ----------
    Rousseeuw and Van Driessen (1999), "A fast algorithm for the minimum covariance determinant
    estimator".

    Examples
    --------
    >>> points = np.random.default_rng(0).normal(size=(200, 2))
    >>> points[:40] += 9
    >>> print(rb.mcd(points, rng=0).mask[:40].all())
    True
    """
    generator, box = checks.generator(rng), unwrap(X, "X")
    matrix = observations.matrix_of(box)
    usable = observations.usable_rows([box], [matrix], nan_policy)
    rows = matrix if usable.all() else matrix[usable]
    n, p = rows.shape
    h, fraction = _subset_size(n, p, support_fraction)
    design = Design(rows, True)
    design.whiten()
    support = _tightest_run(design.table[1, :n], h) if p == 1 else search(design, h, generator)
    cutoff, factor = mcd_factors.chi_square_quantile(0.975, p), 1.0
    spread = spread_about(design, support)
    kept = np.isfinite(spread.distances)
    if not spread.singular:
        raw = mcd_factors.consistency(p, h / n)
        raw *= mcd_factors.small_sample(mcd_factors.RAW, p, n, fraction)
        kept = spread.distances < cutoff * raw
    spread = spread_about(design, kept)
    if spread.singular:
        warn(
            f"exact fit: {kept.sum()} of {n} rows of X lie on one hyperplane, so the covariance "
            "is singular; look for constant, collinear or mostly tied columns",
            ExactFitWarning,
        )
    elif not kept.all():
        factor = mcd_factors.consistency(p, kept.mean())
        factor *= mcd_factors.small_sample(mcd_factors.REWEIGHTED, p, n, fraction)
    gaps = np.ascontiguousarray((rows[kept] - design.center[1:]).T)
    shift = gaps.mean(axis=1)
    gaps -= shift[:, None]
    covariance = np.einsum("jn,kn->jk", gaps, gaps) * (factor / (kept.sum() - 1))
    members, distances = np.zeros(len(matrix), bool), np.full(len(matrix), NO_RESULT)
    members[usable], distances[usable] = support, spread.distances / factor
    location, flagged = design.center[1:] + shift, distances > cutoff
    with np.errstate(over="ignore"):
        location, covariance, distances = (
            part.astype(box.data.dtype, copy=False) for part in (location, covariance, distances)
        )
    return MCD(
        observations.by_column(box, location),
        observations.by_column(box, covariance),
        observations.by_row([box], members),
        observations.by_row([box], distances),
        observations.by_row([box], flagged),
        cutoff,
        spread.singular,
    )
