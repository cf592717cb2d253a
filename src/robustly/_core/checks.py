"""Argument checks, whose errors name the argument, what it got and what is allowed."""

import math
import reprlib
import sys
from collections.abc import Callable, Collection, Mapping
from numbers import Real
from typing import Any, get_args

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .types import NanPolicy

NAN_POLICIES = get_args(NanPolicy)
INTEGERS = (int, np.integer)
_FLAGS, _NOT_NUMBERS = (bool, np.bool_), (bool, np.timedelta64)
MOST_ITERATIONS = 10_000  # Steps that have not settled by now are going round in circles.


class _Brief(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        return repr(x) if abs(x) < 10**40 else f"{'-' * (x < 0)}1e{math.log10(abs(x)):.0f} or so"


_brief = _Brief()
_brief.maxstring = _brief.maxother = 80
_brief.maxlist = _brief.maxtuple = 10
_brief.maxlevel = 2


def brief(value: object) -> str:
    """A value as an error message shows it: short, however large it is."""
    return _brief.repr(value)[:300]


def choice(name: str, value: object, allowed: Collection[str]) -> str:
    if isinstance(value, str) and value in allowed:
        return value
    error = ValueError if isinstance(value, str) else TypeError
    raise error(f"{name} must be one of {', '.join(map(repr, allowed))}; got {brief(value)}")


def one_of(meanings: Mapping[str, float]) -> Callable[[str, object], float]:
    """A check that turns an option's name into its number."""
    return lambda name, value: meanings[choice(name, value, meanings)]


def flag(name: str, value: object) -> bool:
    if isinstance(value, _FLAGS) or (isinstance(value, int) and value in (0, 1)):
        return bool(value)
    raise TypeError(f"{name} must be True or False; got {brief(value)}")


def number(name: str, value: Any, low: float, high: float, ends: str = "()") -> float:
    """A real number in an interval; ``ends`` holds its two brackets."""
    if type(value) is not float:
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value[()]
        if isinstance(value, _NOT_NUMBERS) or not isinstance(value, Real):
            raise TypeError(f"{name} must be a real number; got {brief(value)}")
        if isinstance(value, int) and abs(value) > sys.float_info.max:
            raise ValueError(f"{name} must be within the range of float64; got {brief(value)}")
    if (
        low < value < high
        or (value == low and ends[0] == "[")
        or (value == high and ends[1] == "]")
    ):
        return float(value)
    raise ValueError(f"{name} must be in {ends[0]}{low:g}, {high:g}{ends[1]}; got {brief(value)}")


def real(name: str, value: Any) -> float:
    """Any number, NaN and the infinities too."""
    return math.nan if value != value else number(name, value, -math.inf, math.inf, "[]")


def level(name: str, value: object) -> float:
    return number(name, value, 0, 1)


def positive(name: str, value: object) -> float:
    return number(name, value, 0, math.inf)


def non_negative(name: str, value: object) -> float:
    return number(name, value, 0, math.inf, "[)")


def integer(name: str, value: object, least: int, most: float = math.inf) -> int:
    if isinstance(value, _NOT_NUMBERS) or not isinstance(value, INTEGERS):
        raise TypeError(f"{name} must be an integer of at least {least}; got {brief(value)}")
    if value < least:
        raise ValueError(f"{name} must be at least {least}; got {brief(value)}")
    if value > most:
        raise ValueError(f"{name} must be at most {most:,}; got {brief(value)}")
    return int(value)


def natural(name: str, value: object) -> int:
    return integer(name, value, 0, 2**53)


def iterations(name: str, value: object) -> int:
    return min(integer(name, value, 1), MOST_ITERATIONS)


def resamples(n_resamples: Any) -> int:
    return integer("n_resamples", n_resamples, 2, 10**8)


def fractions(name: str, value: Any) -> np.ndarray:
    array = np.asarray(value)
    if array.dtype.kind not in "iuf" or np.ma.is_masked(value):
        raise TypeError(
            f"{name} must be a number from 0 to 1, or a sequence of them; got {brief(value)}"
        )
    array = array.astype(np.float64)  # A copy, which cannot change once it is checked.
    if array.size and not (array.min() >= 0 and array.max() <= 1):
        fraction = array[~((array >= 0) & (array <= 1))].flat[0]
        raise ValueError(
            f"{name} must be from 0 to 1 (a fraction, not a percentage); got {fraction:g}"
        )
    return array


def axes(axis: Any, ndim: int) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(ndim))
    if isinstance(axis, int) and -ndim <= axis < ndim and not isinstance(axis, bool):
        return (axis % ndim,)
    given = axis if isinstance(axis, tuple | list) else (axis,)
    if not all(isinstance(one, int | np.integer) and not isinstance(one, bool) for one in given):
        raise TypeError(
            f"axis must be None, an integer, a tuple of them or an xarray dimension; "
            f"got {brief(axis)}"
        )
    found = normalize_axis_tuple(given, ndim, allow_duplicate=True)
    if len(set(found)) < len(found):
        raise ValueError(f"axis must not repeat a dimension; got {brief(axis)}")
    return tuple(sorted(found))


def plain_axis(axis: Any) -> Any:
    """An axis argument in Python's own types, for storing before there is data to check it on."""
    if axis is None or isinstance(axis, str):
        return axis
    if isinstance(axis, tuple | list):
        return tuple(map(plain_axis, axis))
    return integer("axis", axis, -64)


def generator(rng: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        message = f"rng must be None, a non-negative integer seed or a Generator; got {brief(rng)}"
        raise type(error)(message) from None


def steady_generator(rng: Any) -> np.random.Generator:
    """For work where randomness is only a means: without a seed, the same draws each time."""
    return generator(0 if rng is None else rng)
