"""Intervals and standard errors that need no resampling."""

from math import exp, inf, lgamma, log, sqrt
from typing import Any

from .._jit.compile import kernel
from .._jit.memory import span
from .._jit.simd import maximum, minimum
from .._jit.types import Floats
from .missing import NO_RESULT
from .moments import moments_of, std_of
from .order import kept_ranks
from .samples import Scratch
from .status import OK, TOO_FEW


@kernel
def _tail_count(n: int, tail: float) -> int:
    """The greatest k with P(B < k) <= tail, for B binomial with n trials at one half."""
    k = int(maximum(n / 2 - 6 * sqrt(n), 0.0))  # Less than 1e-31 lies below this.
    term = exp(lgamma(n + 1.0) - lgamma(k + 1.0) - lgamma(n - k + 1.0) - n * log(2.0))
    total = term
    while total <= tail * (1 + 1e-12) and 2 * k + 2 <= n:
        term *= (n - k) / (k + 1)
        total, k = total + term, k + 1
    return k


@kernel
def median_interval(sample: Any, params: Floats, out: Floats) -> int:
    """params: each tail's probability. Thompson (1936), "On confidence ranges for the median"."""
    k = _tail_count(sample.size(), params[0])
    out[0], out[1] = sample.order_pair(k - 1, sample.size() - k) if k else (-inf, inf)
    return OK


@kernel
def trimmed_mean_stderr(sample: Scratch, params: Floats, out: Floats) -> int:
    """params: as for `kept_ranks`."""
    n = sample.size()
    if n < 2:
        out[0] = NO_RESULT
        return TOO_FEW
    low, high = sample.order_pair(*kept_ranks(sample, params))
    clamped = span(sample.spare, 0, n)
    for i in range(n):
        clamped[i] = minimum(maximum(sample.values[i], low), high)
    out[0] = std_of(moments_of(clamped), 1.0) / sqrt(n) / (params[1] - params[0])
    return OK
