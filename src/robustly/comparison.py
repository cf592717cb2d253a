"""Whether one set of timings is higher than another."""

from collections.abc import Callable

from ._core import checks
from ._core.types import Container, Integer, Number, RowPolicy, Seed
from ._studies import compare as _compare
from ._studies.bootstrapping import Block, checked_plan
from ._studies.compare_result import Comparison
from .quantiles import median

__all__ = ["Comparison", "compare"]


def compare(
    baseline: Container,
    candidate: Container,
    *,
    statistic: Callable[..., object] = median,
    min_effect: Number = 0.0,
    n_resamples: Integer = 9999,
    confidence_level: Number = 0.95,
    block: Block = "auto",
    rng: Seed = None,
    nan_policy: RowPolicy = "raise",
    paired: bool = False,
) -> Comparison:
    """statistic(candidate) / statistic(baseline), with an interval and a verdict.

    For runs, the interval is the wider of a block bootstrap's percentiles and Student's t on its
    standard error. For processes it is Student's t on the logarithms of each one's statistic, and
    the ratio is that of their geometric means, which are trimmed if that narrows the interval.

    Parameters
    ----------
    baseline, candidate
        Positive measurements, in the order they were taken. With fewer than 3 on a side, the
        interval is from 0 to infinity. A 2-D array, or a list of arrays, has a row for each
        process; with fewer than 3 processes on a side the runs are pooled, and a note says so.
    paired
        Run or process i of each side was taken together, so that drift cancels. The ratio is then
        the statistic of the pairs' ratios.
    min_effect
        The verdict is ``"higher"`` when low > 1 + min_effect, ``"lower"`` when
        high < 1 - min_effect, and otherwise ``"inconclusive"``.
    nan_policy
        ``"raise"`` or ``"omit"``.
    statistic, n_resamples, confidence_level, block
        As in `bootstrap`.
    rng
        A seed or a generator. Without one, the same call gives the same result each time.

    Returns
    -------
    Comparison
        The ratio, its interval, a verdict, each side's outliers, and notes on what is in doubt.

    References
    ----------
    Kalibera and Jones (2013), "Rigorous benchmarking in reasonable time"; Politis and White
    (2004), "Automatic block-length selection for the dependent bootstrap"; Yuen (1974), "The
    two-sample trimmed t for unequal population variances".

    Examples
    --------
    >>> old, new = np.random.default_rng(0).lognormal(0, 0.05, (2, 200))
    >>> rb.compare(old, 1.1 * new).verdict
    'higher'
    """
    plan = checked_plan(n_resamples, confidence_level, block, checks.steady_generator(rng))
    return _compare.compare(baseline, candidate, statistic, min_effect, plan, nan_policy, paired)
