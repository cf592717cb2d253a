"""How each formula that lists its values does without a list of the zeros."""

from math import sqrt

from .._core.drivers import binding
from .._core.drivers.binding import Rows
from .._core.drivers.runners import runner
from .._core.estimator import Count, Estimator, those
from .._jit.compile import kernel
from .._jit.entry import Entry, family
from .._jit.types import Floats
from .._kernels.moments import std_of
from .._kernels.order import Tails, kept_ranks
from .._statistics import moments, pairwise, scale, trimming
from .padded import Padded

# Once four values in five are zeros, more of them change none of these: a robust one is 0 by then.
SETTLED_BY_ZEROS = {
    statistic.estimator
    for statistic in (
        moments.SUM,
        pairwise.HODGES_LEHMANN,
        pairwise.qn(True),
        pairwise.sn(True),
        scale.biweight_scale(9.0),
    )
}


@kernel
def _trimmed_mean_stderr(sample: Padded, proportion: Tails) -> float:
    clamped = sample.clamped_moments(*sample.order_pair(*kept_ranks(sample, proportion)))  # type: ignore[arg-type]
    return std_of(clamped, 1.0) / sqrt(sample.size()) / (1 - proportion.high - proportion.low)


_TWINS = {trimming.trimmed_mean_stderr(0.2).estimator: _trimmed_mean_stderr}


def counts_zeros(estimator: Estimator) -> bool:
    """Whether it runs without its zeros being written out."""
    return estimator in _TWINS or estimator.runs_on(Padded)


@kernel
def _padded_sample(rows: Rows, start: int, count: int, spare: Floats) -> Padded:
    """There is one row, and all that it counts beyond its values is zeros."""
    return Padded(rows.values, spare, count - len(rows.values), rows.ordered)


@family(those(counts_zeros))
def on_padded(estimator: Estimator) -> Entry:
    twin = _TWINS.get(estimator)
    run = estimator.run if twin is None else runner(twin, estimator.like, 1, -1)
    return binding.bind_rows(run, estimator.slot_of(Count), _padded_sample)
