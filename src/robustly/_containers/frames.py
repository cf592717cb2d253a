"""What data frames have in common: columns that are picked by name, and may differ in kind."""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np

from .._core.checks import brief
from .._core.types import Container, Labelled
from . import measures
from .box import Box, Parts


@functools.lru_cache(256)
def _may_need_origins(
    is_time: Callable[[Labelled], bool], types: tuple[Hashable, ...]
) -> tuple[bool, bool]:
    """Whether any column has times, and whether any could have large integers."""
    return any(map(is_time, types)), any("int64" in str(kind).lower() for kind in types)


class FrameBox(Box):
    """A frame or, where ``column_names`` is None, a single column."""

    title: Hashable = ""  # Of a column that was taken from a frame.
    column_types: Sequence[Labelled]
    columns: Sequence[Labelled]
    library: type["FrameBox"]  # The box for its columns.

    def picked(self, positions: Sequence[int]) -> "FrameBox":
        """A frame of these columns."""
        raise NotImplementedError

    def column_at(self, position: int) -> Labelled:
        return self.columns[position]

    @staticmethod
    def is_time(column_type: Labelled) -> bool:
        raise NotImplementedError

    @staticmethod
    def is_categorical(column: Labelled) -> bool:
        """Text is, too."""
        raise NotImplementedError

    @staticmethod
    def in_own_order(column: Labelled, keys: list[Hashable]) -> list[Hashable]:
        """Keys of its groups, in the order that a categorical column declares."""
        return keys

    def categorical_names(self) -> list[Hashable]:
        named = zip(self.column_names or (), self.columns, strict=False)
        return [name for name, column in named if self.is_categorical(column)]

    def beside(self, values: np.ndarray, like: Labelled) -> Labelled:
        """A column of floats, whose NaN is missing in the way that ``like`` has it."""
        raise NotImplementedError

    def with_columns(self, columns: Mapping[Hashable, Labelled]) -> "FrameBox":
        """A frame of other columns for the same rows."""
        raise NotImplementedError

    def holds_times(self) -> bool:
        kinds = self.column_types
        return len(kinds) > 0 and self.is_time(kinds[0]) and all(k == kinds[0] for k in kinds)

    def read_times(self) -> np.ndarray:
        if self.column_names is None:
            return super().read_times()
        return np.ma.stack(
            [self.library(column, self.name).read_times() for column in self.columns]
        ).T

    def _position(self, name: Hashable) -> int:
        names = self.column_names or []
        if names.count(name) != 1:
            problem = "several columns named" if name in names else "no column"
            known = f"; its columns are {brief(names)}" if names else ""
            raise ValueError(f"{self.name} has {problem} {brief(name)}{known}")
        return names.index(name)

    def named(self, name: Hashable) -> Labelled:
        return self.column_at(self._position(name))

    def member(self, name: Hashable) -> "FrameBox":
        box = self.library(self.column_at(self._position(name)), f"column {name!r}")
        box.title = name
        return box

    def members(self, names: Sequence[Hashable]) -> Box:
        return self.picked(list(map(self._position, names)))

    def without(self, names: Sequence[Hashable]) -> Box:
        if self.column_names is None:
            return self
        kept = []
        for position, name in enumerate(self.column_names):  # A comprehension is one more call.
            if name not in names:
                kept.append(position)
        return self.picked(kept)

    def as_keys(self) -> Mapping[Hashable, Container] | None:
        if self.column_names is None:
            return None
        return {name: self.named(name) for name in self.column_names}

    def divides(self, axes: tuple[int, ...]) -> bool:
        return self.column_names is not None and axes == (0,)

    def parts(self, axes: tuple[int, ...]) -> Parts | None:
        """Frames of one column each, if any needs a unit or an origin of its own."""
        timed, wide = _may_need_origins(self.is_time, tuple(dict.fromkeys(self.column_types)))
        if not (timed or (wide and measures.has_large_integers(self.data))):
            return None
        return {i: (self.picked([i]), axes) for i in range(self.extent[1])}

    def share_of(self, companion: Labelled, part: Labelled) -> Labelled:
        if getattr(companion, "shape", ())[1:] != self.extent[1:]:
            return companion
        from .unwrap import unwrap

        other = unwrap(companion, "a companion argument")
        self.check_index(1, other, 1)
        return other.picked([part]).source if isinstance(other, FrameBox) else companion[:, [part]]
