"""The shape of a window in several dimensions, and what lies beyond the array's edges."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from .._core import checks
from .._core.types import Integer
from .kernels import reading

Mode = Literal[
    "shrink",
    "reflect",
    "mirror",
    "nearest",
    "wrap",
    "constant",
    "grid-mirror",
    "grid-wrap",
    "grid-constant",
]
MODES = {
    "shrink": reading.CONSTANT,  # Of missing values.
    "reflect": reading.REFLECT,
    "mirror": reading.MIRROR,
    "nearest": reading.NEAREST,
    "wrap": reading.WRAP,
    "constant": reading.CONSTANT,
    "grid-mirror": reading.REFLECT,
    "grid-wrap": reading.WRAP,
    "grid-constant": reading.CONSTANT,
}
MOST_CELLS = 1 << 24


class Footprint(NamedTuple):
    flags: np.ndarray  # With an axis for each of the data's.
    mode: int
    cval: float
    least: int  # Fewer values than this give NaN.

    @property
    def adds_gaps(self) -> bool:
        return self.mode == reading.CONSTANT and math.isnan(self.cval)

    @property
    def adds_constant(self) -> bool:
        return self.mode == reading.CONSTANT and not self.adds_gaps

    @property
    def wraps(self) -> bool:
        return self.mode == reading.WRAP


def sides(name: str, given: Any, count: int, least: int = 1) -> list[int]:
    """One length for each of ``count`` axes."""
    given = given.tolist() if isinstance(given, np.ndarray) else given
    listed = isinstance(given, Sequence) and not isinstance(given, str)
    lengths = list(given) if listed else [given] * count
    if len(lengths) != count:
        raise ValueError(
            f"{name} must be one integer, or one for each of the {count} axes; "
            f"got {checks.brief(given)}"
        )
    return [checks.integer(name, length, least) for length in lengths]


def _check_cells(name: str, extent: Sequence[int]) -> None:
    if math.prod(extent) > MOST_CELLS:
        raise ValueError(
            f"{name} must span at most {MOST_CELLS:,} values; got {checks.brief(tuple(extent))}"
        )


def _read_flags(given: Any, count: int) -> np.ndarray:
    flags = np.asanyarray(given)
    if flags.dtype.kind not in "biuf":
        raise TypeError(f"footprint must hold booleans; got dtype {flags.dtype}")
    if flags.ndim != count:
        raise ValueError(
            f"footprint must have {count} dimensions, one for each axis; got shape {flags.shape}"
        )
    _check_cells("footprint", flags.shape)
    flags = np.array(np.ma.filled(flags, 0), bool)  # A copy, which cannot change once checked.
    if not flags.any():
        raise ValueError(f"footprint is empty: none of its {flags.size} values is true")
    return flags


def _shifted(flags: np.ndarray, origins: list[int]) -> np.ndarray:
    """Windows are centred, so an origin is as many unused places on one side, twice over."""
    for origin, side in zip(origins, flags.shape, strict=True):
        if not -(side // 2) <= origin <= (side - 1) // 2:
            raise ValueError(
                f"origin must lie in the window, from {-(side // 2)} to {(side - 1) // 2} for a "
                f"side of {side}; got {checks.brief(origin)}"
            )
    margins = [(max(-2 * origin, 0), max(2 * origin, 0)) for origin in origins]
    _check_cells("a shifted window", np.add(flags.shape, np.sum(margins, 1)).tolist())
    return np.pad(flags, margins)


def footprint(
    shape: Sequence[int],
    axes: Sequence[int],
    size: Any,
    given: Any,
    mode: str,
    cval: Any,
    least: Any,
    name: str = "size",
    origin: Integer | Sequence[Integer] = 0,
) -> Footprint:
    """``size`` or the footprint that was ``given`` follows the order of ``axes``."""
    code = MODES[checks.choice("mode", mode, MODES)]
    cval, least = checks.real("cval", cval), checks.integer("min_periods", least, 0)
    if (size is None) == (given is None):
        raise TypeError("give either size or footprint, and not both")
    origins = sides("origin", origin, len(axes), -MOST_CELLS)
    if given is None:
        extent = sides(name, size, len(axes))
        cells = math.prod(extent)
        if mode == "shrink" and not any(origins):  # No window reaches further.
            extent = [min(k, max(2 * shape[a] - 1, 1)) for k, a in zip(extent, axes, strict=True)]
        _check_cells(name, extent)
        flags = np.ones(extent, bool)
    else:
        flags = _read_flags(given, len(axes))
        cells = int(np.count_nonzero(flags))
    if least > cells:
        raise ValueError(
            f"min_periods must be at most the window's {checks.brief(cells)} values; "
            f"got {checks.brief(least)}"
        )
    flags = _shifted(flags, origins) if any(origins) else flags
    flags = flags.transpose(sorted(range(len(axes)), key=axes.__getitem__))
    flags = flags[(*[slice(None) if a in axes else None for a in range(len(shape))], ...)]
    least = min(max(least, 1), flags.size + 1)
    return Footprint(flags, code, math.nan if mode == "shrink" else cval, least)
