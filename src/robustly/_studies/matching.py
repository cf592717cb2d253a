"""Which benchmarks of several suites are the same one, and which way is better for each."""

from collections.abc import Hashable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple, TypeAlias

from .._core.checks import brief
from .readers.gathering import Benchmarks, Record, agreed, labels
from .readers.interface import Identity
from .readers.units import Direction

Patterns: TypeAlias = str | Iterable[str]


def _records(suite: Benchmarks, by_version: bool) -> dict[str, Record]:
    """It is a dict, to which its user may have added names, or from which taken some."""
    found = {}
    for name in (*suite, *suite.failed, *suite.skipped):
        record = suite._records.get(name, Record(Identity(name, name)))
        identity = record.identity._replace(needs_full=name != record.identity.name)
        if by_version and identity.version:
            identity = identity._replace(kind=identity.version)
        found[name] = record._replace(identity=identity)
    return found


def matched(suites: Sequence[Benchmarks], by_version: bool = False) -> list[Benchmarks]:
    """Copies in which a benchmark has the same name throughout.

    A command that answers with the same exit status in every suite has not failed by that.
    """
    sides = [_records(suite, by_version) for suite in suites]
    names = labels([[record.identity for record in side.values()] for side in sides])
    statuses: dict[str, set[int]] = {}
    for record in (record for side in sides for record in side.values()):
        statuses.setdefault(names[record.identity], set()).add(record.status)
    copies = []
    for suite, side in zip(suites, sides, strict=True):
        copy = Benchmarks()
        copy.notes, copy.metric, copy._more = suite.notes, suite.metric, suite._more
        for own, record in side.items():
            name = names[record.identity]
            if record.withheld and len(statuses[name]) == 1:
                copy[name], record = list(record.withheld), record._replace(failures=record.others)
            elif own in suite:
                copy[name] = suite[own]
            elif own in suite.skipped:
                copy.skipped += (name,)
            else:
                copy.failed += (name,)
            copy._records[name] = record
            if own in suite.units:
                copy.units[name] = suite.units[own]
            if own in suite.better:
                copy.better[name] = suite.better[own]
        copies.append(copy)
    return copies


def _checked(option: str, patterns: Patterns) -> tuple[str, ...]:
    several = isinstance(patterns, Iterable) and not isinstance(patterns, str)
    given = tuple(patterns) if several else (patterns,)
    texts = tuple(pattern for pattern in given if isinstance(pattern, str))
    if len(texts) < len(given):
        raise TypeError(f"{option} must be glob patterns of names; got {brief(patterns)}")
    return texts


def _fits(name: Hashable, pattern: str) -> bool:
    """A name with brackets in it is no pattern for itself."""
    return str(name) == pattern or fnmatchcase(str(name), pattern)


class Preferences(NamedTuple):
    """The user's word on which way is better, which overrides that of the files."""

    higher: tuple[str, ...] = ()
    lower: tuple[str, ...] = ()

    @classmethod
    def of(cls, higher: Patterns, lower: Patterns) -> "Preferences":
        return cls(_checked("higher_is_better", higher), _checked("lower_is_better", lower))

    def direction(self, name: str, suites: Sequence[Benchmarks]) -> Direction:
        higher, lower = (any(_fits(name, pattern) for pattern in way) for way in self)
        if higher and lower:
            raise ValueError(f"{brief(name)} is said to be better both higher and lower")
        if higher or lower:
            return "higher" if higher else "lower"
        stated = [suite.better[name] for suite in suites if name in suite.better]
        return agreed(stated) if stated else "lower"  # Plain runs are times.

    def notes(self, suites: Sequence[Benchmarks]) -> list[str]:
        names = {name for suite in suites for name in suite._records}
        return [
            f"No benchmark matches the pattern {pattern}."
            for pattern in (*self.higher, *self.lower)
            if not any(_fits(name, pattern) for name in names)
        ]
