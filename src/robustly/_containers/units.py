"""Physical units, as astropy, pint and unyt attach them. A unit is known by its text."""

from typing import Any

import numpy as np


def _astropy_unit(x: object) -> Any:
    unit = getattr(x, "unit", None)
    return unit if type(unit).__module__.startswith("astropy.") else None


def unit_of(x: Any) -> str | None:
    if type(x) is np.ndarray:
        return None
    if type(x).__module__.partition(".")[0] in ("pint", "unyt"):
        return str(x.units)
    unit = _astropy_unit(x)
    return None if unit is None else str(unit)


def magnitude_of(x: Any) -> Any:
    """pint's quantities wrap their array, and warn when NumPy unwraps it."""
    return x.magnitude if type(x).__module__.partition(".")[0] == "pint" else x


def convert(values: np.ndarray, like: Any, unit: str, name: str) -> np.ndarray:
    """Numbers in the unit of the quantity ``like``, expressed in ``unit``."""
    try:
        if (own := _astropy_unit(like)) is not None:
            return np.asarray(own.to(unit, values))
        return np.asarray(magnitude_of(type(like)(values, like.units).to(unit)))
    except Exception as error:  # Each library has errors of its own.
        raise ValueError(
            f"{name} has the unit {unit_of(like)!r}, which does not convert to {unit!r}, "
            "the unit of the first data"
        ) from error


def shared_unit(first: str | None, second: str | None) -> str | None:
    """The unit of two sets of numbers that can no longer be converted."""
    if first is not None and second is not None and first != second:
        raise ValueError(f"the unit must be {first!r}, as before; got {second!r}")
    return second if first is None else first
