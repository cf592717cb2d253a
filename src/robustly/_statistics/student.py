"""Student's t distribution, accurate far into its tails."""

import math
from statistics import NormalDist

_MOST_STEPS = 10_000


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of the incomplete beta function (DLMF 8.17.22), by Lentz's method."""
    value, upper, lower = 1.0, 1.0, 0.0
    for step in range(1, _MOST_STEPS):
        m = step // 2
        term = x * (-(a + m) * (a + b + m) if step % 2 else m * (b - m))
        term /= (a + step - 1) * (a + step)
        lower = 1 / (1 + term * lower or 1e-300)
        upper = 1 + term / upper or 1e-300
        value *= upper * lower
        if abs(upper * lower - 1) < 1e-15:
            break
    return 1 / value


def _log_tails(t: float, freedom: float) -> tuple[float, float]:
    """The logarithms of P(|T| > t), and of how fast that falls with log t."""
    half, odds = freedom / 2, t * t / freedom
    log_beta = math.lgamma(half) + math.lgamma(0.5) - math.lgamma(half + 0.5)
    log_front = math.log(odds) / 2 - (half + 0.5) * math.log1p(odds) - log_beta
    if odds * (half + 1) > 1.5:
        log_tails = log_front + math.log(_beta_fraction(half, 0.5, 1 / (1 + odds)) / half)
    else:
        middle = 2 * math.exp(log_front) * _beta_fraction(0.5, half, odds / (1 + odds))
        log_tails = math.log1p(-middle)
    return log_tails, log_front + math.log(2)


def pvalue(t: float, freedom: float) -> float:
    """Two-sided."""
    if math.isnan(t) or not freedom > 0:
        return math.nan
    if not 1e-100 < abs(t) < 1e150:
        return float(abs(t) < 1)
    return math.exp(_log_tails(abs(t), freedom)[0])


def critical(chance: float, freedom: float) -> float:
    """The t whose `pvalue` is ``chance``. Newton's steps, on logarithms, where it is concave."""
    if not freedom > 0:
        return math.nan
    z = -NormalDist().inv_cdf(chance / 2)
    t = z + (z**3 + z) / (4 * freedom)
    for _ in range(100 if t > 0 else 0):
        log_tails, log_fall = _log_tails(t, freedom)
        step = (log_tails - math.log(chance)) * math.exp(log_tails - log_fall)
        t *= math.exp(step)
        if abs(step) < 1e-8:
            break
    return t
