"""The result of comparing two sets of timings, and how it is shown."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._display import plots, quantities
from .._display.results import Result
from .._display.text import markdown
from .._statistics.scoring.scores import Outliers
from .readers.units import Direction

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Verdict = Literal["higher", "lower", "inconclusive"]
SIDES = ("baseline", "candidate")
_LISTED = 8


def finite(number: float) -> float | None:
    """Strict JSON has no infinity."""
    return float(number) if math.isfinite(number) else None


def inverse(ratio: float) -> float:
    return 1 / ratio if ratio else math.inf


def cost(ratio: float, better: Direction) -> float:
    """The ratio as one of times, for which more is worse: half the rate is twice the time."""
    return inverse(ratio) if better == "higher" else ratio


def tolerated(margin: float, better: Direction) -> tuple[float, float]:
    """The ratios between which the cost changes by no more than ``margin``."""
    if better == "higher":
        return 1 / (1 + margin), inverse(max(1 - margin, 0))
    return 1 - margin, 1 + margin


def change_word(ratio: float, unit: str | None, better: Direction) -> str:
    if better is None:
        return "changed"
    words = "better", "worse"
    is_time, is_rate = unit in (None, quantities.SECONDS), (unit or "").endswith("/s")
    if is_rate if better == "higher" else is_time:
        words = "faster", "slower"
    elif better == "lower":
        words = "smaller", "larger"
    return words[cost(ratio, better) > 1]


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """The result of `compare`. Printed, it is a Markdown report.

    ``pvalue`` is two-sided, for a ratio of 1. ``estimates``, ``blocks`` and ``processes`` are
    pairs, the baseline's first. Each side's outliers are those of ``outliers(runs, log=True)``, or
    of its processes where those are the evidence; they are listed, and never removed.
    """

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
    pvalue: float = math.nan
    processes: tuple[int, ...] = (1, 1)
    _counts: str = "run"  # What the evidence is counted in.
    _name: str = ""
    _unit: str | None = None
    _better: Direction = "lower"

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in tuple(vars(self))}

    @property
    def equivalent(self) -> bool:
        """Whether the whole interval lies within ``min_effect`` of 1."""
        lower, upper = tolerated(self.min_effect, self._better)
        return bool(lower <= self.low and self.high <= upper)

    def to_dict(self) -> dict[str, Any]:
        """Returns a report that is strict JSON, in which an end with no limit is None."""
        numbers = "ratio", "low", "high", "pvalue", "confidence_level", "min_effect"
        report: dict[str, Any] = {name: finite(getattr(self, name)) for name in numbers}
        report |= {"verdict": self.verdict, "equivalent": self.equivalent, "unit": self._unit}
        for side, processes in zip(self._sides(), self.processes, strict=True):
            name, estimate, block, flagged = side
            report[name] = {
                "estimate": estimate,
                "processes": processes,
                "block": block,
                "outliers": _positions(flagged).tolist(),
            }
        return report | {"notes": list(self.notes)}

    def _sides(self) -> Iterable[tuple[str, float, int, Outliers[Any, Any]]]:
        flagged = self.baseline_outliers, self.candidate_outliers
        return zip(SIDES, self.estimates, self.blocks, flagged, strict=True)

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
        counts = "runs" if self._counts == "run" else "processes"
        lines = [
            f"candidate / baseline = {self._headline()}: **{self.verdict}**{margin}\n",
            f"| | {counts} | {self._statistic} | block | outliers (positions from 0) |",
            "|---|---|---|---|---|",
        ]
        for side, estimate, block, flagged in self._sides():
            runs = np.count_nonzero(~np.isnan(plots.series(flagged.scores)))
            shown = markdown(quantities.amount(estimate, self._unit))
            lines.append(f"| {side} | {runs} | {shown} | {block} | {_list_runs(flagged)} |")
        return "\n".join([*lines, "", *[f"- {markdown(note)}" for note in self.notes]]).rstrip()

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each side's runs in order, with its estimate and outliers. Returns the axes."""
        ax = plots.axes(ax)
        symbol, size = quantities.fitting_unit(self.estimates[0] or self.estimates[1], self._unit)
        for (side, estimate, _, flagged), colour in zip(self._sides(), plots.PAIR, strict=True):
            values, far = plots.series(flagged._values) / size, plots.series(flagged.mask) == 1
            ax.plot(np.flatnonzero(~far), values[~far], ".", color=colour, label=side)
            if far.any():
                label = f"outliers ({far.sum()})"
                ax.plot(np.flatnonzero(far), values[far], "x", color=colour, label=label)
            ax.axhline(estimate / size, color=colour, linewidth=1)
        if self.baseline_outliers._log:
            ax.set_yscale("log")
            plots.plain_log_ticks(ax.yaxis, "{:,.6g}".format)
        ax.xaxis.get_major_locator().set_params(integer=True)
        ylabel = ", ".join(filter(None, [self._name or "value", symbol]))
        return plots.finish(ax, f"{self._headline()}: {self.verdict}", self._counts, ylabel)


def _found_when_read(field: str) -> property:
    """The field may be given as a function that finds it.

    A suite's table shows no outliers, so the command need not compile what finds them.
    """

    def read(result: Comparison) -> object:
        value = vars(result)[field]
        if callable(value):
            value = vars(result)[field] = value()
        return value

    return property(read, lambda result, value: vars(result).update({field: value}))


for _field in ("baseline_outliers", "candidate_outliers"):
    setattr(Comparison, _field, _found_when_read(_field))


def _positions(flagged: Outliers[Any, Any]) -> np.ndarray:
    return np.flatnonzero(plots.series(flagged.mask) == 1)


def _list_runs(flagged: Outliers[Any, Any]) -> str:
    runs = _positions(flagged)
    listed = ", ".join(map(str, runs[:_LISTED])) + ", ..." * (len(runs) > _LISTED)
    return f"{len(runs)}: {listed}" if len(runs) else "none"
