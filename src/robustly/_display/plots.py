"""Drawing for the ``plot`` methods of results. matplotlib is imported on first use."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._containers.unwrap import floats_of, unwrap
from .._core.diagnostics import optional_import
from .text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KEPT, FLAGGED, ESTIMATE = "#0072b2", "#d55e00", "#222222"  # Distinct for colour-blind readers too.
PAIR = KEPT, "#e69f00"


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


def track(values: object) -> Track:
    """Along the series' own times, or else along 0, 1, 2, ..."""
    y, box, durations = _numbers(values), unwrap(values), _durations(values)
    index: Any = box.own_times(int(np.argmax(box.shape))) if box.shape else None
    ylabel = name_of(values, "value")
    tick = None if durations is None else np.ones(1, np.int64).view(durations.dtype)[0]
    ylabel += ", s" if tick is not None else f", {box.unit}" if box.unit else ""
    if getattr(getattr(index, "dtype", None), "kind", "") != "M":
        return Track(np.arange(len(y)), y, "position", ylabel, tick)
    clock = index.tz_localize(None) if hasattr(index, "tz_localize") else index
    return Track(np.asarray(clock), y, name_of(index, "time"), ylabel, tick)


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
