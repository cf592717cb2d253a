"""The periods and windows of a decomposition, from the user's arguments; and running it."""

import math

import numpy as np

from .._containers.box import Box
from .._core import checks, durations
from .._core.data.arrays import Array
from .._core.data.layout import in_axis_order
from .._core.labels.bins import on_wall
from .._windows.bounds import own_copy
from .kernels.lanes import target_of
from .kernels.seasons import SEASONS_SLOT, Recipe, decompose_lanes, find_grains

_SEASONAL_WINDOW, _LEAST_TREND_WINDOW = 15, 15
_LONGEST_WINDOW = 2**53 - 1


def _listed(given: object) -> list[object]:
    several = isinstance(given, list | tuple | range) or np.ndim(given) == 1  # type: ignore[arg-type]
    return list(given) if several else [given]  # type: ignore[call-overload]


def needs_times(period: object) -> bool:
    """Whether any is a duration. What is neither that nor a number is refused."""
    others = [own for own in _listed(period) if not durations.is_number(own)]
    return bool([durations.duration("period", own, ", or a number of rows") for own in others])


def _even_step(clock: Box, period: object) -> np.timedelta64:
    """Days that follow a zone's clock are even too."""
    given = clock.as_times()
    if np.datetime_data(given.dtype)[0] not in "YM" and not np.isnat(given).any():
        times = own_copy(given)
        steps = np.diff(times)
        if (steps != steps[:1]).any() and clock.time_zone is not None:
            steps = np.diff(on_wall(times, clock.time_zone))
        if len(steps) and steps[0] and (steps == steps[0]).all():
            return abs(steps[0])
    raise ValueError(
        f"period={checks.brief(period)} is a duration, and the times are not evenly spaced; make "
        "them so with resample(x, every).median(), or give the period as a number of rows"
    )


def _rows_in(period: object, clock: Box | None) -> int:
    if durations.is_number(period):
        rows = checks.real("period", period)
        if not rows.is_integer():
            raise ValueError(
                f"period must be a whole number of rows; got {rows:g}: round it, or resample x to "
                "a step that divides it"
            )
    else:
        assert clock is not None
        length = durations.duration("period", period).nanoseconds
        step = _even_step(clock, period)
        share = length / (int(step.astype(np.int64)) * durations.tick_of(step.dtype))
        if share.denominator != 1:
            raise ValueError(
                f"period={checks.brief(period)} is {float(share):g} rows, and must be a whole "
                "number of them; resample x to a step that divides it"
            )
        rows = float(share)
    if rows < 2:
        raise ValueError(f"period must be at least 2 rows; {checks.brief(period)} is {rows:g}")
    return int(rows)


def _windows(name: str, given: object, count: int) -> list[int | None]:
    windows = [
        own if own is None else checks.integer(name, own, 3, _LONGEST_WINDOW)
        for own in _listed(given)
    ]
    if len(windows) not in (1, count) or any(own is not None and own % 2 == 0 for own in windows):
        raise ValueError(
            f"{name} must be an odd number, or one for each period; got {checks.brief(given)}"
        )
    return windows * (count // len(windows))


def recipe_for(
    length: int, period: object, clock: Box | None, seasonal: object, trend: object, robust: object
) -> Recipe:
    periods, published = [_rows_in(own, clock) for own in _listed(period)], seasonal is not None
    if not periods or len(set(periods)) < len(periods):
        raise ValueError(
            f"period must be one or more different lengths; got {checks.brief(period)}"
        )
    if length < 2 * max(periods):
        raise ValueError(
            f"x has {length:,} rows, fewer than two periods of {max(periods):,}; give a longer "
            "series or a shorter period"
        )
    windows = _windows("seasonal", seasonal, len(periods)), _windows("trend", trend, len(periods))
    rows = []
    for slot, (own, cycles, slow) in enumerate(zip(periods, *windows, strict=True)):
        cycles = cycles or _SEASONAL_WINDOW
        suited = math.ceil(1.5 * own / (1 - 1.5 / cycles)) | 1  # The paper's section 3.6.
        slow = slow or (suited if published else max(suited, _LEAST_TREND_WINDOW))
        rows.append((own, cycles, slow, SEASONS_SLOT + slot + (len(periods) > 1)))
    return Recipe(np.array(sorted(rows), np.int64), published, checks.flag("robust", robust))


def width_of(recipe: Recipe) -> int:
    """The trend, the residual, the sum of the seasons and, if there are several, each of those."""
    return SEASONS_SLOT + len(recipe.periods) + (len(recipe.periods) > 1)


def grains(period: int, axis: int, data: Array) -> np.ndarray:
    """A plane, with the least scale for the residuals of each series."""
    layout = data.lay_out((axis,))
    found = np.zeros((1, *[data.shape[a] for a in layout.kept]))
    if found.size and layout.length > 1:
        given, cost = (layout.table, period, found.reshape(-1)), 10 * layout.lanes * layout.length
        find_grains.run(layout.lanes, 0, cost, *given, space=2 * layout.length)
    return in_axis_order(found, layout.kept)


def run(recipe: Recipe, axis: int, length: int, dtype: np.dtype, data: Array) -> np.ndarray:
    layout = data.lay_out((axis,))
    if layout.length != length:
        raise ValueError("x changed its length while it was read")
    planes = np.empty((width_of(recipe), *[data.shape[a] for a in layout.kept], length), dtype)
    if planes.size:
        given = layout.table, recipe, target_of(planes, layout.lanes)
        cost = 500 * len(recipe.periods) * layout.lanes * length
        decompose_lanes.run(layout.lanes, 0, cost, *given, space=recipe.space(length))
    return in_axis_order(planes, [*layout.kept, axis])
