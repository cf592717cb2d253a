"""Object code on disk: what came with the package, and what has been compiled since.

A file is a checksum, a line of the symbols that the code needs, and the code. The checksum covers
the file's name and its target too, so a file that is damaged or misplaced is never run.
"""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from numba import config
from numba.misc.appdirs import user_cache_dir

from . import target
from .linking import ObjectCode

_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "_compiled"
_CHECKSUM_BYTES = 32


def folders() -> list[Path]:
    """Where compiled code is kept; the first that can be written takes what is new."""
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR) / "robustly"]
    return [_PACKAGE / "__pycache__", Path(user_cache_dir("robustly", False))]


def _path(folder: Path, name: str) -> Path:
    return folder / target.current().folder / f"{name}.o"


def _checksum(name: str, body: bytes) -> bytes:
    return hashlib.sha256(f"{target.current().folder}/{name}\n".encode() + body).digest()


def found(name: str, places: list[Path]) -> Iterator[ObjectCode]:
    for folder in places:
        try:
            stored = _path(folder, name).read_bytes()
        except OSError:
            continue
        checksum, body = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum == _checksum(name, body):
            needs, _, image = body.partition(b"\n")
            yield ObjectCode(tuple(needs.decode().split()), image)


def save(name: str, code: ObjectCode, folder: Path) -> None:
    """Whole or not at all, whoever else writes it, and for as many readers as the umask allows."""
    path, body = _path(folder, name), " ".join(code.needs).encode() + b"\n" + code.image
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.write_bytes(_checksum(name, body) + body)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def writable_folder() -> Path | None:
    for folder in folders():
        with contextlib.suppress(OSError):
            own = folder / target.current().folder
            own.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=own).close()
            return folder
    return None
