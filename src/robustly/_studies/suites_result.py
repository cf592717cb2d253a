"""The result of comparing two suites, and how it is shown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .._display import plots
from .._display.quantities import amount, change, counted
from .._display.reports import Report
from .._display.results import Result
from .compare import FEW_PROCESSES
from .compare_result import SIDES, Comparison, change_word, cost, finite
from .readers.units import Direction

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DRAWN, _LONGEST_LABEL = 60, 60

# A name, and how many runs failed of how many, on each side.
Failures: TypeAlias = tuple[tuple[str, tuple[int, int], tuple[int, int]], ...]


def _interval(low: float, high: float) -> str:
    if low == math.inf:
        return "from 0"
    return "unknown" if low == 0 and high == math.inf else f"{change(low)} to {change(high)}"


@dataclass(frozen=True, repr=False, eq=False)
class SuiteComparison(Result):
    """The result of `compare_suites`. Printed, it is a Markdown table.

    ``regressions`` and ``improvements`` are the names that got worse and better, the largest change
    first; ``changes`` are those that moved where it is not known which way is better. They are
    corrected for the size of the suite; the verdict and interval of each of the ``comparisons`` are
    not. ``new_failures`` fail in the candidate, and did not, or less often, in the baseline.

    ``low`` and ``high`` bound the ``geometric_mean`` of the ratios. In it, a ratio is inverted if
    higher is better, so that over 1 is always worse.
    """

    comparisons: dict[Any, Comparison]
    regressions: list[Any]
    improvements: list[Any]
    only_baseline: list[Any]
    only_candidate: list[Any]
    geometric_mean: float
    low: float
    high: float
    notes: tuple[str, ...]
    confidence_level: float
    min_effect: float
    changes: Sequence[str] = ()
    new_failures: Sequence[str] = ()
    metric: str | None = None
    _failures: Failures = ()
    _untested: tuple[str, ...] = ()  # On both sides, but with no interval or not comparable.

    @property
    def better(self) -> dict[str, Direction]:
        """Which way is better, for each of the ``comparisons``."""
        return {name: found._better for name, found in self.comparisons.items()}

    def _name_lists(self) -> dict[str, list[str]]:
        fields = (
            "regressions",
            "improvements",
            "only_baseline",
            "only_candidate",
            "changes",
            "new_failures",
        )
        return {field: list(map(str, getattr(self, field))) for field in fields}

    def to_dict(self) -> dict[str, Any]:
        """Returns a report that is strict JSON, in which an end with no limit is None."""
        numbers = "geometric_mean", "low", "high", "confidence_level", "min_effect"
        return {
            **self._name_lists(),
            **{name: finite(getattr(self, name)) for name in numbers},
            "notes": list(self.notes),
            "metric": self.metric,
            "failures": {
                name: {
                    side: {"failed": failed, "runs": runs}
                    for side, (failed, runs) in zip(SIDES, (old, new), strict=True)
                }
                for name, old, new in self._failures
            },
            "comparisons": {
                str(name): found.to_dict() | {"better": found._better}
                for name, found in self.comparisons.items()
            },
        }

    def _rows(self) -> dict[str, str]:
        rows = {field: str(len(names)) for field, names in self._name_lists().items()}
        mean = f"{change(self.geometric_mean)} ({_interval(self.low, self.high)})"
        mean = "none" if math.isnan(self.geometric_mean) else mean
        return {"comparisons": str(len(self.comparisons)), **rows, "geometric_mean": mean}

    def _worst_first(self) -> list[Any]:
        changed = {*self.regressions, *self.improvements, *self.changes}
        others = [name for name in self.comparisons if name not in changed]
        costs = {name: cost(found.ratio, found._better) for name, found in self.comparisons.items()}
        others.sort(key=lambda name: -costs[name])
        return [*self.regressions, *self.changes, *others, *self.improvements[::-1]]

    def _headline(self) -> str:
        margin = f" by over {100 * self.min_effect:g}%" * (self.min_effect > 0)
        metric = f" of {self.metric}" if self.metric else ""
        headline = (
            f"{counted(len(self.regressions), 'regression')} and "
            f"{counted(len(self.improvements), 'improvement')}{metric}{margin} in "
            f"{counted(len(self.comparisons), 'benchmark')}, at {100 * self.confidence_level:g}% "
            "confidence for the suite."
        )
        if self.changes:
            headline += f" {counted(len(self.changes), 'change')} may be for better or worse."
        if self.new_failures:
            headline += f" New failures in {counted(len(self.new_failures), 'benchmark')}."
        return headline

    def _verdict_and_doubts(self, name: Any) -> tuple[str, list[str]]:
        found = self.comparisons[name]
        doubts = [note for note in found.notes if not note.startswith(FEW_PROCESSES)]
        if found._better is None:
            doubts.append("It is not known whether higher or lower is better.")
        elif found._better == "higher":
            inverted = ", so the geometric mean takes the inverse" * (len(self.comparisons) > 1)
            doubts.append(f"Higher is better{inverted}.")
        failing = ["fails"] * (name in self.new_failures)
        if name in self.regressions or name in self.improvements or name in self.changes:
            word = change_word(found.ratio, found._unit, found._better)
            return ", ".join([*failing, word]), doubts
        if found.verdict != "inconclusive":
            doubts.append("Alone this would be a verdict, but in a suite it could be chance.")
        return "fails" if failing else "same" if found.equivalent else "~", doubts

    def _report(self) -> Report:
        interval = f"{100 * self.confidence_level:g}% interval"
        rows = [["benchmark", "baseline", "candidate", "change", interval, "processes", "verdict"]]
        footnotes: dict[str, int] = {}
        for name in self._worst_first():
            found, (verdict, doubts) = self.comparisons[name], self._verdict_and_doubts(name)
            marks = sorted(footnotes.setdefault(doubt, len(footnotes) + 1) for doubt in doubts)
            rows.append([
                str(name),
                *(amount(estimate, found._unit) for estimate in found.estimates),
                change(found.ratio),
                _interval(found.low, found.high),
                "{} + {}".format(*found.processes),
                " ".join([verdict, *(f"({mark})" for mark in marks)]),
            ])  # fmt: skip
        if len(self.comparisons) > 1 and not math.isnan(self.geometric_mean):
            mean = change(self.geometric_mean), _interval(self.low, self.high)
            rows.append(["geometric mean", "", "", *mean, "", ""])
        notes = [f"Note: {note}" for note in self.notes]
        for side, names in (("baseline", self.only_baseline), ("candidate", self.only_candidate)):
            notes += [f"Only in the {side}: {', '.join(map(str, names))}"] * bool(names)
        notes += [f"({mark}) {doubt}" for doubt, mark in footnotes.items()]
        return Report(self._headline(), rows, "<>>>>><", notes)

    def __str__(self) -> str:
        return self._report().as_markdown()

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each change and its interval; of over 60, the 30 at each end. Returns the axes."""
        names, half = self._worst_first(), _MOST_DRAWN // 2
        names = names if len(names) <= _MOST_DRAWN else names[:half] + names[-half:]
        ax = plots.axes(ax, (9, 1.8 + 0.25 * len(names)))
        found = [self.comparisons[name] for name in names]
        ends = np.array([(c.ratio, c.low, c.high) for c in found]).reshape(-1, 3)
        known = np.append(ends[(ends > 0) & (ends < np.inf)], [0.99, 1.01])
        slack = (known.max() / known.min()) ** 0.05
        view = known.min() / slack, known.max() * slack
        changed = {*self.regressions, *self.improvements, *self.changes}
        for label, colour, chosen in (
            ("regression", plots.FLAGGED, self.regressions),
            ("change", plots.PAIR[1], self.changes),
            ("no verdict", "#777777", set(names) - changed),
            ("improvement", plots.KEPT, self.improvements),
        ):
            if rows := [row for row, name in enumerate(names) if name in chosen]:
                ratios, lows, highs = ends[rows].clip(*view).T
                ax.hlines(rows, lows, highs, colour)
                ax.plot(ratios, rows, "o", color=colour, markersize=5, label=label)
        ax.axvline(1, color=plots.ESTIMATE, linewidth=0.8)
        ax.set(xscale="log", xlim=view, ylim=(max(len(names), 1) - 0.5, -0.5))
        labels = [
            plots.label(name, _LONGEST_LABEL) + " (higher is better)" * (c._better == "higher")
            for name, c in zip(names, found, strict=True)
        ]
        ax.set_yticks(range(len(names)), labels)
        plots.plain_log_ticks(ax.xaxis, lambda ratio: f"{round(100 * ratio - 100, 6):+g}%", 1.0)
        drawn = f"{len(names)} of " * (len(names) < len(self.comparisons))
        title = drawn + counted(len(self.comparisons), "benchmark")
        what = f"change of {self.metric}" if self.metric else "change"
        xlabel = f"{what} from the baseline, with its {100 * self.confidence_level:g}% interval"
        return plots.finish(ax, title, xlabel, "")
