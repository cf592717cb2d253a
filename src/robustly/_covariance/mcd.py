"""The minimum covariance determinant: the raw subset, then its reweighting and corrections."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._containers.unwrap import unwrap
from .._core import checks
from .._core.diagnostics import ExactFitWarning, warn
from .._core.types import Container, Labelled, Number, Seed
from .._display.results import Result
from .._jit.interrupts import interruptibly
from .._kernels.missing import NO_RESULT
from .._kernels.ranks import EPSILON
from .._regression import observations
from .._regression.design import Design, longest_step
from .._statistics.moments import var
from .._windows.scope import windowed
from . import mcd_factors
from .mcd_search import Spread, search, spread_about

_RESOLVED = 1e12  # In a column's usual deviations.


@dataclass(frozen=True, repr=False, eq=False)
class MCD(Result):
    """The result of `mcd`.

    ``support`` marks the raw subset. ``distances`` are squared, and ``mask`` flags those past
    ``cutoff``. With an ``exact_fit``, the estimates are the plain ones of the rows on the
    hyperplane, and the other rows are infinitely far.
    """

    location: Labelled
    covariance: Labelled
    support: Labelled
    distances: Labelled
    mask: Labelled
    cutoff: float
    exact_fit: bool


def _subset_size(n: int, p: int, support_fraction: Number | None) -> tuple[int, float]:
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
    start = np.argmin(windowed(values[order], h).reduce(var(1))[h - 1 :])
    support[order[start : start + h]] = True
    return support


class _Subsets(NamedTuple):
    center: np.ndarray
    support: np.ndarray
    kept: np.ndarray
    spread: Spread  # About the rows that are kept.


def _refuse_fill_values(design: Design, rows: np.ndarray, support: np.ndarray) -> None:
    """Beside such values, rounding leaves nothing of the others."""
    if abs(design.table[:, : design.count] * support).max() <= _RESOLVED:
        return
    with np.errstate(over="ignore"):
        far = abs(rows - design.center[1:]) / design.unit[1:]
    row, column = np.unravel_index(np.argmax(np.where(support[:, None], far, 0)), far.shape)
    raise ValueError(
        f"too many rows of X have values vastly far from the rest, such as {rows[row, column]:g} "
        f"in column {column}: no {support.sum()} rows are free of them. If they are fill values, "
        "mask them, or make them NaN and pass nan_policy='omit'"
    )


def _subsets(
    rows: np.ndarray, h: int, fraction: float, cutoff: float, rng: np.random.Generator
) -> _Subsets:
    (n, p), design = rows.shape, Design(rows, True)
    design.whiten()
    support = _tightest_run(design.table[1, :n], h) if p == 1 else search(design, h, rng)
    if p > 1:
        _refuse_fill_values(design, rows, support)
    spread = spread_about(design, support)
    kept = np.isfinite(spread.distances)
    if not spread.singular:
        raw = mcd_factors.consistency(p, h / n)
        raw *= mcd_factors.small_sample(mcd_factors.RAW, p, n, fraction)
        kept = spread.distances < cutoff * raw
    return _Subsets(design.center[1:], support, kept, spread_about(design, kept))


def fit_mcd(X: Container, support_fraction: Number | None, rng: Seed, nan_policy: str) -> MCD:
    generator, box = checks.steady_generator(rng), unwrap(X, "X")
    matrix = observations.matrix_of(box)
    usable = observations.usable_rows([box], [matrix], nan_policy)
    rows = matrix if usable.all() else matrix[usable]
    n, p = rows.shape
    h, fraction = _subset_size(n, p, support_fraction)
    cutoff, factor = mcd_factors.chi_square_quantile(0.975, p), 1.0
    center, support, kept, spread = interruptibly(
        longest_step(n, p), _subsets, rows, h, fraction, cutoff, generator
    )
    if spread.singular:
        warn(
            f"exact fit: {kept.sum()} of {n} rows of X lie on one hyperplane, so the covariance "
            "is singular; look for constant, collinear or mostly tied columns",
            ExactFitWarning,
        )
    elif not kept.all():
        factor = mcd_factors.consistency(p, 0.975)  # The share of clean rows that is kept.
        factor *= mcd_factors.small_sample(mcd_factors.REWEIGHTED, p, n, fraction)
    gaps = np.ascontiguousarray((rows[kept] - center).T)
    shift = gaps.mean(axis=1)
    gaps -= shift[:, None]
    covariance = np.einsum("jn,kn->jk", gaps, gaps) * (factor / (kept.sum() - 1))
    members, distances = np.zeros(len(matrix), bool), np.full(len(matrix), NO_RESULT)
    members[usable], distances[usable] = support, spread.distances / factor
    location, flagged = center + shift, distances > cutoff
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
