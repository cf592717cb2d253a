"""Borrows a column's chunks through Arrow's C stream interface, which needs no pyarrow."""

import ctypes
from collections.abc import Callable
from types import SimpleNamespace

import numpy as np

from ..._core.labels.texts import ARRAY_WORDS, BUFFERS, LENGTH, OFFSET, RELEASE
from ..._core.types import Labelled
from ..nulls import unpacked

_FORMAT, _RELEASE_SCHEMA = 0, 7  # In an ``ArrowSchema``.
_NULL_COUNT = 1  # In an ``ArrowArray``.
_DTYPES = dict(zip("cCsSiIlLefg", map(np.dtype, "bBhHiIqQefd"), strict=True))
_Record = ctypes.c_int64 * ARRAY_WORDS  # Room for either.
_Getter = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
_Releaser = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)
_contents = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Chunk(ctypes.Array[ctypes.c_int64]):
    """An ``ArrowArray``, which holds a share of its buffers while it lives."""

    _type_, _length_ = ctypes.c_int64, ARRAY_WORDS
    form: str
    release: Callable[["Chunk"], None]

    def __del__(self) -> None:
        self.release(self)

    def _buffer(self, number: int, dtype: np.dtype, count: int) -> np.ndarray:
        """From its start, read-only. The array keeps the chunk alive."""
        data = ctypes.c_void_p.from_address(self[BUFFERS] + 8 * number).value, True
        described = {"shape": (count,), "typestr": dtype.str, "data": data}
        return np.asarray(SimpleNamespace(__array_interface__=described, owner=self))

    def _bits(self, number: int) -> np.ndarray:
        return self._buffer(number, _DTYPES["C"], (self[OFFSET] + self[LENGTH] + 7) >> 3)

    def values(self) -> np.ndarray:
        """Numbers or booleans. Under a null there may be any."""
        start, stop = self[OFFSET], self[OFFSET] + self[LENGTH]
        if self.form == "b":
            return unpacked(self._bits(1), start, stop)
        return self._buffer(1, _DTYPES[self.form], stop)[start:]

    def nulls(self) -> np.ndarray:
        if self.form == "n" or not self[_NULL_COUNT]:  # Then it need have no bits.
            return np.full(self[LENGTH], self.form == "n")
        return unpacked(~self._bits(0), self[OFFSET], self[OFFSET] + self[LENGTH])


def chunks_of(column: Labelled) -> list[Chunk]:
    capsule, record, chunks = column.__arrow_c_stream__(), _Record(), list[Chunk]()
    stream = _contents(capsule, b"arrow_array_stream")
    get_schema, get_next = (_Getter * 2).from_address(stream)
    if not get_schema(stream, record):
        form = ctypes.string_at(record[_FORMAT]).decode()
        _Releaser(record[_RELEASE_SCHEMA])(record)
        while not get_next(stream, record):
            if not record[RELEASE]:
                return chunks
            chunks.append(chunk := Chunk.from_buffer_copy(record))  # The interface lets it move.
            chunk.form, chunk.release = form, _Releaser(record[RELEASE])
    raise ValueError("a column failed to give its values through Arrow's C stream")
