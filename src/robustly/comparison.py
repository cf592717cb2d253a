"""Whether one set of timings is higher than another."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._adapters.samples import replicator_of, sample_of
from ._adapters.unwrap import unwrap
from ._display import plots
from ._display.results import Result
from ._engine import checks
from ._engine.dependence import dependence_of
from .inference import _block_length, _tail
from .outliers import Outliers, outliers
from .quantiles import median, quantile

_SIDES = ("baseline", "candidate")
_LEAST_RUNS, _FEW_RUNS, _FEW_BLOCKS, _LISTED = 3, 20, 10, 8


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """The result of `compare`. Printed, it is a Markdown report.

    ``estimates`` and ``blocks`` are pairs, the baseline's first. Each side's outliers are those
    of ``outliers(runs, log=True)``; they are listed, and never removed.
    """

    ratio: float
    low: float
    high: float
    verdict: str
    baseline_outliers: Outliers
    candidate_outliers: Outliers
    notes: tuple[str, ...]
    estimates: tuple[float, ...]
    blocks: tuple[int, ...]
    confidence_level: float
    min_effect: float
    _statistic: str = "statistic"

    def _sides(self) -> Any:
        flagged = self.baseline_outliers, self.candidate_outliers
        return zip(_SIDES, self.estimates, self.blocks, flagged, strict=True)

    def _headline(self) -> str:
        level = f"{100 * self.confidence_level:g}%"
        return f"{self.ratio:.4g} ({level} interval {self.low:.4g} to {self.high:.4g})"

    def _rows(self) -> dict[str, str]:
        rows = {"ratio": self._headline(), "verdict": self.verdict}
        for side, estimate, _, flagged in self._sides():
            rows |= {side: f"{estimate:.4g}", f"{side}_outliers": _list_runs(flagged)}
        return rows | {"notes": " ".join(self.notes) or "none"}

    def __str__(self) -> str:
        margin = f", for an effect of at least {100 * self.min_effect:g}%" * (self.min_effect > 0)
        lines = [
            f"candidate / baseline = {self._headline()}: **{self.verdict}**{margin}\n",
            f"| | runs | {self._statistic} | block | outliers (positions from 0) |",
            "|---|---|---|---|---|",
        ]
        for side, estimate, block, flagged in self._sides():
            runs = np.count_nonzero(~np.isnan(plots.series(flagged.scores)))
            lines.append(f"| {side} | {runs} | {estimate:.4g} | {block} | {_list_runs(flagged)} |")
        return "\n".join([*lines, "", *[f"- {note}" for note in self.notes]]).rstrip()

    def plot(self, ax: Any = None) -> Any:
        """Draw each side's runs in order, with its estimate and outliers. Returns the axes."""
        ax = plots.axes(ax)
        for (side, estimate, _, flagged), colour in zip(self._sides(), plots.PAIR, strict=True):
            values, far = plots.series(flagged._values), plots.series(flagged.mask) == 1
            ax.plot(np.flatnonzero(~far), values[~far], ".", color=colour, markersize=4, label=side)
            ax.plot(
                np.flatnonzero(far), values[far], "x", color=colour, label=f"outliers ({far.sum()})"
            )
            ax.axhline(estimate, color=colour, linewidth=1)
        ax.set_yscale("log")
        return plots.finish(ax, f"{self._headline()}: {self.verdict}", "run", "value")


def _list_runs(flagged: Outliers) -> str:
    runs = np.flatnonzero(plots.series(flagged.mask) == 1)
    listed = ", ".join(map(str, runs[:_LISTED])) + ", ..." * (len(runs) > _LISTED)
    return f"{len(runs)}: {listed}" if len(runs) else "none"


def _checked_runs(x: Any, side: str, nan_policy: str) -> np.ndarray:
    values = sample_of(unwrap(x, side))
    if nan_policy == "omit":
        values = values[~np.isnan(values)]
    if not len(values):
        raise ValueError(f"{side} must have at least one run; got none")
    for bad in values[~(values > 0)][:1]:
        remedy = "; nan_policy='omit' leaves NaN out" if np.isnan(bad) else ""
        raise ValueError(f"{side} must be positive, since the result is a ratio; got {bad}{remedy}")
    return values


def _notes(side: str, values: np.ndarray, block: int) -> list[str]:
    found, n, notes = dependence_of(values), len(values), []
    if n < _FEW_RUNS:
        effect = "there is no interval" if n < _LEAST_RUNS else "the interval may be too narrow"
        notes.append(f"The {side} has too few runs ({n}), so {effect}: take {_FEW_RUNS} or more.")
    if found.dependent:
        remedy = f"it was resampled in blocks of {block}"
        if block == 1 and found.block > 1:
            remedy = "the interval ignores this dependence: pass block='auto'"
        elif n < _FEW_BLOCKS * block:
            remedy += ", of which it has too few to trust the interval"
        notes.append(
            f"The {side}'s runs are dependent "
            f"(lag-1 autocorrelation {found.lag_one:.2f}); {remedy}."
        )
    if found.drifting:
        notes.append(
            f"The {side} is drifting {'up' if found.trend > 0 else 'down'} (rank correlation with "
            f"run order {found.trend:.2f}), which no interval allows for: warm up, and interleave "
            "the two sides."
        )
    return notes


def compare(
    baseline: Any,
    candidate: Any,
    *,
    statistic: Callable[..., Any] = median,
    min_effect: float = 0.0,
    n_resamples: int = 9999,
    confidence_level: float = 0.95,
    block: int | str | None = "auto",
    rng: Any = None,
    nan_policy: str = "raise",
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
    tail, count = _tail(confidence_level), checks.resamples(n_resamples)
    margin, generator = checks.non_negative("min_effect", min_effect), checks.generator(rng)
    checks.choice("nan_policy", nan_policy, ("raise", "omit"))
    first, second = unwrap(baseline, "baseline"), unwrap(candidate, "candidate")
    if second.unit not in (None, first.unit):
        candidate = first.in_own_unit(second).in_memory().as_masked()
    given = zip((baseline, candidate), _SIDES, strict=True)
    samples = [_checked_runs(x, side, nan_policy) for x, side in given]
    blocks = tuple(_block_length(block, values) for values in samples)
    estimates, replicates, notes = [], [], []
    for side, values, length in zip(_SIDES, samples, blocks, strict=True):
        estimate, replicator = replicator_of(values, statistic, False)
        if not 0 < estimate < math.inf:
            raise ValueError(f"the statistic of {side} must be positive and finite; got {estimate}")
        estimates.append(estimate)
        replicates.append(replicator.bootstrap(count, length, generator))
        notes += _notes(side, values, length)
    low, high = 0.0, math.inf
    if min(map(len, samples)) >= _LEAST_RUNS:
        with np.errstate(all="ignore"):
            ratios = np.where(replicates[1] == replicates[0], 1.0, replicates[1] / replicates[0])
        low, high = quantile(ratios, [tail, 1 - tail]).tolist()
    verdict = "higher" if low > 1 + margin else "lower" if high < 1 - margin else "inconclusive"
    name = getattr(getattr(statistic, "func", statistic), "__name__", "statistic")
    return Comparison(
        estimates[1] / estimates[0], low, high, verdict, outliers(baseline, log=True),
        outliers(candidate, log=True), tuple(notes), tuple(estimates), blocks, confidence_level,
        margin, name if name.isidentifier() else "statistic",
    )  # fmt: skip
