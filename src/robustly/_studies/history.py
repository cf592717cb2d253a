"""Where each benchmark's level shifted, over a file for each commit."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._display import plots
from .._display.quantities import amount, change, counted, fitting_unit
from .._display.reports import Report
from .._engine.diagnostics import optional_import
from .._models.changepoints import Changepoints, changepoints
from .compare_result import finite
from .files import File, check_units, gathered

_MOST_DRAWN = 12


class Series(NamedTuple):
    name: str
    unit: str
    values: np.ndarray  # NaN where a file lacks the benchmark.
    found: Changepoints


class Shift(NamedTuple):
    series: Series
    position: int
    before: float
    after: float

    @property
    def ratio(self) -> float:
        return self.after / self.before if self.before > 0 else np.inf


def _shifts(series: Series) -> Iterator[Shift]:
    levels = series.found.levels.tolist()
    for number, position in enumerate(series.found.positions.tolist()):
        yield Shift(series, position, levels[number], levels[number + 1])


class History(NamedTuple):
    labels: list[str]  # Of each file: its commit, or else its path.
    files: Sequence[File]
    series: list[Series]
    notes: list[str]

    def _worst_first(self) -> list[Shift]:
        return sorted(
            (s for series in self.series for s in _shifts(series)), key=lambda s: -s.ratio
        )

    def _report(self) -> Report:
        shifts = self._worst_first()
        rows = [["benchmark", "first at", "before", "after", "change"]]
        for shift in shifts:
            levels = [amount(level, shift.series.unit) for level in (shift.before, shift.after)]
            rows.append(
                [shift.series.name, self.labels[shift.position], *levels, change(shift.ratio)]
            )
        headline = (
            f"{counted(len(shifts), 'shift')} in {counted(len(self.series), 'benchmark')} over "
            f"{counted(len(self.labels), 'file')}."
        )
        return Report(headline, rows, "<<>>>", [f"Note: {note}" for note in self.notes])

    def to_dict(self) -> dict[str, Any]:
        def described(shift: Shift) -> dict[str, Any]:
            return {
                "position": shift.position,
                "label": self.labels[shift.position],
                "file": self.files[shift.position].path,
                "commit": self.files[shift.position].commit,
                "before": shift.before,
                "after": shift.after,
                "ratio": finite(shift.ratio),
            }

        benchmarks = {
            series.name: {
                "unit": series.unit,
                "levels": series.found.levels.tolist(),
                "shifts": list(map(described, _shifts(series))),
            }
            for series in self.series
        }
        return {"benchmarks": benchmarks, "notes": self.notes}

    def figure(self) -> Any:
        """A panel for each benchmark, those that got worst first."""
        order = dict.fromkeys([shift.series.name for shift in self._worst_first()])
        by_name = {series.name: series for series in self.series}
        drawn = [by_name[name] for name in order | by_name][:_MOST_DRAWN]
        pyplot = optional_import("matplotlib.pyplot", "plot")
        size = 9, 1 + 2 * len(drawn)
        figure, panels = pyplot.subplots(
            len(drawn), sharex=True, squeeze=False, figsize=size, layout="constrained"
        )
        for series, ax in zip(drawn, panels.flat, strict=True):
            symbol, step = fitting_unit(series.found.levels.max(), series.unit)
            found = series.found
            Changepoints(
                found.positions, found.labels, found.levels / step, series.values / step
            ).plot(ax)
            ax.set(title=plots.label(series.name, 80), xlabel="", ylabel=symbol)
        places = np.unique(np.linspace(0, len(self.labels) - 1, 12).round().astype(int))
        labels = [plots.label(self.labels[place], 20) for place in places]
        panels[-1, 0].set_xticks(places, labels, rotation=30, horizontalalignment="right")
        return figure


def history(
    files: Sequence[File], statistic: Callable[..., Any], false_alarm_rate: float, min_size: int
) -> History:
    check_units(files)
    suites = [gathered([file]) for file in files]
    units = {name: unit for suite in suites for name, unit in suite.units.items()}
    if not units:
        raise ValueError(f"{files[0].path}: no benchmark has a successful run, here or in the rest")
    series, short = [], 0
    for name, unit in units.items():
        values = np.array([
            statistic([statistic(runs) for runs in suite[name]]) if name in suite else np.nan
            for suite in suites
        ])  # fmt: skip
        series.append(Series(name, unit, values, changepoints(values, false_alarm_rate, min_size)))
        short += int(np.count_nonzero(values == values)) < 2 * min_size
    notes = [
        f"{counted(short, 'benchmark')} had under {2 * min_size} results, too few to show a shift."
    ]
    commits = [file.commit[:12] if file.commit else None for file in files]
    labels = [
        commit if commit and commits.count(commit) == 1 else file.path
        for commit, file in zip(commits, files, strict=True)
    ]
    return History(labels, files, series, notes if short else [])
