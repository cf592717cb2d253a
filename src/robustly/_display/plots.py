"""Drawing for the ``plot`` methods of results. matplotlib is imported on first use."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._adapters.unwrap import floats_of
from .._engine.diagnostics import optional_import

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KEPT, FLAGGED, ESTIMATE = "#0072b2", "#d55e00", "#222222"  # Distinct for colour-blind readers too.
PAIR = KEPT, "#e69f00"


def axes(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    return optional_import("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]


def finish(ax: "Axes", title: str, xlabel: str, ylabel: str) -> "Axes":
    ax.set(title=title, xlabel=xlabel, ylabel=ylabel)
    ax.legend(fontsize="small")
    return ax


def series(values: Any) -> np.ndarray:
    """One sample as floats, with NaN for what is missing."""
    array = floats_of(values, "what is plotted")
    if np.squeeze(array).ndim > 1:
        raise ValueError(f"plot draws one series; got shape {array.shape}: analyse one column")
    return array.ravel()


def by_point(values: Any, groups: np.ndarray | None) -> np.ndarray:
    """One value for each group as one for each point; group -1 has none."""
    return series(values) if groups is None else np.append(series(values), np.nan)[groups]


def positions(values: Any) -> np.ndarray:
    """A pandas object's times, or else 0, 1, 2, ..."""
    index = getattr(values, "index", None)
    is_time = getattr(getattr(index, "dtype", None), "kind", "") == "M"
    return np.asarray(index) if is_time else np.arange(len(series(values)))


def finish_series(ax: "Axes", title: str, x: np.ndarray) -> "Axes":
    if x.dtype.kind != "M":
        return finish(ax, title, "position", "value")
    short_dates = optional_import("matplotlib.dates", "plot").ConciseDateFormatter
    ax.xaxis.set_major_formatter(short_dates(ax.xaxis.get_major_locator()))
    return finish(ax, title, "time", "value")


def points(ax: "Axes", x: np.ndarray, y: np.ndarray, flagged: np.ndarray, label: str) -> None:
    ax.plot(x[~flagged], y[~flagged], ".", color=KEPT, markersize=4, label="data")
    ax.plot(x[flagged], y[flagged], "x", color=FLAGGED, label=f"{label} ({flagged.sum()})")


def weighted_points(ax: "Axes", x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> None:
    colours = optional_import("matplotlib.colors", "plot").LinearSegmentedColormap
    shades = colours.from_list("weight", [FLAGGED, "#bbbbbb", KEPT])
    drawn = ax.scatter(x, y, 16, weights, cmap=shades, vmin=0, vmax=1, label="data")
    ax.figure.colorbar(drawn, ax=ax, label="weight")


def band(
    ax: "Axes", x: np.ndarray, middle: Any, low: Any, high: Any, labels: tuple[str, str]
) -> None:
    middle, low, high = (np.broadcast_to(series(line), x.shape) for line in (middle, low, high))
    ax.plot(x, middle, color=ESTIMATE, linewidth=1, label=labels[0])
    ax.fill_between(x, low, high, color=ESTIMATE, alpha=0.12, linewidth=0, label=labels[1])
