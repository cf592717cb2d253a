"""Drawing for the ``plot`` methods of results. matplotlib is imported on first use."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._containers.unwrap import floats_of, unwrap
from .._core.diagnostics import optional_import
from .._core.labels.bins import on_wall
from .courses import Course
from .text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KEPT, FLAGGED, ESTIMATE = "#0072b2", "#d55e00", "#222222"  # Distinct for colour-blind readers too.
PAIR = KEPT, "#e69f00"
_GROUPS = *PAIR, "#009e73", "#cc79a7", "#56b4e9", "#999933", "#332288", "#888888"


def axes(ax: "Axes | None", size: tuple[float, float] | None = None) -> "Axes":
    if ax is not None:
        return ax
    pyplot = optional_import("matplotlib.pyplot", "plot")
    return pyplot.subplots(layout="constrained", figsize=size)[1]


def plain(text: object) -> str:
    """Text that matplotlib will not read as a formula."""
    return printable(str(text)).replace("$", r"\$")


def label(name: object, longest: int) -> str:
    """A long name keeps its end, where names differ."""
    text = str(name)
    return plain(text if len(text) <= longest else "…" + text[1 - longest :])


def finish(ax: "Axes", title: str, xlabel: str, ylabel: str) -> "Axes":
    ax.set(title=plain(title), xlabel=plain(xlabel), ylabel=plain(ylabel))
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small")
    return ax


def plain_log_ticks(axis: Any, label: Callable[[float], str], origin: float = 0.0) -> None:
    """Round numbers in place of powers of ten. Over a short range they count from ``origin``."""
    ticker = optional_import("matplotlib.ticker", "plot")
    low, high = axis.get_view_interval()
    if high < 5 * low:
        locator = ticker.MaxNLocator(6, steps=[1, 2, 5])
        ticks = origin + locator.tick_values(low - origin, high - origin)
    else:
        locator = ticker.LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,))
        ticks = locator.tick_values(low, high)
    axis.set_major_locator(ticker.FixedLocator(ticks[(low <= ticks) & (ticks <= high)]))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: label(value)))
    axis.set_minor_locator(ticker.NullLocator())


def series(values: object) -> np.ndarray:
    """One sample as floats, with NaN for what is missing."""
    array = floats_of(values, "what is plotted")
    if np.squeeze(array).ndim > 1:
        raise ValueError(f"plot draws one series; got shape {array.shape}: analyse one column")
    return array.ravel()


class Track(NamedTuple):
    """A series as it is drawn."""

    x: np.ndarray
    y: np.ndarray
    xlabel: str
    ylabel: str
    tick: np.timedelta64 | None  # What durations are counted in.
    series: np.ndarray | None = None  # Each point's, or -1, if there are several.
    names: Sequence[str] = ()

    def points(self, ax: "Axes", flagged: np.ndarray, text: str) -> None:
        """Each series has a colour, which is explained as long as no two share one."""
        if self.series is None:
            return points(ax, self.x, self.y, flagged, text)
        shades = self.series % len(_GROUPS)
        for number, colour in enumerate(_GROUPS[: len(self.names)]):
            own = (shades == number) & (self.series >= 0) & ~flagged
            name = self.names[number] if len(self.names) <= len(_GROUPS) else None
            name = name and "\u200b" * name.startswith("_") + name  # Or matplotlib would hide it.
            ax.plot(self.x[own], self.y[own], ".", color=colour, markersize=4, label=name)
        points(ax, self.x[flagged], self.y[flagged], flagged[flagged], text)

    def band(self, ax: "Axes", lines: Sequence[np.ndarray], labels: tuple[str, str]) -> None:
        """The middle and both limits, in the order of time. No line leads to another series."""
        numbers = np.zeros(len(self.x), int) if self.series is None else self.series
        order = np.lexsort([self.x, numbers])
        joins = np.flatnonzero(np.diff(numbers[order])) + 1
        broken = (
            np.insert(np.broadcast_to(own, order.shape)[order], joins, np.nan) for own in lines
        )
        middle, low, high = broken
        band(ax, self.x[np.insert(order, joins, order[joins])], middle, low, high, labels)

    def line(
        self, values: object, groups: np.ndarray | None = None, logs: bool = False
    ) -> np.ndarray:
        """A result as one value for each point; group -1 has none."""
        line = np.exp(series(values)) * _per(self.tick) if logs else _numbers(values)
        return line if groups is None else np.append(line, np.nan)[groups]

    def finish(self, ax: "Axes", title: str) -> "Axes":
        if self.x.dtype.kind == "M":
            short_dates = optional_import("matplotlib.dates", "plot").ConciseDateFormatter
            ax.xaxis.set_major_formatter(short_dates(ax.xaxis.get_major_locator()))
        return finish(ax, title, self.xlabel, self.ylabel)


def _per(tick: np.timedelta64 | None) -> float:
    return 1.0 if tick is None else float(tick / np.timedelta64(1, "s"))


def _durations(values: object) -> np.ndarray | None:
    box = unwrap(values, "what is plotted")
    times = box.as_times() if box.holds_times() else None
    return times if times is not None and times.dtype.kind == "m" else None


def _numbers(values: object) -> np.ndarray:
    """Durations are drawn in seconds."""
    durations = _durations(values)
    return series(values if durations is None else durations / np.timedelta64(1, "s"))


def name_of(values: object, otherwise: str) -> str:
    columns = unwrap(values).column_names
    name = columns[0] if columns else getattr(values, "name", None)
    lazy = type(values).__module__.startswith("dask")  # Its name is a hash.
    return otherwise if name is None or name == "" or lazy else str(name)


def _abscissae(clock: Any, given: bool) -> tuple[np.ndarray, str] | None:
    """Dates are as their zone's clock shows them. Numbers count only if ``given`` as times."""
    if clock is None or not (given or clock.holds_times()):
        return None
    x, name, zone = clock.as_clock(), name_of(clock.source, "time"), clock.time_zone
    if x.dtype.kind == "m":
        return x / np.timedelta64(1, "s"), f"{name}, s"
    return np.ma.filled(x.astype(float), np.nan) if x.dtype.kind != "M" else on_wall(x, zone), name


def track(values: object, stored_course: tuple[Any, ...] = ()) -> Track:
    """Along the series' times, or else along 0, 1, 2, ..."""
    course, box, durations = Course(*stored_course), unwrap(values), _durations(values)
    y, ylabel = _numbers(values)[:: course.step], name_of(values, "value")
    tick = None if durations is None else np.ones(1, np.int64).view(durations.dtype)[0]
    ylabel += ", s" if tick is not None else f", {box.unit}" if box.unit else ""
    along = _abscissae(course.clock(box), course.times is not None)
    x, xlabel = along or (np.arange(len(y)) * course.step, "position")
    numbers, keys = course.series() or (None, {})
    names = [label(", ".join(map(str, key)), 30) for key in zip(*keys.values(), strict=True)]
    return Track(x, y, xlabel, ylabel, tick, numbers, names)


def points(ax: "Axes", x: np.ndarray, y: np.ndarray, flagged: np.ndarray, label: str) -> None:
    for chosen, marker, colour, size, text in (
        (~flagged, ".", KEPT, 4, "data"),
        (flagged, "x", FLAGGED, 6, f"{label} ({flagged.sum()})"),
    ):
        if chosen.any():
            ax.plot(x[chosen], y[chosen], marker, color=colour, markersize=size, label=text)


def weighted_points(ax: "Axes", x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
    colours = optional_import("matplotlib.colors", "plot").LinearSegmentedColormap
    shades = colours.from_list("weight", [FLAGGED, "#bbbbbb", KEPT])
    drawn = ax.scatter(x, y, 16, weights, cmap=shades, vmin=0, vmax=1, label="data")
    ax.figure.colorbar(drawn, ax=ax, label="weight")


def band(
    ax: "Axes",
    x: np.ndarray,
    middle: object,
    low: object,
    high: object,
    labels: tuple[str, str],
) -> None:
    """The band is cut off at the view of the data, which it would otherwise stretch."""
    middle, low, high = (np.broadcast_to(series(line), x.shape) for line in (middle, low, high))
    if np.isfinite(middle).any():
        ax.plot(x, middle, color=ESTIMATE, linewidth=1, label=labels[0])
        view = ax.get_ylim()
        low, high = np.clip([low, high], *view)
        ax.fill_between(x, low, high, color=ESTIMATE, alpha=0.12, linewidth=0, label=labels[1])
        ax.set_ylim(view)
