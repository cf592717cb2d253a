"""What data frames have in common: columns that are picked by name, and may differ in kind."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from .._engine.checks import brief
from . import measures
from .box import Box


class FrameBox(Box):
    """A frame or, where ``column_names`` is None, a single column."""

    title = ""  # Of a column that was taken from a frame.

    def columns(self) -> list[Any]:
        raise NotImplementedError

    def picked(self, positions: Sequence[int]) -> Any:
        """A frame of these columns."""
        raise NotImplementedError

    def column_at(self, position: int) -> Any:
        return self.columns()[position]

    def column_types(self) -> Sequence[Any]:
        raise NotImplementedError

    @staticmethod
    def is_time(column_type: Any) -> bool:
        raise NotImplementedError

    @staticmethod
    def is_categorical(column: Any) -> bool:
        """Text is, too."""
        raise NotImplementedError

    @staticmethod
    def in_own_order(column: Any, keys: list[Any]) -> list[Any]:
        """Keys of its groups, in the order that a categorical column declares."""
        return keys

    def categorical_names(self) -> list[Any]:
        named = zip(self.column_names or (), self.columns(), strict=False)
        return [name for name, column in named if self.is_categorical(column)]

    def beside(self, values: np.ndarray, like: Any) -> Any:
        """A column of floats, whose NaN is missing in the way that ``like`` has it."""
        raise NotImplementedError

    def with_columns(self, columns: Mapping[Any, Any]) -> "FrameBox":
        """A frame of other columns for the same rows."""
        raise NotImplementedError

    def _box_of(self, source: Any, name: str | None = None) -> Any:
        return type(self)(source, name or self.name)

    @property
    def extent(self) -> tuple[int, ...]:
        return super().extent if self.column_names is None else self.source.shape

    def holds_times(self) -> bool:
        kinds = self.column_types()
        return len(kinds) > 0 and self.is_time(kinds[0]) and all(k == kinds[0] for k in kinds)

    def read_times(self) -> Any:
        if self.column_names is None:
            return super().read_times()
        return np.ma.stack([self._box_of(column).read_times() for column in self.columns()]).T

    def _position(self, name: Hashable) -> int:
        found = [i for i, own in enumerate(self.column_names or ()) if own == name]
        if len(found) != 1:
            problem = "several columns named" if found else "no column"
            known = f"; its columns are {brief(self.column_names)}" if self.column_names else ""
            raise ValueError(f"{self.name} has {problem} {brief(name)}{known}")
        return found[0]

    def named(self, name: Hashable) -> Any:
        return self.column_at(self._position(name))

    def member(self, name: Hashable) -> Box:
        box = self._box_of(self.column_at(self._position(name)), f"column {name!r}")
        box.title = name
        return box

    def members(self, names: Sequence[Hashable]) -> Box:
        return self._box_of(self.picked([self._position(name) for name in names]))

    def without(self, names: Sequence[Hashable]) -> Box:
        if self.column_names is None:
            return self
        kept = [i for i, name in enumerate(self.column_names) if name not in names]
        return self._box_of(self.picked(kept))

    def as_keys(self) -> Mapping[Hashable, Any] | None:
        if self.column_names is None:
            return None
        return {name: self.named(name) for name in self.column_names}

    def divides(self, axes: tuple[int, ...]) -> bool:
        return self.column_names is not None and axes == (0,)

    def parts(self, axes: tuple[int, ...]) -> dict[Any, tuple[Box, tuple[int, ...]]] | None:
        """Frames of one column each, if any needs a unit or an origin of its own."""
        timed = any(map(self.is_time, self.column_types()))
        if not (timed or measures.has_large_integers(self.data)):
            return None
        return {i: (self._box_of(self.picked([i])), axes) for i in range(self.extent[1])}

    def share_of(self, companion: Any, part: Any) -> Any:
        if getattr(companion, "shape", ())[1:] != self.extent[1:]:
            return companion
        from .unwrap import unwrap

        other = unwrap(companion, "a companion argument")
        self.check_index(1, other, 1)
        return other.picked([part]) if isinstance(other, FrameBox) else companion[:, [part]]


def side_by_side(results: Sequence[np.ndarray]) -> np.ndarray:
    """Unlabelled results, whose last axis has one column each."""
    if len({result.dtype.kind for result in results}) > 1:
        raise TypeError("these results do not fit one array; take one column, or use agg")
    return np.concatenate(results, axis=-1)
