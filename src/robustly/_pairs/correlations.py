"""Covariance and the correlations: one declaration each."""

from math import inf
from typing import Literal, get_args

import numpy as np

from .._core import checks
from .._core.kinds import SQUARE
from .._core.types import Number
from .._jit.compile import kernel
from .._jit.instructions.memory import rest, span
from .._jit.instructions.simd import maximum, where
from .._jit.interrupts import interruptibly
from .._jit.types import Real
from .._kernels.missing import NO_RESULT
from .declaration import PairStatistic, Scores, Slider, declare_pairs
from .kernels import concordance, sliding_ranks
from .kernels.comoments import Products
from .kernels.concordance import Concordance, concordance_of, tau_b
from .kernels.formulas import Pairs
from .kernels.orders import CENTRED, centred_ranks
from .kernels.scores import biweight_scores, cosine, long_cosine, normalised
from .matrix import rank_couples
from .ranks import long_order, rank_in_place

CorrelationMethod = Literal["pearson", "spearman", "kendall", "biweight"]


@declare_pairs(gives=SQUARE)
def _covariance(sums: Products, ddof: float) -> Real:
    scaled, unit = sums.xy / maximum(sums.size - ddof, 1e-300), sums.x_unit * sums.y_unit
    first, second = (unit, 1.0) if 0 < unit < inf else (sums.x_unit, sums.y_unit)
    return where(sums.size > ddof, scaled * first * second, NO_RESULT)


@declare_pairs()
def _pearson(sums: Products) -> Real:
    return where(sums.size > 1, normalised(sums.xy, sums.xx, sums.yy), NO_RESULT)


@kernel
def _of_couples(pairs: Pairs, correlation: float) -> float:
    return correlation if len(pairs.x) > 1 else NO_RESULT


def _long_spearman(pairs: Pairs) -> float:
    rank_in_place(pairs.x, CENTRED)
    rank_in_place(pairs.y, CENTRED)
    return _of_couples(pairs, long_cosine.call(pairs.x, pairs.y))


@declare_pairs(
    cost=lambda size: 30 * size,
    workspace=lambda size: 3 * size,
    long=_long_spearman,
    sliding=Slider(sliding_ranks.slide_spearman, sliding_ranks.spearman_space, lambda n: 40 + n),
    scores=Scores(centred_ranks, rank_couples),
)
def _spearman(pairs: Pairs) -> float:
    """Spearman (1904), "The proof and measurement of association between two things"."""
    size = len(pairs.x)
    x = span(pairs.spare, 0, size)
    y = span(pairs.spare, size, size)
    spare = rest(pairs.spare, 2 * size)
    centred_ranks(pairs.x, x, spare)
    centred_ranks(pairs.y, y, spare)
    return _of_couples(pairs, cosine(x, y))


def _long_kendall(pairs: Pairs) -> float:
    by_y = long_order(pairs.y).order
    by_x = long_order(pairs.x.take(by_y >> 1)).order
    space = np.empty(concordance.counting_space(len(by_y)))
    counts = interruptibly(20 * len(by_y), concordance.long_couples.call, by_y, by_x, space)
    with np.errstate(invalid="ignore"):
        return _of_couples(pairs, tau_b(Concordance(*counts)))


@declare_pairs(
    cost=lambda size: 40 * size,
    workspace=concordance.concordance_space,
    long=_long_kendall,
    sliding=Slider(sliding_ranks.slide_kendall, sliding_ranks.kendall_space, lambda n: 40 + n),
)
def _kendall(pairs: Pairs) -> float:
    """Kendall (1945), "The treatment of ties in ranking problems"."""
    return _of_couples(pairs, tau_b(concordance_of(pairs.x, pairs.y, pairs.spare)))


@declare_pairs(
    cost=lambda size: 12 * size, workspace=lambda size: 3 * size, scores=Scores(biweight_scores)
)
def _biweight(pairs: Pairs) -> float:
    """Wilcox, "Introduction to Robust Estimation and Hypothesis Testing": the midcorrelation."""
    size = len(pairs.x)
    x, y = span(pairs.spare, 0, size), span(pairs.spare, size, size)
    biweight_scores(pairs.x, x, rest(pairs.spare, size))
    biweight_scores(pairs.y, y, rest(pairs.spare, 2 * size))
    return _of_couples(pairs, cosine(x, y))


_CORRELATIONS = dict(
    zip(
        get_args(CorrelationMethod), (_pearson(), _spearman(), _kendall(), _biweight()), strict=True
    )
)


def corr(method: str) -> PairStatistic:
    return _CORRELATIONS[checks.choice("method", method, _CORRELATIONS)]


def cov(ddof: Number) -> PairStatistic:
    return _covariance(checks.non_negative("ddof", ddof))


def goes_by_order(statistic: PairStatistic) -> bool:
    return statistic.declared in (_spearman, _kendall)
