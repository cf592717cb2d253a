"""The ratio of two sets of timings, its interval, and what casts doubt on it."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._adapters.unwrap import unwrap
from .._display import plots
from .._display.results import Result
from .._engine import checks
from .._engine.types import Container, Number
from .._estimators import order
from .._estimators.scores import Outliers, Rule, outliers
from .._scopes.slices import Slices, reduce
from .bootstrapping import Plan
from .dependence import dependence_of
from .samples import replicator_of, sample_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Verdict = Literal["higher", "lower", "inconclusive"]
_SIDES = ("baseline", "candidate")
_LEAST_RUNS, _FEW_RUNS, _FEW_BLOCKS, _LISTED = 3, 20, 10, 8


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """The result of `compare`. Printed, it is a Markdown report.

    ``estimates`` and ``blocks`` are pairs, the baseline's first. Each side's outliers are those
    of ``outliers(runs, log=True)``; they are listed, and never removed.
    """

    __module__ = "robustly.comparison"

    ratio: float
    low: float
    high: float
    verdict: Verdict
    baseline_outliers: Outliers[Any, Any]
    candidate_outliers: Outliers[Any, Any]
    notes: tuple[str, ...]
    estimates: tuple[float, ...]
    blocks: tuple[int, ...]
    confidence_level: float
    min_effect: float
    _statistic: str = "statistic"

    def _sides(self) -> Iterable[tuple[str, float, int, Outliers[Any, Any]]]:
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

    def plot(self, ax: "Axes | None" = None) -> "Axes":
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


def _list_runs(flagged: Outliers[Any, Any]) -> str:
    runs = np.flatnonzero(plots.series(flagged.mask) == 1)
    listed = ", ".join(map(str, runs[:_LISTED])) + ", ..." * (len(runs) > _LISTED)
    return f"{len(runs)}: {listed}" if len(runs) else "none"


def _checked_runs(x: Container, side: str, nan_policy: str) -> np.ndarray:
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


def _verdict(low: float, high: float, margin: float) -> Verdict:
    return "higher" if low > 1 + margin else "lower" if high < 1 - margin else "inconclusive"


def compare(
    baseline: Container,
    candidate: Container,
    statistic: Callable[..., object],
    min_effect: Number,
    plan: Plan,
    nan_policy: str,
) -> Comparison:
    margin = checks.non_negative("min_effect", min_effect)
    checks.choice("nan_policy", nan_policy, ("raise", "omit"))
    first, second = unwrap(baseline, "baseline"), unwrap(candidate, "candidate")
    if second.unit not in (None, first.unit):
        candidate = first.in_own_unit(second).in_memory().as_masked()
    given = zip((baseline, candidate), _SIDES, strict=True)
    samples = [_checked_runs(x, side, nan_policy) for x, side in given]
    blocks = tuple(plan.block_length(values) for values in samples)
    estimates, replicates, notes = [], [], []
    for side, values, length in zip(_SIDES, samples, blocks, strict=True):
        estimate, replicator = replicator_of(values, statistic, False)
        if not 0 < estimate < math.inf:
            raise ValueError(f"the statistic of {side} must be positive and finite; got {estimate}")
        estimates.append(estimate)
        replicates.append(replicator.bootstrap(plan.resamples, length, plan.rng))
        notes += _notes(side, values, length)
    low, high = 0.0, math.inf
    if min(map(len, samples)) >= _LEAST_RUNS:
        old, new = replicates
        with np.errstate(all="ignore"):
            ratios = np.where(new == old, 1.0, new / old)
        low, high = reduce(order.quantile([plan.tail, 1 - plan.tail], "linear"), ratios).tolist()
    name = getattr(getattr(statistic, "func", statistic), "__name__", "statistic")
    before, after = estimates
    return Comparison(
        after / before,
        low,
        high,
        _verdict(low, high, margin),
        outliers(Slices(baseline, None, "omit"), Rule(log=True)),
        outliers(Slices(candidate, None, "omit"), Rule(log=True)),
        tuple(notes),
        (before, after),
        blocks,
        plan.confidence_level,
        margin,
        name if name.isidentifier() else "statistic",
    )
