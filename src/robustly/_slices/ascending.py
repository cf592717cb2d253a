"""One long lane for a formula that wants it sorted: all threads sort it, and run the equivalent."""

import numpy as np

from .._core.data.arrays import Array
from .._core.data.layout import CLASSED
from .._core.drivers.ordering import order_in_parallel
from .._core.estimator import Estimator
from .._core.statistic import Statistic
from .._kernels import ranks
from .._kernels.moments import Moments
from .._kernels.samples.listed import scalar_slot
from .._kernels.status import HAS_NAN, TOO_FEW
from .._passes import steps
from .._passes.sample import no_results
from .._passes.steps import Lane
from .placing import halved_copy

LONG_COST = 1 << 22  # From here, the steering in Python is a small part of a lane's time.


class Ascending:
    """A `Sample` of sorted values, for plain Python. Whatever reads them all is parallel."""

    middle, locate, slot = ranks.middle, ranks.locate, scalar_slot

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def size(self) -> int:
        return len(self.values)

    def order_pair(self, low: int, high: int) -> tuple[float, float]:
        return self.values[low], self.values[high]

    def _deviation(self, center: float, rank: int) -> float:
        """The nearest ``rank + 1`` values are a run, which reaches about as far each way."""
        firsts, lasts = self.values[: len(self.values) - rank], self.values[rank:]
        low, high = 0, len(firsts) - 1
        while high - low > 1:
            at = (low + high) // 2
            low, high = (at, high) if center - firsts[at] > lasts[at] - center else (low, at)
        return min(max(center - firsts[at], lasts[at] - center) for at in (low, high))

    def deviation_pair(self, center: float, low: int, high: int) -> tuple[float, float]:
        return self._deviation(center, low), self._deviation(center, high)

    def moments(self) -> Moments:
        moments, _ = steps.MOMENTS.summarise(Lane(Array(self.values).lay_out((0,))))
        return moments


def runs_ascending(estimator: Estimator, length: int) -> bool:
    return estimator.long is not None and length >= max(LONG_COST // estimator.cost, CLASSED)


def run_ascending(statistic: Statistic, lane: Lane, omit: bool) -> tuple[np.ndarray, int]:
    (values, cut, nans), estimator = halved_copy(lane), statistic.estimator
    if nans and not omit:
        return no_results(statistic, HAS_NAN, len(values) + nans)
    if not len(values):
        return no_results(statistic, TOO_FEW, 0)
    order_in_parallel(values, cut=cut)
    out = np.empty(statistic.slots)
    with np.errstate(all="ignore"):
        status = estimator.run_long(Ascending(values), statistic.params, out)
        return out[: statistic.width] + 0.0, status  # Which zero is found depends on thread timing.
