"""Whether one set of timings is higher than another."""

from collections.abc import Callable

from ._engine.types import Container, Integer, Number, RowPolicy, Seed
from ._studies import comparing
from ._studies.bootstrapping import Block, checked_plan
from ._studies.comparing import Comparison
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
) -> Comparison:
    """statistic(candidate) / statistic(baseline), with a block-bootstrap percentile interval.

    Parameters
    ----------
    baseline, candidate
        Positive measurements, in the order they were taken. With fewer than 3 on a side, the
        interval is from 0 to infinity.
    min_effect
        The verdict is ``"higher"`` when low > 1 + min_effect, ``"lower"`` when
        high < 1 - min_effect, and otherwise ``"inconclusive"``.
    nan_policy
        ``"raise"`` or ``"omit"``.
    statistic, n_resamples, confidence_level, block, rng
        As in `bootstrap`.

    Returns
    -------
    Comparison
        The ratio, its interval, a verdict, each side's outliers, and notes on what is in doubt.

    References
    ----------
    Kalibera and Jones (2013), "Rigorous benchmarking in reasonable time"; Politis and White
    (2004), "Automatic block-length selection for the dependent bootstrap".

    Examples
    --------
    >>> old, new = np.random.default_rng(0).lognormal(0, 0.05, (2, 200))
    >>> rb.compare(old, 1.1 * new, rng=0).verdict
    'higher'
    """
    plan = checked_plan(n_resamples, confidence_level, block, rng)
    return comparing.compare(baseline, candidate, statistic, min_effect, plan, nan_policy)
