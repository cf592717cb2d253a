"""Intervals and standard errors that suit robust estimates."""

from collections.abc import Callable
from typing import Literal, Unpack, overload

from ._core.types import (
    Anyhow,
    Axis,
    Container,
    Float,
    FloatArray,
    Foreign,
    Integer,
    Labelled,
    NanPolicy,
    Number,
    Numbers,
    Proportion,
    Seed,
    Whole,
)
from ._slices.scope import reduce
from ._statistics import intervals, trimming
from ._statistics.builders import reduction
from ._statistics.intervals import Interval
from ._studies import bootstrapping
from ._studies.bootstrapping import Block, Bootstrap
from .quantiles import median

__all__ = ["Bootstrap", "Interval", "bootstrap", "median_interval", "trimmed_mean_stderr"]


def bootstrap(
    x: Container,
    statistic: Callable[..., object] = median,
    *,
    n_resamples: Integer = 9999,
    confidence_level: Number = 0.95,
    method: Literal["bca", "percentile"] = "bca",
    block: Block = None,
    rng: Seed = None,
    nan_policy: NanPolicy = "propagate",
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

    Returns
    -------
    Bootstrap
        The estimate, its interval and standard error, and the statistic of each resample.

    References
    ----------
    Efron (1987), "Better bootstrap confidence intervals".

    Examples
    --------
    >>> result = rb.bootstrap(np.arange(101), rng=0)
    >>> print(result.low, result.estimate, result.high)
    40.0 50.0 60.0
    """
    plan = bootstrapping.checked_plan(n_resamples, confidence_level, block, rng)
    return bootstrapping.bootstrap(x, statistic, plan, method, nan_policy, progress)


@overload
def median_interval(
    x: Foreign, confidence_level: Number = ..., **options: Unpack[Anyhow]
) -> Interval[Labelled]: ...
@overload
def median_interval(
    x: Numbers, confidence_level: Number = ..., **options: Unpack[Whole]
) -> Interval[Float]: ...
@overload
def median_interval(
    x: Numbers, confidence_level: Number = ..., **options: Unpack[Anyhow]
) -> Interval[FloatArray]: ...
def median_interval(
    x: Container,
    confidence_level: Number = 0.95,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Interval[Labelled]:
    """The k-th least and k-th greatest values, which enclose the median of any distribution.

    k is the greatest count with 2 P(Binomial(n, 1/2) < k) <= 1 - confidence_level. Where that is
    0 (below n = 6 at 95%), the interval is infinite. The other arguments are those of `median`.

    Returns
    -------
    Interval
        A pair, each part shaped as the result of `median`.

    References
    ----------
    Thompson (1936), "On confidence ranges for the median and other expectation distributions".

    Examples
    --------
    >>> print(*rb.median_interval(range(1, 101)))
    40.0 61.0
    """
    statistic = intervals.median_interval(confidence_level)
    return reduce(statistic, x, axis, keepdims, nan_policy, where)


@overload
def trimmed_mean_stderr(
    x: Foreign, proportion: Proportion = ..., **options: Unpack[Anyhow]
) -> Labelled: ...
@overload
def trimmed_mean_stderr(
    x: Numbers, proportion: Proportion = ..., **options: Unpack[Whole]
) -> Float: ...
@overload
def trimmed_mean_stderr(
    x: Numbers, proportion: Proportion = ..., **options: Unpack[Anyhow]
) -> FloatArray: ...
@reduction(trimming.trimmed_mean_stderr)
def trimmed_mean_stderr(
    x: Container,
    proportion: Proportion = 0.2,
    *,
    axis: Axis = None,
    keepdims: bool = False,
    nan_policy: NanPolicy = "propagate",
    where: Container = None,
) -> Labelled:
    """The standard error of `trimmed_mean`: std(winsorize(x)) / ((1 - 2 proportion) sqrt(n)).

    Returns
    -------
    number or array
        The standard error of the whole of ``x``, or of each slice, labelled as ``x`` is.

    References
    ----------
    Tukey and McLaughlin (1963), "Less vulnerable confidence and significance procedures".

    Examples
    --------
    >>> print(rb.trimmed_mean_stderr([1, 2, 3, 4, 1000]).round(4))
    0.7454
    """
    statistic = trimming.trimmed_mean_stderr(proportion)
    return reduce(statistic, x, axis, keepdims, nan_policy, where)
