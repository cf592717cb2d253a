"""Runs a formula as plain Python, on a sample that answers each question by reading its source."""

import math

import numpy as np

from .._core.estimator import Count, Estimator
from .._core.statistic import Statistic
from .._jit.threads import lazy
from .._kernels import ranks
from .._kernels.brackets import sum_between
from .._kernels.losses import HUBER, LossSums, Psi
from .._kernels.missing import NO_RESULT
from .._kernels.moments import Moments
from .._kernels.samples.listed import scalar_slot
from .._kernels.shape import Powers
from .._kernels.status import HAS_NAN, TOO_FEW
from . import scans, steps
from .narrowing import Selector
from .sources import Source


class _NoResult(Exception):
    """The first count showed a NaN, or no values. Holds the status and the count."""


class PassSample:
    """A `Sample` of data too large to copy."""

    middle, locate, slot = ranks.middle, ranks.locate, scalar_slot

    def __init__(self, source: Source, omit: bool) -> None:
        self._source, self._omit, self._size = source, omit, 0
        self._selector: Selector | None = None

    def _note_counts(self, present: int, nans: int) -> None:
        if nans and not self._omit:
            raise _NoResult(HAS_NAN, present + nans)
        if not present:
            raise _NoResult(TOO_FEW, 0)
        self._size = present

    @lazy
    def _pool(self) -> steps.Pool:
        return self._source.run(steps.DRAW)

    def _surveyed(self, fractions: list[float]) -> Selector:
        if self._selector is None:
            self._selector = Selector(self._source, self._pool)
            self._selector.survey(fractions)
            self._note_counts(self._selector.present, self._selector.nans)
        return self._selector

    def size(self) -> int:
        if not self._size:
            self._surveyed([0.5])
        return self._size

    def prepare(self, low: float, high: float) -> None:
        self._surveyed([low, high])

    def anticipate(self, fractions: np.ndarray) -> "PassSample":
        selector = self._surveyed(fractions.tolist())
        near = [math.floor(fraction * (self._size - 1)) for fraction in fractions.tolist()]
        wanted = [r for rank in near for r in range(max(rank - 1, 0), min(rank + 3, self._size))]
        selector.find(wanted, self._size)
        return self

    def order_pair(self, low: int, high: int) -> list[float]:
        return self._surveyed([0.5]).find((low, high), self._size)

    def deviation_pair(self, center: float, low: int, high: int) -> list[float]:
        return Selector(self._source, self._pool, float(center)).find((low, high), self._size)

    def rank_sum(self, low: int, high: int, a: float, b: float, scale: float) -> float:
        inside, above_a, below_b, *_ = self._source.run(
            steps.sums("add_inside", scans.Inside(a, b, scale))
        )
        ties = self._size - above_a - low, high + 1 - below_b
        return sum_between(inside, high - low + 1, (a, b), ties, scale)

    def moments(self) -> Moments:
        moments, nans = self._source.run(steps.MOMENTS)
        self._note_counts(int(moments.size), nans)
        return moments

    def power_sums(self, center: float, factor: float) -> Powers:
        sums = self._source.run(steps.sums("add_powers", scans.Scaling(center, factor)))
        return Powers(*sums[: len(Powers._fields)])

    def loss_sums(self, psi: Psi, center: float, scale: float) -> LossSums:
        residuals = scans.Residuals(psi, center, scale)
        sums = self._source.run(steps.sums("add_loss_sums", residuals))
        return LossSums(*sums[: len(LossSums._fields)])

    def clamped_sum(self, center: float, scale: float, k: float) -> tuple[float, float]:
        residuals = scans.Residuals(Psi(HUBER, k), center, scale)
        total, slope, *_ = self._source.run(steps.sums("add_clamped", residuals))
        return total, slope

    def mean_deviation(self, center: float) -> float:
        total, count, *_ = self._source.run(steps.sums("add_deviations", scans.Center(center)))
        return total / count

    def tied_shares(self, center: float) -> tuple[float, float, int]:
        tied, off, *_ = self._source.run(steps.sums("add_ties", scans.Center(center)))
        return tied / self._size, off / self._size, int(off)


def runs_in_passes(estimator: Estimator) -> bool:
    return estimator.runs_in_python and estimator.runs_on(PassSample)


def no_results(statistic: Statistic, status: int, count: int) -> tuple[np.ndarray, int]:
    """For a sample with a NaN, or with no values."""
    counted = np.arange(statistic.width) == statistic.estimator.slot_of(Count)
    return np.where(counted, count, NO_RESULT if status == TOO_FEW else np.nan), status


def run_in_passes(statistic: Statistic, source: Source, omit: bool) -> tuple[np.ndarray, int]:
    out = np.empty(statistic.slots)
    try:
        with np.errstate(all="ignore"):
            status = statistic.estimator.run(PassSample(source, omit), statistic.params, out)
    except _NoResult as stop:
        return no_results(statistic, *stop.args)
    return out[: statistic.width], status
