"""Keys as plain values, which are equal whatever container they came in and can be stored."""

from collections.abc import Hashable

import numpy as np

from ..._containers.measures import in_even_ticks
from ..._containers.times import TIMES, as_instants
from ..._core.checks import brief
from ..._core.durations import tick_of
from ..._core.types import Container
from ..stored import require

_PLAIN = frozenset({str, int, type(None)})


def identity(key: object) -> Hashable:
    """Text, an integer or None; for another kind of key, a tuple that begins with the kind."""
    if isinstance(key, TIMES):
        time = in_even_ticks(as_instants([key]))
        return time.dtype.kind, str(time.view(np.int64).item() * tick_of(time.dtype))
    key = key.item() if isinstance(key, np.generic) else key
    if isinstance(key, str):
        return str.__str__(key)
    if isinstance(key, int) or (isinstance(key, float) and key.is_integer()):
        return int(key)
    if isinstance(key, tuple):
        return "tuple", *map(identity, key)
    if type(key).__repr__ is object.__repr__:
        raise TypeError(f"keys must have a value that can be stored; got {brief(key)}")
    return key if key is None else (type(key).__name__, repr(key))


def identities(keys: Container) -> list[Hashable]:
    array = np.asarray(keys)
    listed = list(array) if array.dtype.kind in "Mm" else array.tolist()
    return listed if _PLAIN.issuperset(map(type, listed)) else list(map(identity, listed))


def encode_identity(key: Hashable) -> object:
    return list(map(encode_identity, key)) if isinstance(key, tuple) else key


def decode_identity(stored: object) -> Hashable:
    if isinstance(stored, list):
        return tuple(map(decode_identity, stored))
    require(type(stored) in _PLAIN, "a key must be text, an integer or a list of those")
    return stored
