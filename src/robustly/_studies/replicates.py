"""Bootstrap and jackknife replicates of a statistic of one sample."""

from collections.abc import Callable, Iterable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from .._core.diagnostics import optional_import
from .._core.drivers.binding import NO_INTS
from .._core.statistic import Statistic
from .._kernels.ranks import midpoint
from .._kernels.status import TOO_FEW
from .._statistics.order import MEDIAN
from . import draws

JACKKNIFE_SIZE = 2000  # In longer samples, most of the jackknife is interpolated by rank.


class Replicator(NamedTuple):
    values: np.ndarray
    function: Callable[[np.ndarray], object]
    compiled: Statistic | None  # What ``function`` computes, if it is one of our estimators.
    progress: bool = False

    def _compiled(self, count: int, block: int, seed: int, left_out: np.ndarray) -> np.ndarray:
        assert self.compiled is not None
        n, out = len(self.values), np.empty(count)
        job, cost = self.compiled.job(n, False), count * n * (self.compiled.estimator.cost + 1)
        arguments = job, self.values, block, seed, left_out, out
        status = draws.replicate.run(count, 0, cost, *arguments, space=job.spare + n + job.slots)
        # A jackknife with too few values only means no acceleration.
        self.compiled.report(status & ~TOO_FEW if len(left_out) else status, "omit")
        return out

    def _looped(self, samples: Iterable[np.ndarray], count: int, label: str) -> np.ndarray:
        if self.progress:
            samples = optional_import("tqdm.auto", "progress").tqdm(samples, label, count)
        return np.array([self.function(sample) for sample in samples], np.float64).reshape(count)

    def _medians(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A resample's middle values are those at the middle order statistics of n uniforms."""
        n = len(self.values)
        low = high = rng.beta((n + 1) // 2, n // 2 + 1, count)
        if n % 2 == 0:
            high = low + (1 - low) * rng.beta(1, n // 2, count)
        ranks = np.minimum(np.multiply([low, high], n).astype(np.int64), n - 1)
        return _midpoints(*np.sort(self.values)[ranks])

    def bootstrap(self, count: int, block: int, rng: np.random.Generator) -> np.ndarray:
        if self.compiled is MEDIAN and block == 1:
            return self._medians(count, rng)
        seed = int(rng.integers(1 << 62))
        if self.compiled is not None:
            return self._compiled(count, block, seed, NO_INTS)

        def resample(number: int) -> np.ndarray:
            sample = np.empty(len(self.values))
            draws.draw.call(self.values, block, seed, number, sample)
            return sample

        return self._looped(map(resample, range(count)), count, "resamples")

    def jackknife(self) -> np.ndarray:
        """The statistic without each value, from the least value to the greatest."""
        n, ends = len(self.values), JACKKNIFE_SIZE // 4
        ranks = every = np.arange(n)
        if self.compiled is MEDIAN:
            ordered = np.sort(self.values)
            return _midpoints(*[ordered[k + (every <= k)] for k in ((n - 2) // 2, (n - 1) // 2)])
        if n > JACKKNIFE_SIZE:
            between = np.linspace(ends, n - 1 - ends, 2 * ends).round().astype(np.int64)
            ranks = np.concatenate([every[:ends], between, every[-ends:]])
        left_out = np.argsort(self.values)[ranks]
        if self.compiled is not None:
            estimates = self._compiled(len(ranks), 1, 0, left_out)
        else:
            samples = (np.delete(self.values, position) for position in left_out)
            estimates = self._looped(samples, len(ranks), "jackknife")
        return np.interp(every, ranks, estimates)


def _midpoints(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return midpoint(low, high)


def bca_levels(
    estimate: float, replicates: np.ndarray, jackknife: np.ndarray, tail: float
) -> list[float]:
    """Efron (1987), "Better bootstrap confidence intervals". Ties count half in the bias."""
    normal, least = NormalDist(), 0.5 / len(replicates)
    below = (np.mean(replicates < estimate) + np.mean(replicates <= estimate)) / 2
    bias, acceleration = normal.inv_cdf(min(max(below, least), 1 - least)), 0.0
    with np.errstate(all="ignore"):
        reach = np.ptp(jackknife)
        if 1e-15 * abs(estimate) < reach < np.inf:
            gaps = (jackknife[0] - jackknife) / reach
            gaps -= gaps.mean()
            acceleration = (gaps * gaps * gaps).sum() / (6 * (gaps * gaps).sum() ** 1.5)
    shifted = (bias + normal.inv_cdf(tail), bias - normal.inv_cdf(tail))
    return [normal.cdf(bias + z / max(1 - acceleration * z, 1e-9)) for z in shifted]
