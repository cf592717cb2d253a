"""The stored form of stateful objects, in pickles too: strict JSON with a kind and a version."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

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
    if items.ndim != ndim or not all(
        type(v) in (float, int) or v in _NOT_FINITE for v in items.flat
    ):
        raise ValueError(f"{name} must be numbers in {ndim} dimensions")
    return items.astype(np.float64)


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


class Stored:
    _kind: str

    def _state(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Self:
        """Build an object from state that has not been checked."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """The whole state, as strict JSON that `from_dict` opens in this and later releases."""
        return {"kind": self._kind, "version": VERSION, **self._state()}

    @classmethod
    def from_dict(cls, state: Mapping[str, Any]) -> Self:
        """Rebuild what `to_dict` stored. Damaged state, or a newer version's, is refused."""
        if not isinstance(state, Mapping):
            raise TypeError(f"state must be a dict from to_dict(); got a {type(state).__name__}")
        kind, version = state.get("kind"), state.get("version")
        require(kind == cls._kind, f"state must be of kind {cls._kind!r}; got {kind!r}")
        if type(version) is not int or version != VERSION:
            raise ValueError(
                f"state has version {version!r}, and this release reads version {VERSION}; "
                "upgrade robustly if a newer one wrote it"
            )
        try:
            return cls._restore(state)
        except KeyError as error:
            raise ValueError(f"the {kind} state is damaged: {error} is missing") from None
        except (TypeError, ValueError, OverflowError, MemoryError) as error:
            raise ValueError(f"the {kind} state is damaged: {error}") from None

    def __reduce__(self) -> Any:
        return type(self).from_dict, (self.to_dict(),)
