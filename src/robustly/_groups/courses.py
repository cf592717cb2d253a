"""What the results of a scope keep, to be drawn and tabulated along their times and by group."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._core.labels.groups import Combinations
from .._core.types import Keys
from .._scopes.scoped import Scoped
from .scope import Grouped


def keys_by_name(
    keys: Keys, name: Hashable, less_last: bool = False
) -> dict[Hashable, tuple[np.ndarray, np.ndarray]]:
    """For a `Course`. ``name`` is that of a lone key."""
    if not isinstance(keys, Combinations):
        keys = Combinations([name], [keys], [np.arange(len(keys))])
    parts = list(zip(keys.names, keys.levels, keys.codes, strict=True))[: -1 if less_last else None]
    return {
        own if own is not None else f"key_{i}" if len(parts) > 1 else "key": (
            np.asarray(level),
            codes,
        )
        for i, (own, level, codes) in enumerate(parts)
    }


def course_of(scoped: Scoped) -> tuple[Any, ...]:
    """The fields of a `Course`. Bins of time cut no series apart."""
    scope = scoped.scope
    grouped = scope if isinstance(scope, Grouped) else scope.grouped_by
    if len(scope.axes) != 1 or (scope.takes_per_slice and scoped.box.indexes):
        return ()  # Points that were compared across stations still run along the time.
    axis = scoped.box.dimension_name(scope.axes[0]) or scope.axes[0]
    clock = scope.clock or (grouped and grouped.clock)
    course = axis, clock and clock.source, scope.step
    if not isinstance(grouped, Grouped):
        return course
    keys = keys_by_name(grouped.groups.keys, grouped.key_name, grouped.clock is not None)
    return *course, grouped.groups.codes if keys else None, keys
