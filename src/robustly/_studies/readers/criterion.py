"""Criterion.rs's folder, with a sample.json for each benchmark. A folder is a process."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from ..._core.checks import brief
from .interface import Figure, Json, Process, Source, Unread, named, numbers
from .units import TIME, unit_of

TOOL = "Criterion"
MORE = "for i in $(seq 8); do cargo bench; cp -r target/criterion new-$i; done"
SAMPLE, ABOUT = "sample.json", "benchmark.json"
MOST_ENTRIES = 200_000
_RATES = {"Bytes": "B/s", "BytesDecimal": "B/s", "Elements": "elements/s", "Bits": "bits/s"}


def recognises(content: Json) -> bool:
    match content:
        case {"iters": _, "times": _} | [[int() | float(), *_], [int() | float(), *_]]:
            return True
    return False


def _raise(error: OSError) -> None:
    raise error


def samples_in(folder: str) -> tuple[list[Path], list[Unread]]:
    """Each benchmark's latest sample, which is in ``new``. Saved baselines lie beside that."""
    found, entries = [], 0
    for parent, folders, files in os.walk(folder, onerror=_raise):
        entries += len(folders) + len(files)
        if entries > MOST_ENTRIES:
            raise ValueError(f"it has more than the limit of {MOST_ENTRIES:,} files and folders")
        if SAMPLE in files and Path(parent, SAMPLE).is_file():
            found.append(Path(parent, SAMPLE))
    saved = sorted({path.parent.name for path in found})
    if not found:
        raise ValueError(f"it is a folder with no {SAMPLE} of Criterion's; name the files to read")
    if "new" not in saved and len(saved) > 1:
        raise ValueError(f"it holds only the baselines {brief(saved)}; name each {SAMPLE} to read")
    latest = sorted(path for path in found if len(saved) == 1 or path.parent.name == "new")
    stale = {path.parent.parent for path in found} - {path.parent.parent for path in latest}
    names = sorted(os.path.relpath(path, folder) for path in stale)
    return latest, [Unread(f"{name}, which has only saved baselines") for name in names]


def _name(path: Path, about: Json, folder: str | None) -> Json:
    if about:
        parts = about.get("group_id"), about.get("function_id"), about.get("value_str")
        return about.get("full_id") or "/".join(filter(None, parts))
    benchmark = path.absolute().parent.parent
    if folder and Path(folder).absolute() in benchmark.parents:
        return benchmark.relative_to(Path(folder).absolute()).as_posix()
    # Renamed copies of one benchmark's sample must match each other.
    return benchmark.name if path.name == SAMPLE else "sample"


def read(source: Source) -> Iterator[Process]:
    sample = source.content
    identity = named(_name(Path(source.path), source.about, source.folder))
    columns = sample if isinstance(sample, list) else (sample["iters"], sample["times"])
    counts, nanoseconds = (numbers(identity, column) for column in columns)
    if len(counts) != len(nanoseconds) or not ((counts > 0) & (counts < math.inf)).all():
        raise ValueError("it does not have a positive count of iterations for each time")
    times = nanoseconds / counts / 1e9
    figures = {"time": Figure(times, TIME)}
    for kind, amount in ((source.about or {}).get("throughput") or {}).items():
        if kind == "ElementsAndBytes":
            kind, amount = "Bytes", amount["bytes"]
        if kind in _RATES:
            figures["throughput"] = Figure(float(amount) / times, unit_of(_RATES[kind]))
    # A folder keeps the samples of benchmarks that were not run again.
    yield Process(identity, figures, stamp=counts.tobytes() + nanoseconds.tobytes())
