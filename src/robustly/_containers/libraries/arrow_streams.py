"""Borrows a column's chunks through Arrow's C stream interface, which needs no pyarrow."""

import contextlib
import ctypes
from collections.abc import Iterator

import numpy as np

from ..._core.labels.texts import ARRAY_WORDS, RELEASE
from ..._core.types import Labelled

_FORMAT, _RELEASE_SCHEMA = 0, 7  # In an ``ArrowSchema``.
_Record = ctypes.c_int64 * ARRAY_WORDS  # Room for either.
_Getter = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
_Releaser = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
_contents = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@contextlib.contextmanager
def string_views(column: Labelled) -> Iterator[np.ndarray | None]:
    """A row for the ``ArrowArray`` of each chunk; or None if the text does not come that way."""
    capsule, schema, chunks = column.__arrow_c_stream__(), _Record(), []
    stream = _contents(capsule, b"arrow_array_stream")
    get_schema, get_next = (_Getter * 2).from_address(stream)
    try:
        usable = not get_schema(stream, schema) and ctypes.string_at(schema[_FORMAT]) == b"vu"
        while usable:
            chunk = _Record()
            usable = not get_next(stream, chunk)
            if not (usable and chunk[RELEASE]):
                break
            chunks.append(chunk)
        yield np.array(chunks) if usable else None
    finally:
        if schema[_RELEASE_SCHEMA]:
            _Releaser(schema[_RELEASE_SCHEMA])(schema)
        for chunk in chunks:
            _Releaser(chunk[RELEASE])(chunk)
