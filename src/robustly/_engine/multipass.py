"""Runs a formula as plain Python, on a sample that answers each question by reading its source."""

import math
from functools import cached_property

import numpy as np

from .._kernels import ranks
from .._kernels.mestimators import Loss, Sums
from .._kernels.missing import NO_RESULT
from .._kernels.moments import Moments
from .._kernels.samples import scalar_slot
from .._kernels.status import HAS_NAN, TOO_FEW
from . import passes
from .narrowing import Selector
from .sources import Source
from .statistic import Statistic


class _NoResult(Exception):
    """The first count showed a NaN, or no values. Holds the status and the count."""


class PassSample:
    """The sample protocol of ``_kernels/samples.py``, for data too large to copy."""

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

    @cached_property
    def _pool(self) -> passes.Pool:
        return self._source.run(passes.DRAW)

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

    def prepare(self, fractions: np.ndarray) -> None:
        self._surveyed(fractions.tolist())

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

    def rank_sum(self, low: int, high: int, scale: float) -> float:
        a, b = self.order_pair(low, high)
        if a == b:
            return a * scale * (high - low + 1)
        inside, above_a, below_b, *_ = self._source.run(passes.sums("add_inside", a, b, scale))
        return inside + a * scale * (self._size - above_a - low) + b * scale * (high + 1 - below_b)

    def moments(self) -> Moments:
        moments, nans = self._source.run(passes.MOMENTS)
        self._note_counts(int(moments.size), nans)
        return moments

    def loss_sums(self, loss: Loss, center: float, scale: float, weigh: bool) -> Sums:
        sums = self._source.run(passes.sums("add_loss_sums", *loss, center, scale, weigh))
        return sums[0], sums[1], sums[2], sums[3]

    def mean_deviation(self, center: float) -> float:
        total, count, *_ = self._source.run(passes.sums("add_deviations", center))
        return total / count


def run_in_passes(statistic: Statistic, source: Source, omit: bool) -> tuple[np.ndarray, int]:
    out = np.empty(statistic.slots)
    try:
        with np.errstate(all="ignore"):
            status = statistic.estimator.formula(PassSample(source, omit), statistic.params, out)
    except _NoResult as stop:
        status, count = stop.args
        filler = NO_RESULT if status == TOO_FEW else np.nan
        out[:] = np.where(np.arange(len(out)) == statistic.estimator.count_slot, count, filler)
    return out[: statistic.width], status
