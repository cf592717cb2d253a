"""The stored form of stateful objects, in pickles too: strict JSON with a kind and a version."""

import contextlib
import threading
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from .._core.checks import brief

VERSION = 1
_NOT_FINITE = ("inf", "-inf", "nan")


def encode_floats(values: Any) -> Any:
    """Nested lists, with strings for the values that JSON lacks."""
    array = np.asarray(values, np.float64)
    finite = np.isfinite(array)
    return (
        array if finite.all() else np.where(finite, array.astype(object), array.astype(str))
    ).tolist()


def decode_floats(name: str, stored: Any, ndim: int) -> np.ndarray:
    items = np.array(stored, object)
    plain = {float, int}.issuperset(map(type, items.flat))
    numeric = plain or all(type(v) in (float, int) or v in _NOT_FINITE for v in items.flat)
    if items.ndim != ndim or not numeric:
        raise ValueError(f"{name} must be numbers in {ndim} dimensions")
    return items.astype(np.float64)


def decode_integers(name: str, stored: Any) -> np.ndarray:
    if not isinstance(stored, list) or not {int}.issuperset(map(type, stored)):
        raise ValueError(f"{name} must be a list of integers")
    return np.array(stored, np.int64)


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


@contextlib.contextmanager
def opening(kind: str, state: Mapping[str, object]) -> Iterator[None]:
    """Refuses state that is newer, or that turns out to be damaged."""
    if type(version := state.get("version")) is not int or version != VERSION:
        raise ValueError(
            f"state has version {brief(version)}, and this release reads version {VERSION}; "
            "upgrade robustly if a newer one wrote it"
        )
    try:
        yield
    except KeyError as error:
        raise ValueError(f"the {kind} state is damaged: {error} is missing") from None
    except (TypeError, ValueError, IndexError, ArithmeticError, MemoryError) as error:
        raise ValueError(f"the {kind} state is damaged: {error}") from None


class Stored:
    """An update changes the object in one assignment or one compiled call, under ``_lock``.

    So it is whole or not there at all, whatever other threads and Ctrl-C do.
    """

    _kind: str

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._unit: str | None = None

    def _state(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        """Build an object from state that has not been checked."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Returns the whole state, as strict JSON that `from_dict` opens in later releases too."""
        with self._lock:
            unit = {} if self._unit is None else {"unit": self._unit}
            return {"kind": self._kind, "version": VERSION, **self._state(), **unit}

    @classmethod
    def from_dict(cls, state: Mapping[str, Any]) -> Self:
        """Returns the object that `to_dict` stored. Damaged or newer state is refused."""
        if not isinstance(state, Mapping):
            raise TypeError(f"state must be a dict from to_dict(); got a {type(state).__name__}")
        kind = state.get("kind")
        require(kind == cls._kind, f"state must be of kind {cls._kind!r}; got {brief(kind)}")
        with opening(cls._kind, state):
            restored = cls._restore(state)
            restored._unit = state.get("unit")
            require(isinstance(restored._unit, str | None), "unit must be text")
            return restored

    def __reduce__(self) -> Any:
        return type(self).from_dict, (self.to_dict(),)
