"""Google Benchmark's JSON. A file is a process, and its repetitions are the runs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from .interface import Figure, Identity, Json, Process, Source, figure, is_number, named
from .units import OTHER, SIZE, Unit, time_unit, unit_of

TOOL = "Google Benchmark"
MORE = "for i in $(seq 8); do ./bench --benchmark_out=new-$i.json; done"
_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)", re.DOTALL)
_NO_FIGURES = {
    *("family_index", "per_family_instance_index", "repetitions", "repetition_index"),
    *("threads", "iterations"),
}
_COUNTERS = {
    "bytes_per_second": unit_of("B/s"),
    "allocs_per_iter": unit_of("allocs/op"),
    **dict.fromkeys(("max_bytes_used", "total_allocated_bytes", "net_heap_growth"), SIZE),
}


def recognises(content: Json) -> bool:
    match content:
        case {"benchmarks": list(), "context": _} | {"benchmarks": [{"real_time": _}, *_]}:
            return True
    return False


def _name_and_kind(row: Json) -> tuple[str, str]:
    name = named(row["name"]).name
    if row.get("run_type") == "aggregate":
        return named(row.get("run_name", name)).name, row["aggregate_name"]
    older = None if "run_type" in row else _AGGREGATE.fullmatch(name)
    return (older[1], older[2]) if older else (name, "runs")


def _unit(key: str, row: Json) -> Unit:
    if key in ("real_time", "cpu_time"):
        return time_unit(row.get("time_unit", "ns"))
    # The file does not say which of the user's counters are rates; only a name can.
    spelled = key.replace("_per_", "/")
    return _COUNTERS.get(key) or (unit_of(spelled) if "/" in spelled else OTHER)


def _process(identity: Identity, kinds: dict[str, list[Json]]) -> Process:
    failures = sum(bool(row.get("error_occurred")) for row in kinds["runs"])
    ran = [row for row in kinds["runs"] if not (row.get("error_occurred") or row.get("skipped"))]
    rows = ran or kinds["median"] or kinds["mean"]
    found: dict[str, list[Figure]] = defaultdict(list)
    for row in rows:
        counters = [key for key in row if is_number(row[key]) and key not in _NO_FIGURES]
        for key in dict.fromkeys(["real_time", *counters]):
            found[key].append(figure(identity, [row[key]], _unit(key, row)))
    figures = {
        key: Figure(np.concatenate([each.runs for each in repeats]), repeats[0].unit)
        for key, repeats in found.items()
    }
    return Process(
        identity, figures, failures, len(rows) + failures, skipped=not (rows or failures)
    )


def read(source: Source) -> Iterator[Process]:
    found: dict[str, dict[tuple[int, int], dict[str, list[Json]]]] = defaultdict(dict)
    seen = Counter[tuple[str, str, int]]()
    for row in source.content["benchmarks"]:
        name, kind = _name_and_kind(row)
        if kind not in ("runs", "median", "mean"):
            continue
        place = row.get("family_index", 0), row.get("per_family_instance_index", 0)
        if "family_index" not in row and "repetitions" in row:
            # Without that index, the next benchmark of a name begins where its repetitions do.
            repetition = name, kind, row.get("repetition_index", 0)
            place = seen[repetition], 0
            seen[repetition] += kind != "runs" or "repetition_index" in row
        found[name].setdefault(place, defaultdict(list))[kind].append(row)
    for name, namesakes in found.items():
        # The indices shift when any benchmark is added or filtered out, but their order stays.
        for rank, place in enumerate(sorted(namesakes), 1):
            full = f"{name} ({rank} of {len(namesakes)})" if len(namesakes) > 1 else name
            yield _process(Identity(name, full), namesakes[place])
