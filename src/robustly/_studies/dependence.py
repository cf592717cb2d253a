"""Serial dependence and drift in a series, measured on ranks so that outliers cannot hide them."""

import math
from typing import NamedTuple

import numpy as np

LEAST_LENGTH = 8  # Nothing can be told from a shorter series.
_LEAST_FOR_BLOCKS = 20  # In a shorter one, blocks follow chance patterns and narrow the interval.


class Dependence(NamedTuple):
    block: int = 1  # The length for a circular block bootstrap.
    lag_one: float = 0.0
    dependent: bool = False
    trend: float = 0.0  # Spearman's correlation with position.
    drifting: bool = False


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[codes] - len(values) / 2


def _correlations(centred: np.ndarray) -> np.ndarray:
    size = 1 << (2 * len(centred)).bit_length()
    covariances = np.fft.irfft(abs(np.fft.rfft(centred, size)) ** 2, size)[: len(centred)]
    return covariances / max(covariances[0], 1e-300)


def _block_length(correlations: np.ndarray) -> tuple[int, int]:
    """The block length, and the last lag that matters.

    Politis and White (2004), "Automatic block-length selection for the dependent bootstrap", with
    the correction of Patton, Politis and White (2009).
    """
    n = len(correlations)
    run = max(5, math.ceil(math.sqrt(math.log10(n))))
    most = min(math.ceil(math.sqrt(n)) + run, n - 1)
    notable = abs(correlations[1:]) >= 2 * math.sqrt(math.log10(n) / n)
    last = next((lag for lag in range(most) if not notable[lag : lag + run].any()), most)
    lags = np.arange(1, min(2 * max(last, 1), most) + 1)
    tapered = np.minimum(1, 2 * (1 - lags / lags[-1])) * correlations[lags]
    bias, spectrum = 2 * (lags * tapered).sum(), max(abs(1 + 2 * tapered.sum()), 1e-9)
    best = (1.5 * n * (bias / spectrum) ** 2) ** (1 / 3)
    return max(1, round(min(best, 3 * math.sqrt(n), n / 3))), last


def dependence_of(values: np.ndarray) -> Dependence:
    n = len(values)
    if n < LEAST_LENGTH or values.min() == values.max():
        return Dependence()
    ranks, positions = _centred_ranks(values), np.arange(n) - (n - 1) / 2
    correlations = _correlations(ranks)
    block, last = _block_length(correlations)
    slope = (ranks * positions).sum() / (positions * positions).sum()
    trend = slope * positions.std() / ranks.std()
    # Dependence about the trend makes a chance trend likelier, as if the series were shorter.
    memory = max(_correlations(ranks - slope * positions)[1], 0)
    return Dependence(
        block if n >= _LEAST_FOR_BLOCKS and (last > 0 or correlations[1] > 0) else 1,
        float(correlations[1]),
        bool(last > 0 or abs(correlations[1]) > max(2.58 / math.sqrt(n), 0.1)),
        float(trend),
        bool(abs(trend) * math.sqrt(n * (1 - memory) / (1 + memory)) > 3),
    )
