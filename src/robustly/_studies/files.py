"""Benchmark files, from bytes on disk to runs by name."""

import gzip
import json
import os
import zlib
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from .._engine.checks import brief
from . import formats
from .formats import Process

FilePath: TypeAlias = str | os.PathLike[str]
MOST_BYTES = 256 << 20


class Benchmarks(dict[str, list[np.ndarray]]):
    """The result of `read_benchmarks`: each benchmark's runs, as an array for each process.

    ``units`` maps each name to ``"seconds"``, ``"bytes"``, or ``"units"`` for any other measure.
    ``failed`` has the names that have no successful run.
    """

    __module__ = "robustly.benchmarks"

    units: dict[str, str]
    failed: tuple[str, ...]


class File(NamedTuple):
    path: str
    tool: str
    commit: str | None
    processes: list[Process]


def _text(path: str) -> str:
    with open(path, "rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        content = stream.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise ValueError(f"it is larger than the limit of {MOST_BYTES >> 20} MB, once unzipped")
    return content.decode("utf-8-sig")


def _parsed(path: str) -> File:
    text = _text(path)
    if not text or text.isspace():
        raise ValueError("it is empty")
    is_json = text.lstrip().startswith(("{", "["))
    document = json.loads(text) if is_json else text
    tool = formats.tool_of(document) if is_json else "Go"
    try:
        processes = list(formats.READERS[tool](document)) if tool else []
    except KeyError as error:
        raise ValueError(f"it lacks the field {brief(error.args[0])} of {tool}'s format") from None
    except (TypeError, AttributeError, OverflowError) as error:
        raise ValueError(f"it is not laid out as {tool} writes it ({error})") from None
    if tool is None or not (processes or is_json):
        raise ValueError(f"its format is unknown; these are read: {', '.join(formats.READERS)}")
    if not processes:
        raise ValueError("it holds no benchmarks")
    return File(path, tool, formats.commit_of(document), processes)


def read_file(given: FilePath) -> File:
    if not isinstance(given, str | os.PathLike):
        raise TypeError(
            f"each path must be text or a Path (unpack a list by *); got {brief(given)}"
        )
    path = os.fspath(given)
    try:
        return _parsed(path)
    except json.JSONDecodeError as error:
        cause = f"its JSON is cut off or damaged ({error})"
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text"
    except (EOFError, gzip.BadGzipFile, zlib.error):
        cause = "its gzip data is cut off or damaged"
    except RecursionError:
        cause = "its JSON is nested too deeply"
    except ValueError as error:
        cause = str(error)
    raise ValueError(f"{path}: {cause}")


def check_units(files: Iterable[File]) -> None:
    first: dict[str, tuple[str, str]] = {}
    for file in files:
        for name, runs, unit in file.processes:
            if len(runs) and first.setdefault(name, (unit, file.path))[0] != unit:
                known, path = first[name]
                raise ValueError(
                    f"{file.path}: the unit of {brief(name)} is {unit}, but {known} in {path}"
                )


def gathered(files: list[File]) -> Benchmarks:
    check_units(files)
    processes = [process for file in files for process in file.processes]
    found = Benchmarks()
    found.units = {}
    for name, runs, unit in processes:
        if len(runs):
            found.setdefault(name, []).append(runs)
            found.units[name] = unit
    found.failed = tuple(dict.fromkeys(p.name for p in processes if p.name not in found))
    return found
