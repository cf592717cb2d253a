"""The median filter, whose results are values of the data and keep its dtype."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._engine.checks import brief
from .._engine.kinds import LOCATION
from .._scopes.base import by_part
from .._scopes.images import Neighboring
from . import order

_UPPER_MEDIAN = order.quantile(0.5, "higher")


def _integer_dtype(scope: Neighboring[Any]) -> np.dtype | None:
    """The data's, if it is of whole numbers and no window can be without one."""
    data: Any = scope._data
    held = data.array._meta if data.is_lazy else data.in_memory().as_masked()
    gaps = np.ma.isMaskedArray(held) if data.is_lazy else np.ma.is_masked(held)
    whole = held.dtype.kind in "biu" and not gaps and not scope._footprint.adds_gaps
    return held.dtype.newbyteorder("=") if whole else None


def _with_constant_as(scope: Neighboring[Any], dtype: np.dtype) -> Neighboring[Any]:
    """Casting keeps order, so the constant may be cast before the median as well as after."""
    footprint = scope._footprint
    if not footprint.adds_constant:
        return scope
    if dtype.kind != "f":
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if not low - 1 < footprint.cval < high + 1:
            raise ValueError(f"cval must fit in x's dtype, {dtype}; got {brief(footprint.cval)}")
    with np.errstate(over="ignore"):
        cval = float(dtype.type(footprint.cval) if dtype.kind == "f" else int(footprint.cval))
    return scope._twin(_footprint=footprint._replace(cval=cval))


def _medians(scope: Neighboring[Any]) -> Any:
    """Unlabelled, and in the data's dtype."""
    measure, data = scope._box.measure, scope._data
    integers = None if measure is not None and measure.is_time else _integer_dtype(scope)
    own = data.dtype if integers is None else integers
    scope = _with_constant_as(scope, own)
    if integers is None:
        plane = scope._planes(_UPPER_MEDIAN, own, data)[0]
        return plane if measure is None else measure.restored(plane, LOCATION)
    if integers.itemsize == 8 and not data.is_lazy and _loses_digits(data.in_memory().values):
        return _by_codes(scope)
    plane = scope._planes(_UPPER_MEDIAN, integers, data)[0]
    return plane if measure is None else plane + measure.origin


def _converted(medians: np.ndarray, wanted: np.dtype) -> np.ndarray:
    """Fractions are cut off, as in SciPy. What would wrap around is refused."""
    if wanted.kind in "iu" and medians.size and not np.can_cast(medians.dtype, wanted):
        for end in (medians.min().item(), medians.max().item()):
            if not np.iinfo(wanted).min - 1 < end < np.iinfo(wanted).max + 1:
                raise ValueError(f"output's dtype, {wanted}, cannot hold the median {end}")
    return medians.astype(wanted, copy=False)


@by_part
def _filtered(scope: Neighboring[Any], wanted: np.dtype | None) -> Any:
    measure = scope._box.measure
    timed = measure is not None and measure.is_time
    if wanted is not None and wanted.kind not in ("Mm" if timed else "biuf"):
        held = "times" if timed else "real numbers"
        raise TypeError(f"output must hold {held}, as x does; got dtype {wanted}")
    if scope._footprint.adds_constant and measure is not None and not timed:
        scope = scope._from_zero()
    plane = _medians(scope)
    if wanted is not None and isinstance(plane, np.ndarray):
        plane = _converted(plane, wanted)
    elif wanted is not None:
        plane = plane.map_blocks(_converted, wanted, dtype=wanted)
    return scope._placed(plane, LOCATION, None)


def median_filter(scope: Neighboring[Any], output: np.ndarray | DTypeLike | None) -> Any:
    """An array is written last, so it may be the input, and an error leaves it as it was."""
    if not isinstance(output, np.ndarray):
        if hasattr(output, "__array__") and not isinstance(output, type):
            raise TypeError(f"output must be a NumPy array or a dtype; got {type(output).__name__}")
        return _filtered(scope, None if output is None else np.dtype(output))
    shape = tuple(scope._box.extent)
    if output.shape != shape:
        raise ValueError(f"output must have the shape of x, {shape}; got {output.shape}")
    if not output.flags.writeable:
        raise ValueError("output is read-only")
    output[...] = np.asarray(_filtered(scope, output.dtype.newbyteorder("=")))
    return output


def _loses_digits(values: np.ndarray) -> bool:
    return max(-int(values.min(initial=0)), int(values.max(initial=0))) > 2**53


def _by_codes(scope: Neighboring[Any]) -> np.ndarray:
    """Integers that float64 cannot hold are filtered as their places among the distinct ones."""
    values, footprint = scope._data.in_memory().values, scope._footprint
    constant = np.array([footprint.cval] * footprint.adds_constant).astype(values.dtype)
    distinct, codes = np.unique(np.append(values, constant), return_inverse=True)
    coded = scope._twin(_footprint=footprint._replace(cval=float(codes[-1])))
    data = scope._data.with_values(codes[: values.size].reshape(values.shape))
    origin = 0 if scope._box.measure is None else scope._box.measure.origin
    return (distinct + origin)[coded._planes(_UPPER_MEDIAN, codes.dtype, data)[0]]
