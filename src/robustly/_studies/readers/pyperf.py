"""pyperf's JSON. A worker is a process."""

from collections.abc import Iterator

from .interface import Json, Process, Source, commit_id, figure, named
from .units import OTHER, SIZE, TIME

TOOL = "pyperf"
MORE = "python bench.py --processes 20 -o new.json"
_MEASURES = {"second": ("time", TIME), "byte": ("memory", SIZE)}
_SIZES = "mem_max_rss", "mem_peak_pagefile_usage", "command_max_rss"


def recognises(content: Json) -> bool:
    match content:
        case {"benchmarks": [{"runs": _}, *_]}:
            return True
    return False


def read(source: Source) -> Iterator[Process]:
    for benchmark in source.content["benchmarks"]:
        shared = source.content.get("metadata", {}) | benchmark.get("metadata", {})
        # A worker that only calibrates has no values.
        runs = [run for run in benchmark["runs"] if run.get("values")]
        if not runs:
            yield Process(named(shared["name"]), {}, failures=1)
        for run in runs:
            about = shared | run.get("metadata", {})
            identity = named(about["name"])
            key, unit = _MEASURES.get(about.get("unit", "second"), ("value", OTHER))
            figures = {key: figure(identity, run["values"], unit)}
            figures |= {k: figure(identity, [about[k]], SIZE) for k in _SIZES if k in about}
            # --append keeps the earlier workers, each with its own date.
            date = run.get("metadata", {}).get("date")
            stamp = (str(date), figures[key].runs.tobytes()) if date else None
            yield Process(identity, figures, stamp=stamp, commit=commit_id(about.get("commit_id")))
