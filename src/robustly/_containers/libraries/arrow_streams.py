"""Borrows a column's chunks through Arrow's C stream interface, which needs no pyarrow."""

import contextlib
import ctypes
from collections.abc import Iterator

import numpy as np

from ..._core.labels.texts import ARRAY_WORDS, RELEASE
from ..._core.types import Labelled
from ..._jit.instructions.memory import data_address

_GET_SCHEMA, _GET_NEXT = range(2)  # In an ``ArrowArrayStream``.
_FORMAT, _RELEASE_SCHEMA = 0, 7  # In an ``ArrowSchema``.
_Getter = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
_Releaser = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
_contents = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@contextlib.contextmanager
def string_views(column: Labelled) -> Iterator[np.ndarray | None]:
    """A row for the ``ArrowArray`` of each chunk; or None if the text is held in another way."""
    capsule, chunks = column.__arrow_c_stream__(), list[np.ndarray]()
    stream = _contents(capsule, b"arrow_array_stream")

    def taken(getter: int) -> np.ndarray:
        get = _Getter(ctypes.c_size_t.from_address(stream + 8 * getter).value)
        record = np.zeros(ARRAY_WORDS, np.int64)
        if get(stream, data_address(record)):
            raise RuntimeError("labels could not be read as an Arrow stream")
        return record

    schema = taken(_GET_SCHEMA)
    try:
        has_views = ctypes.string_at(int(schema[_FORMAT])) == b"vu"
        while has_views and (chunk := taken(_GET_NEXT))[RELEASE]:
            chunks.append(chunk)
        yield np.array(chunks) if has_views else None
    finally:
        _Releaser(int(schema[_RELEASE_SCHEMA]))(data_address(schema))
        for chunk in chunks:
            _Releaser(int(chunk[RELEASE]))(data_address(chunk))
