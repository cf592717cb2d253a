"""What every tool's reader is given, and what it gives back."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from ..._core.checks import brief
from .units import Unit

Json: TypeAlias = Any  # A wrong shape raises in a reader, and `files` then names the file.


class Source(NamedTuple):
    path: str
    content: Json  # The text itself, if it is not one JSON document.
    about: Json = None  # The file beside it that describes it, if the tool writes one.
    folder: str | None = None  # The folder that it was found in, if one was given.


class Identity(NamedTuple):
    """Which benchmark a result is of. It goes by ``name``, unless another does too."""

    name: str
    full: str  # With all that tells it from others of its name.
    kind: str = ""  # Two that differ in this are never the same benchmark.
    version: str = ""  # Of the benchmark's own code.
    needs_full: bool = False


class Figure(NamedTuple):
    runs: np.ndarray
    unit: Unit


class Process(NamedTuple):
    """What one process measured of one benchmark."""

    identity: Identity
    figures: dict[str, Figure]  # By the tool's name for each; the default comes first.
    failures: int = 0
    attempts: int = 1
    status: int = 0  # If not 0, the figures are those of a command that exited with it.
    skipped: bool = False
    stamp: Hashable = None  # Equal for copies of one measurement, if the tool makes copies.
    appends: bool = False  # Whether its runs may begin with those of an earlier process.
    commit: str | None = None


class Unread(NamedTuple):
    """Something that looks like a result, and is left out."""

    what: str


class Reader(Protocol):
    TOOL: str
    MORE: str  # A shell command that gives enough processes for a gate.

    def recognises(self, content: Json) -> bool: ...

    def read(self, source: Source) -> Iterator[Process | Unread]: ...


def named(name: Json) -> Identity:
    if not isinstance(name, str):
        raise ValueError(f"a benchmark's name must be text; got {brief(name)}")
    return Identity(name, name)


def numbered(identity: Identity, seen: Counter[str]) -> Identity:
    """The last resort for benchmarks that only their order in a file tells apart."""
    seen[identity.full] += 1
    count = seen[identity.full]
    return identity if count == 1 else identity._replace(full=f"{identity.full} ({count})")


def settings(parameters: Mapping[str, object]) -> str:
    return ", ".join(f"{key}={parameters[key]}" for key in sorted(parameters))


def is_number(value: Json) -> bool:
    return type(value) in (int, float)


def numbers(identity: Identity, values: Json) -> np.ndarray:
    if not isinstance(values, list) or not {int, float, type(None)}.issuperset(map(type, values)):
        raise ValueError(f"the runs of {brief(identity.name)} must be numbers; got {brief(values)}")
    return np.array(values, np.float64)


def figure(identity: Identity, values: Json, unit: Unit) -> Figure:
    return Figure(numbers(identity, values) * unit.times / unit.over, unit)


def commit_id(commit: Json) -> str | None:
    known = isinstance(commit, str) and commit not in ("unversioned", "unknown", "")
    return commit if known else None
