"""What groups and windows have in common."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

from .._adapters.box import Box
from .._engine.statistic import Statistic
from .base import Results, Scope


class AlongAxis(Scope[Results]):
    """Groups and windows, which are kept for many calls and may be narrowed to some columns."""

    _axis: int
    _whole: Box | None = None  # The frame that its columns were picked from.

    @property
    def _along(self) -> tuple[int, ...]:
        return (self._axis,)

    def _open(self, box: Box, axes: tuple[int, ...]) -> None:
        (self._axis,) = axes
        super()._open(box, axes)

    def _member(self, name: Hashable) -> Self:
        box = self._box.member(name)
        axes = self._box.axes_in(box, self._along)
        if not axes or not self._box.divides(self._along):
            raise ValueError(f"{box.name} does not lie along the axis of the groups or windows")
        return self._on(box, axes)

    def __getitem__(self, names: Hashable | list[Hashable]) -> Self:
        """Returns the same groups or windows of one column or variable, or of a list of them."""
        if isinstance(names, list):
            box = self._box.members(names)
            picked = self._reopened(box, self._box.axes_in(box, self._along) or self._along)
        else:
            picked = self._member(names)
        picked._whole = self._whole or self._box
        return picked

    __iter__ = None  # Or Python would try 0, 1, 2... as names.

    def _each(self, statistics: Sequence[Statistic]) -> list[Any]:
        """The labelled results of several statistics."""
        return [self._reduce(statistic) for statistic in statistics]

    def _key_columns(self) -> Mapping[str, Any]:
        return {}

    def _unkeyed(self) -> Self:
        return self
