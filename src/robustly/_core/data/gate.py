"""The input gate: whatever holds numbers becomes an array and its masks, without a copy."""

import functools
from collections.abc import Iterator, Mapping, Set
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
PLAIN_DTYPES = "dfe?" + np.typecodes["AllInteger"]  # Those that the loaders read.
_REMEDIES = {
    "c": "complex numbers have no order; pass .real or abs() of it",
    "M": "dates are not numbers; subtract a start and divide by np.timedelta64(1, 's')",
    "m": "durations have a unit; divide by np.timedelta64(1, 's') first",
    "V": "pass one field of a structured array",
    **dict.fromkeys(
        "UST",
        "strings are not numbers; convert with .astype(float), or pass the column for its name",
    ),
}


class Mask(NamedTuple):
    flags: np.ndarray  # Boolean, with the shape of the values.
    hides_when: bool


@functools.cache
def result_dtype(dtype: np.dtype) -> np.dtype:
    return FLOAT32 if dtype.char in "ef" else FLOAT64


def refuse_dtype(dtype: np.dtype, name: str) -> None:
    if dtype.kind not in "biuf":
        remedy = _REMEDIES.get(dtype.kind, "convert it with .astype(float)")
        raise TypeError(
            f"{name} must hold booleans, integers or floats; got dtype {dtype}: {remedy}"
        )


def is_null(item: Any) -> bool:
    return item is None or type(item).__name__ in ("NAType", "MaskedConstant")


def _from_objects(objects: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    nulls = np.array([is_null(item) for item in objects.flat], bool).reshape(objects.shape)
    present = objects[~nulls]
    for kind in set(map(type, present)):
        if not issubclass(kind, Real | Decimal | np.bool_) or kind is np.timedelta64:
            raise TypeError(
                f"{name} must hold real numbers; got a {kind.__name__}: convert it to float"
            )
    values = np.zeros(objects.shape)
    try:
        values[~nulls] = present
    except OverflowError:
        raise ValueError(f"{name} holds a number beyond float64's 1.8e308; rescale it") from None
    return values, nulls


def as_masked_array(x: Any) -> np.ndarray:
    """An array of any dtype, which keeps a mask that ``x`` has or that it reads from its file."""
    if type(x).__module__.startswith("astropy.nddata"):  # Not every class there is an array.
        return np.asarray(x.data) if x.mask is None else np.ma.MaskedArray(x.data, x.mask)
    return np.asanyarray(x)


def admit(x: Any, name: str = "x") -> tuple[np.ndarray, tuple[Mask, ...]]:
    """Numeric values of at most 8 bytes each, and the masks that hide some of them."""
    if type(x) is np.ndarray and x.dtype.char in PLAIN_DTYPES:
        return x, ()
    hidden: list[Any] = []
    if type(x) is not np.ndarray:
        if hasattr(x, "nnz") and not isinstance(x, np.ndarray):
            raise TypeError(
                f"{name} is sparse ({type(x).__name__}): pass .toarray() or .todense() to count "
                "its zeros, or .data for its stored values alone"
            )
        if isinstance(x, Iterator | Mapping | Set):
            raise TypeError(
                f"{name} must be an array or a sequence; got a {type(x).__name__}: pass a list of "
                "its values, or rb.Chunks for a stream of arrays"
            )
        if isinstance(x, range):
            x = np.arange(x.start, x.stop, x.step)
        try:
            x = as_masked_array(x)
        except ValueError as error:
            raise ValueError(f"{name} must be rectangular: {error}") from None
        if np.ma.getmask(x) is not np.ma.nomask:
            hidden.append(np.broadcast_to(np.ma.getmask(x), x.shape))
        x = np.asarray(x)
    if x.dtype.kind == "O":
        x, nulls = _from_objects(np.where(hidden[0], np.array(None), x) if hidden else x, name)
        hidden = [nulls] if nulls.any() else []
    refuse_dtype(x.dtype, name)
    if x.itemsize > 8:
        x = x.astype(np.float64)
    return x, tuple([Mask(flags, True) for flags in hidden])
