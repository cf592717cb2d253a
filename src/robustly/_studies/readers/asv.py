"""asv's result files, in its format 2. Each time that a benchmark was run is a process."""

import itertools
import math
from collections.abc import Hashable, Iterator

from ..._core.checks import brief
from .interface import Identity, Json, Process, Source, commit_id, figure
from .units import OTHER, SIZE, TIME, Unit

TOOL = "asv"
MORE = "for i in $(seq 8); do asv run --record-samples; cp RESULT_FILE new-$i.json; done"
_MOST_NAMED = 10_000  # Sets of parameters of a failed benchmark, which take no room in the file.


def recognises(content: Json) -> bool:
    match content:
        case {"results": dict(), "commit_hash": _}:
            return True
    return False


def _measure(name: str, row: Json) -> tuple[str, Unit]:
    """The file has no units. They follow from the prefix by which asv knows a benchmark's type."""
    function = name.rpartition(".")[2].lower()
    if function.startswith("time") or row.get("stats_number"):
        return "time", TIME
    sizes = [prefix for prefix in ("mem", "peakmem") if function.startswith(prefix)]
    return (sizes[0], SIZE) if sizes else ("track", OTHER)


def _stamp(case: Json, started: Json) -> Hashable:
    """asv keeps what it did not run again, and dates it anew if it ran other parameters.

    Timings that scatter never repeat, so they are their own stamp.
    """
    quartiles = case.get("stats_q_25"), case.get("stats_q_75")
    if len(set(case.get("samples") or ())) > 1 or quartiles[0] != quartiles[1]:
        return repr((case["result"], case.get("samples"), quartiles))
    return repr((case["result"], started)) if started else None


def _cases(name: str, row: Json) -> Iterator[tuple[str, Json]]:
    """The name of each set of parameters, and its entry in each column."""
    parameters = row.get("params") or []
    count = math.prod(map(len, parameters))
    if row.get("result") is None and not 0 < count <= _MOST_NAMED:
        parameters, count = [], 1
    keys = "result", "samples", "stats_q_25", "stats_q_75"
    columns = {key: row[key] for key in keys if row.get(key) is not None}
    if any(len(column) != count for column in columns.values()):
        raise ValueError(f"{brief(name)} does not have a result for each set of parameters")
    for number, values in enumerate(itertools.product(*parameters)):
        case = {"result": None} | {key: column[number] for key, column in columns.items()}
        yield f"{name}({', '.join(values)})" if values else name, case


def read(source: Source) -> Iterator[Process]:
    document = source.content
    if "result_columns" not in document:
        raise ValueError("it is in asv's first format; convert it with `asv update`")
    commit = commit_id(document["commit_hash"])
    for benchmark, columns in document["results"].items():
        row = dict(zip(document["result_columns"], columns, strict=False))
        (key, unit), version = _measure(benchmark, row), str(row.get("version") or "")
        for name, case in _cases(benchmark, row):
            full = f"{name} (version {version[:8]})" if version else name
            identity, result = Identity(name, full, version=version), case["result"]
            failed, skipped = result is None, result != result
            runs = case.get("samples") or [result]
            yield Process(
                identity,
                {} if failed or skipped else {key: figure(identity, runs, unit)},
                failures=int(failed),
                skipped=skipped,
                stamp=_stamp(case, row.get("started_at")),
                appends=True,
                commit=commit,
            )
