"""The factors that make a trimmed covariance unbiased on normal data, as in R's robustbase.

Consistency: Croux and Haesbroeck (1999), "Influence function and efficiency of the minimum
covariance determinant scatter matrix estimator". Small samples: Pison, Van Aelst and Willems
(2002), "Small sample corrections for LTS and MCD".
"""

import functools
import math
from typing import NamedTuple


class Fitted(NamedTuple):
    """Curves 1 - exp(a) / n**b, each for subsets of 50% and of 87.5%."""

    one: tuple[tuple[float, float], ...]  # (a, b) for one variable.
    two: tuple[tuple[float, float], ...]
    more: tuple[tuple[float, float, float, float], ...]  # Through c / p**e at n = 2p² and 3p².
    simulated: dict[int, tuple[float, ...]]  # By p: the factors at 50%, for n from 2p.


# fmt: off
RAW = Fitted(
    ((0.262024211897096, 0.604756680630497), (-0.351584646688712, 1.01646567502486)),
    ((0.673292623522027, 0.691365864961895), (0.446537815635445, 1.06690782995919)),
    ((1.42764571687802, 1.26263336932151, 1.06141115981725, 1.28907991440387),
     (0.455179464070565, 1.11192541278794, 0.294241208320834, 1.09649329149811)),
    {1: (3.075819,),
     2: (3.15342, 1.799889, 2.258497),
     3: (2.12777, 2.718898, 1.993509, 2.220433, 1.820585),
     4: (2.950549, 2.145387, 2.382224, 1.927077, 2.032489, 1.8371),
     5: (2.229573, 2.494447, 2.016117, 2.190061, 1.877996, 1.978964, 1.767284),
     6: (2.580264, 2.109121, 2.240741, 1.944719, 2.043397, 1.821808, 1.89725),
     7: (2.165233, 2.320281, 2.007836, 2.086471, 1.884052, 1.950563, 1.76926),
     8: (2.340443, 2.048262, 2.161097, 1.926082, 1.995422),
     9: (2.093386, 2.185793, 1.948989)},
)
REWEIGHTED = Fitted(
    ((1.11098143415027, 1.5182890270453), (-0.66046776772861, 0.88939595831888)),
    ((3.11101712909049, 1.91401056721863), (0.79473550581058, 1.10081930350091)),
    ((1.02842572724793, 1.67659883081926, 0.26800273450853, 1.35968562893582),
     (0.544482443573914, 1.25994483222292, 0.343791072183285, 1.25159004257133)),
    {1: (0.984724,),
     2: (2.216302, 1.418526, 1.635601),
     3: (1.73511, 2.06681, 1.545905, 1.659655, 1.456835),
     4: (2.388892, 1.847626, 1.96998, 1.630723, 1.701272, 1.521008),
     5: (1.968153, 2.168931, 1.784373, 1.894409, 1.667912, 1.693007, 1.545176),
     6: (2.275891, 1.866587, 2.014249, 1.750567, 1.829363, 1.650019, 1.689043),
     7: (1.95771, 2.074066, 1.847385, 1.905408, 1.71393, 1.768425, 1.63908),
     8: (2.164121, 1.871024, 1.979485, 1.782417, 1.84489),
     9: (1.938822, 2.050409, 1.834863)},
)
# fmt: on


def chi_square_cdf(x: float, freedom: int) -> float:
    a, half = freedom / 2, x / 2
    total, term = 0.0, math.exp(a * math.log(half) - half - math.lgamma(a + 1))
    while total + term > total:
        total, a = total + term, a + 1
        term *= half / a
    return total


@functools.lru_cache
def chi_square_quantile(probability: float, freedom: int) -> float:
    low, high = 0.0, freedom + 15 * math.sqrt(freedom) + 60
    while low < (middle := (low + high) / 2) < high:
        low, high = (
            (middle, high) if chi_square_cdf(middle, freedom) < probability else (low, middle)
        )
    return high


def consistency(p: int, share: float) -> float:
    return 1.0 if share == 1 else share / chi_square_cdf(chi_square_quantile(share, p), p + 2)


def small_sample(fitted: Fitted, p: int, n: int, fraction: float) -> float:
    simulated = fitted.simulated.get(p, ())
    if fraction == 0.5 and 0 <= n - 2 * p < len(simulated):
        return simulated[n - 2 * p]
    if p <= 2:
        shortfalls = [math.exp(a) / n**b for a, b in (fitted.one, fitted.two)[p - 1]]
    else:
        along = math.log(n / (2 * p * p)) / math.log(1.5)
        shortfalls = [
            (c2 / p**e2) ** (1 - along) * (c3 / p**e3) ** along for c2, e2, c3, e3 in fitted.more
        ]
    half, most = shortfalls
    if fraction <= 0.875:
        shortfall = half + (most - half) * (fraction - 0.5) / 0.375
    else:
        shortfall = most * (1 - fraction) / 0.125
    return 1 / (1 - shortfall) if shortfall < 1 else 1.0  # The curves fail for the tiniest samples.
