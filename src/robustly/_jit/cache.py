"""Numba's disk cache, made safe against stale, damaged and unwritable files."""

import contextlib
import hashlib
import pickle
from typing import Any

from numba.core import caching, serialize
from numba.core.runtime import rtsys


def _checksum(payload: bytes, codegen: Any) -> bytes:
    # With the CPU in it, code that another machine raced into a shared folder is never run.
    return hashlib.sha256(payload + repr(codegen.magic_tuple()).encode()).digest()


class _ChecksummedResult(caching.CompileResultCacheImpl):
    def reduce(self, cres: Any) -> tuple[bytes, bytes]:
        payload = serialize.dumps(super().reduce(cres))
        return _checksum(payload, cres.codegen), payload

    def rebuild(self, target_context: Any, stored: tuple[bytes, bytes]) -> Any:
        checksum, payload = stored
        if checksum != _checksum(payload, target_context.codegen()):
            return None
        return super().rebuild(target_context, pickle.loads(payload))


class _SafeCache(caching.FunctionCache):
    _impl_class = _ChecksummedResult

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # The file name already holds the entry point's fingerprint.
        return codegen.magic_tuple()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all that it can compile, a third of a short process's life.
        # Our machine code needs only the runtime, and the thread pool, which Numba reloads itself.
        rtsys.initialize(target_context)
        try:
            return self._load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):  # A full disk, or a damaged and read-only index.
            super().save_overload(sig, data)


def enable_cache(dispatcher: Any) -> None:
    with contextlib.suppress(RuntimeError):  # Raised when no folder is writable.
        dispatcher._cache = _SafeCache(dispatcher.py_func)
