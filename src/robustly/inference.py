"""Intervals and standard errors that suit robust estimates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ._adapters.samples import replicator_of, sample_of
from ._adapters.scopes import Axis, reduce, reduction
from ._adapters.unwrap import unwrap
from ._display import plots
from ._display.results import Result, describe_fields, table
from ._engine import checks
from ._engine.dependence import dependence_of
from ._engine.diagnostics import report
from ._engine.resampling import bca_levels
from ._engine.statistic import Estimator, Statistic
from ._kernels import uncertainty
from ._kernels.status import HAS_NAN, TOO_FEW
from .moments import std
from .quantiles import median, quantile
from .trimming import Proportion, _tails

_MEDIAN_INTERVAL = Estimator(uncertainty.median_interval, slots=2, on_ranks=True, in_passes=True)
_TRIMMED_STDERR = Estimator(uncertainty.trimmed_mean_stderr, spare=1, cost=5)


def _tail(confidence_level: Any) -> float:
    return (1 - checks.number("confidence_level", confidence_level, 0, 1)) / 2


def _block_length(block: Any, values: np.ndarray) -> int:
    if isinstance(block, str):
        checks.choice("block", block, ("auto",))
        return dependence_of(values).block
    if block is not None and checks.integer("block", block, 1) > max(len(values) - 1, 1):
        raise ValueError(f"block must be shorter than the {len(values)} values; got {block}")
    return int(block or 1)


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap(Result):
    """The result of `bootstrap`, with the ``method`` and ``block`` length that were used."""

    estimate: Any
    low: Any
    high: Any
    stderr: Any
    distribution: np.ndarray
    confidence_level: float
    method: str
    block: int
    _values: Any = None

    def plot(self, ax: Any = None) -> Any:
        """Draw the replicates, the interval, and the data as ticks. Returns the axes."""
        ax = plots.axes(ax)
        ax.hist(
            self.distribution[np.isfinite(self.distribution)],
            40,
            color=plots.KEPT,
            label="resamples",
        )
        label = f"{100 * self.confidence_level:g}% interval"
        ax.axvspan(self.low, self.high, color=plots.ESTIMATE, alpha=0.12, linewidth=0, label=label)
        ax.axvline(self.estimate, color=plots.ESTIMATE, label="estimate")
        left, right = ax.get_xlim()
        seen = self._values[(left <= self._values) & (self._values <= right)]
        label = f"data ({len(seen)} of {len(self._values)} in view)"
        ax.plot(seen, 0 * seen, "|", color=plots.FLAGGED, markersize=14, label=label, scalex=False)
        return plots.finish(ax, "Bootstrap", "statistic", "resamples")


def bootstrap(
    x: Any,
    statistic: Callable[..., Any] = median,
    *,
    n_resamples: int = 9999,
    confidence_level: float = 0.95,
    method: str = "bca",
    block: int | str | None = None,
    rng: Any = None,
    nan_policy: str = "propagate",
    progress: bool = False,
) -> Bootstrap:
    """An interval for a statistic of one sample, from its values on resamples.

    Parameters
    ----------
    statistic
        One of our reductions, or a ``functools.partial`` of one, runs compiled and in parallel.
        Any other function from a vector to a number runs in a Python loop.
    method
        ``"bca"`` corrects for bias and skew; ``"percentile"`` does not.
    block
        For dependent data: the length of circular blocks, or ``"auto"`` for the rule of Politis
        and White. Blocks always use the percentile interval.
    rng
        A seed or a ``Generator``. A seed gives one result for any number of threads.
    progress
        Show a bar during a Python loop. Needs the ``progress`` extra.

    References
    ----------
    Efron (1987), "Better bootstrap confidence intervals".

    Examples
    --------
    >>> result = rb.bootstrap(np.arange(101), rng=0)
    >>> print(result.low, result.estimate, result.high)
    40.0 50.0 60.0
    """
    tail, count = _tail(confidence_level), checks.resamples(n_resamples)
    checks.choice("method", method, ("bca", "percentile"))
    checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
    generator, box = checks.generator(rng), unwrap(x)
    values, method = sample_of(box), method if block is None else "percentile"
    if nan_policy == "omit":
        values = values[~np.isnan(values)]
    status = HAS_NAN if np.isnan(values).any() else TOO_FEW if len(values) < 2 else 0
    report(status, nan_policy)
    length, replicates, summary = _block_length(block, values), np.full(count, np.nan), [np.nan] * 4
    if len(values) and status != HAS_NAN:
        summary[0], replicator = replicator_of(values, statistic, checks.flag("progress", progress))
    if not status:
        replicates, levels = replicator.bootstrap(count, length, generator), [tail, 1 - tail]
        if method == "bca":
            levels = bca_levels(summary[0], replicates, replicator.jackknife(), tail)
        summary[1:] = *quantile(replicates, levels), std(replicates)
    with np.errstate(over="ignore"):
        estimate, low, high, stderr = np.array(summary, box.data.dtype)
        replicates = replicates.astype(box.data.dtype, copy=False)
    return Bootstrap(
        estimate, low, high, stderr, replicates, confidence_level, method, length, values
    )


class Interval(NamedTuple):
    """The result of `median_interval`."""

    low: Any
    high: Any

    def _repr_html_(self) -> str:
        return table("Interval", describe_fields(self._asdict()))


@reduction
def median_interval(
    x: Any,
    confidence_level: float = 0.95,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
) -> Interval:
    """The k-th least and k-th greatest values, which enclose the median of any distribution.

    k is the greatest count with 2 P(Binomial(n, 1/2) < k) <= 1 - confidence_level. Where that is
    0 (below n = 6 at 95%), the interval is infinite. The other arguments are those of `median`.

    References
    ----------
    Thompson (1936), "On confidence ranges for the median and other expectation distributions".

    Examples
    --------
    >>> print(*rb.median_interval(range(1, 101)))
    40.0 61.0
    """
    params, fields = np.array([_tail(confidence_level)]), ((0, None), (1, None))
    statistic = Statistic(_MEDIAN_INTERVAL, params, 2, result=Interval, fields=fields)
    return reduce(statistic, x, axis, keepdims, nan_policy, where)


@reduction
def trimmed_mean_stderr(
    x: Any,
    proportion: Proportion = 0.2,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: str = "propagate",
    where: Any = None,
) -> Any:
    """The standard error of `trimmed_mean`: std(winsorize(x)) / ((1 - 2 proportion) sqrt(n)).

    References
    ----------
    Tukey and McLaughlin (1963), "Less vulnerable confidence and significance procedures".

    Examples
    --------
    >>> print(rb.trimmed_mean_stderr([1, 2, 3, 4, 1000]).round(4))
    0.7454
    """
    statistic = Statistic(_TRIMMED_STDERR, _tails(proportion))
    return reduce(statistic, x, axis, keepdims, nan_policy, where)
