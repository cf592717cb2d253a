"""Categorical and text columns of a frame, as indicators against their first level."""

from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np

from .._containers.box import Box
from .._containers.frames import FrameBox
from .._containers.unwrap import unwrap
from .._core.checks import brief

Levels: TypeAlias = dict[Hashable, list[Hashable]]  # By column.
MOST_LEVELS, MOST_ENTRIES = 2000, 1 << 28


def levels_of(frame: FrameBox, rows: np.ndarray | slice = slice(None)) -> Levels:
    """Those that occur in these rows, in the column's own order or else sorted."""
    levels = {}
    for name in frame.categorical_names():
        found = frame.member(name).as_groups()
        present = np.bincount(found.codes[rows], minlength=len(found.keys))[: len(found.keys)]
        count, most = np.count_nonzero(present), min(MOST_LEVELS, MOST_ENTRIES // (found.rows or 1))
        if count > most:
            raise ValueError(
                f"column {name!r} has {count:,} levels, and at most {most:,} can be fitted with "
                f"{found.rows:,} rows; merge levels, or leave the column out"
            )
        if count < 2:
            raise ValueError(
                f"column {name!r} needs 2 levels in the usable rows; got {count}: drop it"
            )
        keys = [key for key, seen in zip(found.keys.tolist(), present, strict=True) if seen]
        levels[name] = frame.in_own_order(frame.named(name), keys)
    return levels


def _indicators(
    column: Box, name: Hashable, levels: list[Hashable], strict: bool
) -> dict[str, np.ndarray]:
    found, numbers = column.as_groups(), {level: k for k, level in enumerate(levels)}
    keys = found.keys.tolist()
    for key in keys if strict else ():
        if key not in numbers:
            raise ValueError(
                f"column {name!r} has the level {brief(key)}, which the fit has not seen; "
                f"it knows {brief(levels)}"
            )
    codes = np.array([*(numbers.get(key, -1) for key in keys), -1])[found.codes]
    rows = (codes == np.arange(1, len(levels))[:, None]).astype(np.float32)
    rows[:, codes < 0] = np.nan
    named = {f"{name}[{level}]": row for level, row in zip(levels[1:], rows, strict=True)}
    if len(named) < len(rows):
        raise ValueError(f"column {name!r} has levels that differ but read alike: {brief(levels)}")
    return named


def sources(names: list[Hashable], levels: Levels, given: list[Hashable]) -> list[Hashable]:
    """The columns behind these coefficients, except where indicators are ``given`` ready-made."""
    behind: dict[Hashable, Hashable] = {
        f"{name}[{level}]": name for name, own in levels.items() for level in own[1:]
    }
    present = set(given)
    columns = (behind.get(name, name) for name in names)
    chosen = (
        name if name in present and column not in present else column
        for name, column in zip(names, columns, strict=True)
    )
    return list(dict.fromkeys(chosen))


def coded(frame: FrameBox, levels: Levels, strict: bool = False) -> Box:
    """A level that is not among the ``levels`` is refused if ``strict``, and otherwise missing."""
    columns: dict[Any, Any] = {}
    for name in frame.column_names or ():
        own = {name: frame.named(name)}
        if name in levels:
            indicators = _indicators(frame.member(name), name, levels[name], strict)
            own = {label: frame.beside(row, own[name]) for label, row in indicators.items()}
        if clash := columns.keys() & own.keys():
            raise ValueError(f"{frame.name} would have two columns named {brief(clash.pop())}")
        columns |= own
    return frame.with_columns(columns)


def frame_of(box: Box, levels: Levels | None = None) -> FrameBox | None:
    """It as a frame in memory, if it has categorical columns, or those of a fit's ``levels``."""
    if hasattr(box.source, "_meta") and frame_of(unwrap(box.source._meta), levels):  # dask's.
        box = unwrap(box.source.compute(), box.name)
    if not isinstance(box, FrameBox):
        return None
    if box.column_names is not None:
        return box if box.categorical_names() or (levels or {}).keys() & box.column_names else None
    if hasattr(box.source, "to_frame") and box.is_categorical(box.source):
        return frame_of(unwrap(box.source.to_frame(box.source.name or "x"), box.name))
    return None
