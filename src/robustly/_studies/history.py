"""Where each benchmark's level shifted, over a file for each commit."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._changepoints.changepoints import Changepoints, changepoints
from .._core.diagnostics import optional_import
from .._display import plots
from .._display.quantities import amount, change, counted, fitting_unit, listed
from .._display.reports import Report
from .compare_result import change_word, cost, finite
from .matching import Preferences, matched
from .readers.files import File
from .readers.gathering import Benchmarks, check_metric, check_units, gathered
from .readers.units import Direction
from .timings import medians

_MOST_DRAWN = 12


class Series(NamedTuple):
    name: str
    unit: str
    better: Direction
    values: np.ndarray  # NaN where a file lacks the benchmark.
    found: Changepoints


class Shift(NamedTuple):
    series: Series
    position: int
    before: float
    after: float

    @property
    def has_ratio(self) -> bool:
        return min(self.before, self.after) >= 0

    @property
    def ratio(self) -> float:
        """Where a level is negative, it only says which way the shift went."""
        if self.before > 0 and self.after >= 0:
            return self.after / self.before
        return np.inf if self.after > self.before else 0.0 if self.after < self.before else 1.0

    @property
    def verdict(self) -> str:
        if self.series.better is None:
            return "change"
        return "regression" if cost(self.ratio, self.series.better) > 1 else "improvement"


def _shifts(series: Series) -> Iterator[Shift]:
    levels = series.found.levels.tolist()
    for number, position in enumerate(series.found.positions.tolist()):
        yield Shift(series, position, levels[number], levels[number + 1])


class History(NamedTuple):
    labels: list[str]  # Of each file: its commit, or else its path.
    files: Sequence[File]
    series: list[Series]
    notes: list[str]
    metric: str | None

    def _worst_first(self) -> list[Shift]:
        shifts = (shift for series in self.series for shift in _shifts(series))
        return sorted(
            shifts, key=lambda s: -cost(s.ratio, s.series.better) if s.series.better else -1
        )

    def _report(self) -> Report:
        shifts = self._worst_first()
        rows = [["benchmark", "first at", "before", "after", "change", "verdict"]]
        for shift in shifts:
            name, unit, better, *_ = shift.series
            levels = [amount(level, unit) for level in (shift.before, shift.after)]
            size = change(shift.ratio) if shift.has_ratio else ""
            word = change_word(shift.ratio, unit, better)
            rows.append([name, self.labels[shift.position], *levels, size, word])
        metric = f" of {self.metric}" if self.metric else ""
        headline = (
            f"{counted(len(shifts), 'shift')}{metric} in {counted(len(self.series), 'benchmark')} "
            f"over {counted(len(self.labels), 'file')}."
        )
        return Report(headline, rows, "<<>>><", [f"Note: {note}" for note in self.notes])

    def to_dict(self) -> dict[str, Any]:
        def described(shift: Shift) -> dict[str, Any]:
            return {
                "position": shift.position,
                "label": self.labels[shift.position],
                "file": self.files[shift.position].path,
                "commit": self.files[shift.position].commit,
                "before": shift.before,
                "after": shift.after,
                "ratio": finite(shift.ratio) if shift.has_ratio else None,
                "verdict": shift.verdict,
            }

        benchmarks = {
            series.name: {
                "unit": series.unit,
                "better": series.better,
                "levels": series.found.levels.tolist(),
                "shifts": list(map(described, _shifts(series))),
            }
            for series in self.series
        }
        return {"benchmarks": benchmarks, "metric": self.metric, "notes": self.notes}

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
            way = f" ({series.better} is better)" if series.better else ""
            ylabel = ", ".join(dict.fromkeys(filter(None, [self.metric, symbol])))
            ax.set(title=plots.label(series.name, 80) + way, xlabel="", ylabel=plots.plain(ylabel))
        places = np.unique(np.linspace(0, len(self.labels) - 1, 12).round().astype(int))
        labels = [plots.label(self.labels[place], 20) for place in places]
        panels[-1, 0].set_xticks(places, labels, rotation=30, horizontalalignment="right")
        return figure


def _levels(name: str, files: Sequence[File], suites: Sequence[Benchmarks]) -> np.ndarray:
    """The median of the processes' medians in each file, or NaN where it has no new result."""
    seen: set[Hashable] = set()
    places = []
    for place, (file, suite) in enumerate(zip(files, suites, strict=True)):
        # Without a commit, two files of the same figures may well be two measurements.
        result = name in suite and (file.commit or file.path, suite._records[name].stamps)
        if result and result not in seen:
            seen.add(result)
            places.append(place)
    processes = [suites[place][name] for place in places]
    each = medians([runs for rows in processes for runs in rows])
    levels = np.full(len(files), np.nan)
    levels[places] = medians(np.split(each, np.cumsum(list(map(len, processes)))[:-1]))
    return levels


def _reading_notes(suites: Sequence[Benchmarks]) -> list[str]:
    failing = Counter(name for suite in suites for name in suite.failures)
    notes = [f"{name} had failed runs in {counted(n, 'file')}." for name, n in failing.items()]
    if skipped := dict.fromkeys(name for suite in suites for name in suite.skipped):
        notes.append(f"Skipped in some files: {listed(skipped)}.")
    return notes + list(dict.fromkeys(note for suite in suites for note in suite.notes))


def history(
    files: Sequence[File],
    metric: str | None,
    preferences: Preferences,
    false_alarm_rate: float,
    min_size: int,
) -> History:
    check_metric(files, metric)
    check_units([[file] for file in files], metric)
    suites = matched([gathered([file], metric) for file in files], by_version=True)
    units = {name: suite.units[name] for suite in suites for name in suite}
    if not units:
        raise ValueError(f"{files[0].path}: no benchmark has a successful run, here or in the rest")
    series, short, notes = [], 0, _reading_notes(suites) + preferences.notes(suites)
    for name, unit in units.items():
        values, better = _levels(name, files, suites), preferences.direction(name, suites)
        found = changepoints(values, false_alarm_rate, min_size)
        series.append(Series(name, unit, better, values, found))
        short += int(np.count_nonzero(values == values)) < 2 * min_size
    if short:
        few = counted(short, "benchmark")
        notes.append(f"{few} had under {2 * min_size} results, too few to show a shift.")
    if unknown := [each.name for each in series if not each.better and len(each.found.positions)]:
        notes.append(
            f"It is not known which way is better for {listed(unknown)}: pass --higher-is-better "
            "or --lower-is-better."
        )
    commits = [file.commit[:12] if file.commit else None for file in files]
    labels = [
        commit if commit and commits.count(commit) == 1 else file.path
        for commit, file in zip(commits, files, strict=True)
    ]
    return History(labels, files, series, notes, metric)
