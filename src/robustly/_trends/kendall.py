"""The Mann-Kendall test and the ranks that bound Sen's slope, from counts of pairs.

Mann (1945), "Nonparametric tests against trend"; Kendall (1975), "Rank Correlation Methods".
"""

from math import erfc, exp, floor, inf, log, sqrt
from typing import NamedTuple

from .._jit.compile import kernel
from .._jit.instructions.simd import maximum
from .persistence import Allowance


class Ties(NamedTuple):
    """Sums over the groups of t equal values."""

    pairs: float  # t (t - 1)
    triples: float  # t (t - 1) (t - 2)

    @kernel
    def changed(self, equal: int, change: int) -> "Ties":
        """With one value more (1) or fewer (-1), which equals so many others."""
        triples = change * 3 * equal * (equal - 1)
        return Ties(self.pairs + change * 2 * equal, self.triples + triples)

    @kernel
    def correction(self) -> float:
        """t (t - 1) (2 t + 5)"""
        return 2 * self.triples + 9 * self.pairs


@kernel
def variances(n: float, x: Ties, y: Ties) -> tuple[float, float]:
    """Of one season's score: in full, and without the terms that need ties in both x and y."""
    plain = (n * (n - 1) * (2 * n + 5) - x.correction() - y.correction()) / 18
    both = x.pairs * y.pairs / maximum(2 * n * (n - 1), 1.0)
    return plain + both + x.triples * y.triples / maximum(9 * n * (n - 1) * (n - 2), 1.0), plain


@kernel
def _as_normal(t: float, freedom: float) -> float:
    """Wallace (1959), "Bounds on normal approximations to Student's and the chi-square
    distributions".
    """
    return (8 * freedom + 1) / (8 * freedom + 3) * sqrt(freedom * log(1 + t * t / freedom))


@kernel
def _as_student(z: float, freedom: float) -> float:
    root = z * (8 * freedom + 3) / (8 * freedom + 1)
    return sqrt(freedom * (exp(root * root / freedom) - 1))


@kernel
def _nearest_even(value: float) -> int:
    up = floor(value + 0.5)
    return up - (up & 1) if up - value == 0.5 else up


class Kendall(NamedTuple):
    """Each field is summed over the seasons.

    A score cannot pass the number of pairs, so against a widened variance even a series that only
    rises would look like chance. That variance therefore shrinks by 1 - tau ** 4, where tau is the
    score's share of the pairs. No result is bolder than the classic one.
    """

    pairs: int  # With distinct x.
    score: float  # The rising pairs less the falling ones.
    variance: float
    plain_variance: float

    @kernel
    def pvalue(self, allowance: Allowance) -> float:
        if abs(self.score) <= 1:
            return 1.0
        z, tau = (abs(self.score) - 1) / sqrt(self.variance), self.score / self.pairs
        if allowance.freedom < inf and abs(tau) < 1:
            t = z / sqrt(allowance.inflation * (1 - tau**4))
            z = min(z, _as_normal(t, allowance.freedom))
        return erfc(z / sqrt(2.0))

    @kernel
    def interval_ranks(self, z: float, allowance: Allowance) -> tuple[int, int]:
        """Sen's equation 2.6, rounded as in SciPy."""
        pairs, variance = self.pairs, max(self.plain_variance, 0.0)
        reach = z * sqrt(variance)
        if allowance.freedom < inf:  # The score at which `pvalue` reaches the level.
            k = _as_student(z, allowance.freedom) ** 2 * allowance.inflation * variance
            k = k / pairs / pairs
            reach = max(reach, pairs * sqrt(2 * k / (1 + sqrt(1 + 4 * k * k))))
        low, high = _nearest_even((pairs - reach) / 2) - 1, _nearest_even((pairs + reach) / 2)
        return min(max(low, 0), (pairs - 1) // 2), min(max(high, pairs // 2), pairs - 1)
