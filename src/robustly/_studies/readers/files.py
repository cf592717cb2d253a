"""A path, from its bytes to the processes that it records."""

import gzip
import hashlib
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from ..._core.checks import brief
from . import (
    asv,
    benchmarkdotnet,
    criterion,
    go,
    google_benchmark,
    hyperfine,
    jmh,
    pyperf,
    pytest_benchmark,
)
from .interface import Json, Process, Reader, Source, Unread

FilePath: TypeAlias = str | os.PathLike[str]
MOST_BYTES = 256 << 20
READERS: tuple[Reader, ...] = (
    pytest_benchmark,
    pyperf,
    hyperfine,
    google_benchmark,
    asv,
    go,
    jmh,
    benchmarkdotnet,
    criterion,
)


class File(NamedTuple):
    path: str
    reader: Reader
    digest: bytes  # Of its text, so equal for copies.
    processes: list[Process]
    unread: list[Unread]

    @property
    def commit(self) -> str | None:
        return self.processes[0].commit


class _Refusal(ValueError):
    """An error that names its file."""


@contextmanager
def _naming(path: FilePath) -> Iterator[None]:
    try:
        yield
        return
    except _Refusal:
        raise
    except json.JSONDecodeError as error:
        cause = f"its JSON is cut off or damaged ({error})"
    except UnicodeDecodeError:
        cause = "it is not UTF-8, UTF-16 or UTF-32 text"
    except (EOFError, gzip.BadGzipFile, zlib.error):
        cause = "its gzip data is cut off or damaged"
    except RecursionError:
        cause = "its JSON is nested too deeply"
    except ValueError as error:
        cause = str(error)
    raise _Refusal(f"{os.fspath(path)}: {cause}") from None


class _Loader:
    """Loads the files of one path, which share the limit on size."""

    def __init__(self, given: str) -> None:
        self.given, self.room, self.digest = given, MOST_BYTES, hashlib.sha256()

    def check_room(self, size: int) -> None:
        if size > self.room:
            limit = f"the limit of {MOST_BYTES >> 20} MB, once unzipped"
            raise _Refusal(f"{self.given}: it is larger than {limit}")

    def content(self, path: FilePath) -> Json:
        with _naming(path), open(path, "rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            data = stream.read(self.room + 1)
            self.check_room(len(data))
            self.room -= len(data)
            text = data.decode(json.detect_encoding(data))
            self.digest.update(text.replace("\r\n", "\n").strip().encode())
            if not text or text.isspace():
                raise ValueError("it is empty")
            try:
                return json.loads(text) if text.lstrip().startswith(("{", "[")) else text
            except json.JSONDecodeError:
                if go.recognises(text):  # Its events, or a log's first line, begin as JSON does.
                    return text
                raise


def _results(
    loader: _Loader, path: FilePath, folder: str | None
) -> tuple[Reader, list[Process | Unread]]:
    source = Source(os.fspath(path), loader.content(path), folder=folder)
    readers = READERS if folder is None else (criterion,)
    reader = next((each for each in readers if each.recognises(source.content)), None)
    about = Path(path).parent / criterion.ABOUT
    if reader is criterion and Path(path).name == criterion.SAMPLE and about.is_file():
        source = source._replace(about=loader.content(about))
    with _naming(path), np.errstate(all="ignore"):
        if reader is None:
            tools = ", ".join(each.TOOL for each in readers)
            raise ValueError(f"its format is unknown; these are read: {tools}")
        try:
            return reader, list(reader.read(source))
        except KeyError as error:
            field = brief(error.args[0])
            raise ValueError(f"it lacks the field {field} of {reader.TOOL}'s format") from None
        except (TypeError, AttributeError, IndexError, ArithmeticError) as error:
            raise ValueError(f"it is not laid out as {reader.TOOL} writes it ({error})") from None


def _read(path: str) -> File:
    loader = _Loader(path)
    if os.path.isdir(path):
        samples, unread = criterion.samples_in(path)
        loader.check_room(sum(sample.stat().st_size for sample in samples))
        reader: Reader = criterion
        found = [each for sample in samples for each in _results(loader, sample, path)[1]]
    else:
        (reader, found), unread = _results(loader, path, None), []
    processes = [each for each in found if isinstance(each, Process)]
    unread += [each for each in found if isinstance(each, Unread)]
    if not processes:
        raise ValueError("it holds no benchmarks" + "".join(f", but {u.what}" for u in unread[:1]))
    return File(path, reader, loader.digest.digest(), processes, unread)


def read_file(given: FilePath) -> File:
    if not isinstance(given, str | os.PathLike):
        raise TypeError(
            f"each path must be text or a Path (unpack a list by *); got {brief(given)}"
        )
    try:
        with _naming(given):
            return _read(os.fspath(given))
    except _Refusal as refusal:
        raise ValueError(str(refusal)) from None
