"""The median filter, whose results are values of the data and keep its dtype."""

import numpy as np
from numpy.typing import DTypeLike

from .._core.checks import brief
from .._core.kinds import LOCATION
from .._core.types import Plane
from .._images.scope import Neighboring
from .._scopes.scoped import Scoped, by_part
from . import order

_UPPER_MEDIAN = order.quantile(0.5, "higher")


def _around(scoped: Scoped) -> Neighboring:
    assert isinstance(scoped.scope, Neighboring)
    return scoped.scope


def _integer_dtype(data: Plane) -> np.dtype | None:
    """The data's, if it is of whole numbers and none is missing."""
    if data.is_lazy:
        dtype, gaps = data.array.dtype, np.ma.isMaskedArray(data.array._meta)
    else:
        array = data.in_memory()
        dtype, gaps = array.values.dtype, array.masks and array.hidden().any()
    return dtype.newbyteorder("=") if dtype.kind in "biu" and not gaps else None


def _with_constant_as(scoped: Scoped, dtype: np.dtype) -> Scoped:
    """Casting keeps order, so the constant may be cast before the median as well as after."""
    footprint = _around(scoped).footprint
    if dtype.kind != "f":
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if not low - 1 < footprint.cval < high + 1:
            raise ValueError(f"cval must fit in x's dtype, {dtype}; got {brief(footprint.cval)}")
    with np.errstate(over="ignore"):
        cval = float(dtype.type(footprint.cval) if dtype.kind == "f" else int(footprint.cval))
    return scoped.within(_around(scoped).but(cval=cval))


def _medians(scoped: Scoped) -> Plane:
    """Unlabelled, and in the data's dtype."""
    footprint, measure = _around(scoped).footprint, scoped.box.measure
    timed, constant = measure is not None and measure.is_time, footprint.adds_constant
    if constant and measure is not None and not timed:
        scoped = scoped.from_zero()
    measure, data = scoped.box.measure, scoped.data
    integers = None if timed or footprint.adds_gaps else _integer_dtype(data)
    own = data.dtype if integers is None else integers
    scoped = _with_constant_as(scoped, own) if constant else scoped
    if integers is None:
        plane = scoped.planes(_UPPER_MEDIAN, own)[0]
        return plane if measure is None else measure.restored(plane, LOCATION)
    if integers.itemsize == 8 and not data.is_lazy and _loses_digits(data.in_memory().values):
        return _by_codes(scoped)
    plane = scoped.planes(_UPPER_MEDIAN, integers)[0]
    return plane if measure is None else plane + measure.origin


def _converted(medians: np.ndarray, wanted: np.dtype) -> np.ndarray:
    """Fractions are cut off, as in SciPy. What would wrap around is refused."""
    if wanted.kind in "iu" and medians.size and not np.can_cast(medians.dtype, wanted):
        for end in (medians.min().item(), medians.max().item()):
            if not np.iinfo(wanted).min - 1 < end < np.iinfo(wanted).max + 1:
                raise ValueError(f"output's dtype, {wanted}, cannot hold the median {end}")
    return medians.astype(wanted, copy=False)


@by_part
def _filtered(scoped: Scoped, wanted: np.dtype | None) -> Plane:
    measure = scoped.box.measure
    timed = measure is not None and measure.is_time
    if wanted is not None and wanted.kind not in ("Mm" if timed else "biuf"):
        held = "times" if timed else "real numbers"
        raise TypeError(f"output must hold {held}, as x does; got dtype {wanted}")
    plane = _medians(scoped)
    if wanted is not None and isinstance(plane, np.ndarray):
        plane = _converted(plane, wanted)
    elif wanted is not None:
        plane = plane.map_blocks(_converted, wanted, dtype=wanted)
    return scoped.placed(plane, LOCATION, None)


def median_filter(scoped: Scoped, output: np.ndarray | DTypeLike | None) -> Plane:
    """An array is written last, so it may be the input, and an error leaves it as it was."""
    if not isinstance(output, np.ndarray):
        if hasattr(output, "__array__") and not isinstance(output, type):
            raise TypeError(f"output must be a NumPy array or a dtype; got {type(output).__name__}")
        return _filtered(scoped, None if output is None else np.dtype(output))
    shape = tuple(scoped.box.extent)
    if output.shape != shape:
        raise ValueError(f"output must have the shape of x, {shape}; got {output.shape}")
    if not output.flags.writeable:
        raise ValueError("output is read-only")
    output[...] = np.asarray(_filtered(scoped, output.dtype.newbyteorder("=")))
    return output


def _loses_digits(values: np.ndarray) -> bool:
    return max(-int(values.min(initial=0)), int(values.max(initial=0))) > 2**53


def _by_codes(scoped: Scoped) -> np.ndarray:
    """Integers that float64 cannot hold are filtered as their places among the distinct ones."""
    values, footprint = scoped.data.in_memory().values, _around(scoped).footprint
    constant = np.array([footprint.cval] * footprint.adds_constant).astype(values.dtype)
    distinct, codes = np.unique(np.append(values, constant), return_inverse=True)
    coded = scoped.within(_around(scoped).but(cval=float(codes[-1])))
    data = scoped.data.with_values(codes[: values.size].reshape(values.shape))
    origin = 0 if scoped.box.measure is None else scoped.box.measure.origin
    return (distinct + origin)[coded.over(data).planes(_UPPER_MEDIAN, codes.dtype)[0]]
