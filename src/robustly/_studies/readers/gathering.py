"""The processes of several files, put together by benchmark."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._core.checks import brief
from ..._display.quantities import counted, listed
from .files import File
from .interface import Figure, Identity, Process
from .units import Direction

_ANSWERS = range(1, 124)  # Exit statuses from 124 up are those of timeouts, shells and signals.


class Record(NamedTuple):
    """What the files tell of a benchmark, beside its runs."""

    identity: Identity
    failures: int = 0
    attempts: int = 0
    stamps: frozenset[Hashable] = frozenset()
    status: int = 0  # If no run exits with 0: the status that may be an answer, as grep's 1 is.
    withheld: Sequence[np.ndarray] = ()  # The runs that had it.
    others: int = 0  # How many runs did not.


class Benchmarks(dict[str, list[np.ndarray]]):
    """The result of `read_benchmarks`: each benchmark's runs, as an array for each process.

    ``units`` maps each name to ``"seconds"``, ``"bytes"``, the file's own unit, such as
    ``"ops/s"``, or ``"units"`` where it has none. ``better`` maps it to ``"lower"``, ``"higher"``
    or None. ``failed`` has the names that have no successful run, and ``skipped`` those that the
    tool did not run. ``notes`` says what else was left out.
    """

    units: dict[str, str]
    better: dict[str, Direction]
    failed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    metric: str | None = None
    _records: dict[str, Record]
    _more: str = ""  # How its tool gives more processes.

    def __init__(self, runs: Iterable[tuple[str, list[np.ndarray]]] = (), /) -> None:
        super().__init__(runs)
        self.units, self.better, self._records = {}, {}, {}

    def __getstate__(self) -> dict[str, object]:
        plain = {name: (tuple(own.identity), *own[1:]) for name, own in self._records.items()}
        return vars(self) | {"_records": plain}

    def __setstate__(self, state: dict[str, dict[str, tuple[Any, ...]]]) -> None:
        plain = state["_records"].items()
        vars(self).update(state, _records={n: Record(Identity(*r[0]), *r[1:]) for n, r in plain})

    def copy(self) -> "Benchmarks":
        """Returns a copy that shares the runs, and keeps the units and directions."""
        copy = Benchmarks(self.items())
        vars(copy).update(vars(self), units=dict(self.units), better=dict(self.better))
        return copy

    @property
    def failures(self) -> dict[str, int]:
        """How many runs failed, for each benchmark that had any."""
        return {name: record.failures for name, record in self._records.items() if record.failures}


def labels(sides: Sequence[Iterable[Identity]]) -> dict[Identity, str]:
    """What each benchmark is called: by its full name, on every side, if any side needs that."""
    identities, shared = [set(side) for side in sides], set()
    kinds: dict[str, str] = {}
    for side in identities:
        fulls: dict[str, str] = {}
        for name, full, kind, _, needs_full in side:
            clash = fulls.setdefault(name, full) != full
            if needs_full or clash or (kind and kinds.setdefault(name, kind) != kind):
                shared.add(name)
    return {i: i.full if i.name in shared else i.name for side in identities for i in side}


def check_metric(files: Sequence[File], metric: str | None) -> None:
    if metric is not None and not isinstance(metric, str):
        raise TypeError(f"metric must be text or None; got {brief(metric)}")
    known = dict.fromkeys(key for file in files for p in file.processes for key in p.figures)
    if metric is not None and known and metric not in known:
        raise ValueError(
            f"{files[0].path}: no benchmark has the metric {brief(metric)}; there are "
            f"{listed(known, 60)}"
        )


def _chosen(process: Process, metric: str | None) -> Figure | None:
    figures = process.figures
    return next(iter(figures.values()), None) if metric is None else figures.get(metric)


def check_units(sides: Sequence[Sequence[File]], metric: str | None) -> None:
    names = labels([(p.identity for file in side for p in file.processes) for side in sides])
    first: dict[str, tuple[str, str]] = {}
    for file in (file for side in sides for file in side):
        for process in file.processes:
            name, figure = names[process.identity], _chosen(process, metric)
            if figure is None:
                continue
            known, path = first.setdefault(name, (figure.unit.name, file.path))
            if known != figure.unit.name:
                raise ValueError(
                    f"{file.path}: the unit of {brief(name)} is {figure.unit.name}, but {known} "
                    f"in {path}"
                )


def _without_appended(processes: list[np.ndarray]) -> list[np.ndarray]:
    """asv's --append-samples puts the runs of the earlier processes before the new ones."""
    known = {runs.tobytes() for runs in processes if runs.min() < runs.max()}
    lengths = sorted({len(runs) for runs in processes}, reverse=True)

    def own(runs: np.ndarray) -> np.ndarray:
        starts = (n for n in lengths if n < len(runs) and runs[:n].tobytes() in known)
        return runs[next(starts, 0) :]

    return list(map(own, processes))


def _add(suite: Benchmarks, name: str, found: dict[Hashable, Process]) -> list[str]:
    """Enters one benchmark. Returns what is amiss with it, as the beginnings of notes."""
    processes, amiss = list(found.values()), []
    statuses = {process.status for process in processes}
    answers = [status for status in statuses if status in _ANSWERS]
    status = answers[0] if len(answers) == 1 and 0 not in statuses else 0
    counting = [p for p in processes if p.status == status and p.figures]
    figures = [figure for p in counting if (figure := _chosen(p, suite.metric))]
    runs = [figure.runs[np.isfinite(figure.runs)] for figure in figures]
    if any(len(kept) < len(figure.runs) for kept, figure in zip(runs, figures, strict=True)):
        amiss.append("Values that are not finite numbers were left out of")
    if runs := [kept for kept in runs if len(kept)]:
        runs = _without_appended(runs) if processes[0].appends else runs
        suite.units[name] = figures[0].unit.name
        suite.better[name] = agreed(figure.unit.better for figure in figures)
    failures = sum(process.failures for process in processes)
    attempts = sum(process.attempts for process in processes if not process.skipped)
    if runs and not status:
        suite[name] = runs
    elif all(process.skipped for process in processes):
        suite.skipped += (name,)
    elif counting and not figures:
        amiss.append(f"The metric {suite.metric} is missing from")
    else:
        suite.failed += (name,)
        failures = attempts = max(attempts, 1)
    identity, withheld = processes[0].identity, runs if status else ()
    others = sum(process.status != status for process in processes)
    stamps = frozenset(found)
    suite._records[name] = Record(identity, failures, attempts, stamps, status, withheld, others)
    return amiss


def agreed(directions: Iterable[Direction]) -> Direction:
    known = set(directions) - {None}
    return known.pop() if len(known) == 1 else None


def unread_notes(files: Iterable[File]) -> list[str]:
    return [
        f"Not read in {file.path}: {listed([unread.what for unread in file.unread], 5, '; ')}."
        for file in files
        if file.unread
    ]


def gathered(files: Sequence[File], metric: str | None) -> Benchmarks:
    check_units([files], metric)
    names = labels([(process.identity for file in files for process in file.processes)])
    found: dict[str, dict[Hashable, Process]] = defaultdict(dict)
    for file in files:
        for place, process in enumerate(file.processes):
            stamp = process.stamp or (file.digest, place)
            found[names[process.identity]].setdefault(stamp, process)
    suite, amiss = Benchmarks(), defaultdict(list)
    suite.metric, suite._more, notes = metric, files[0].reader.MORE, unread_notes(files)
    for name, processes in found.items():
        for what in _add(suite, name, processes):
            amiss[what].append(name)
    if copies := sum(len(file.processes) for file in files) - sum(map(len, found.values())):
        notes.append(f"Left out as copies of others: {counted(copies, 'result')}.")
    suite.notes = (*notes, *(f"{what} {listed(some)}." for what, some in amiss.items()))
    return suite
