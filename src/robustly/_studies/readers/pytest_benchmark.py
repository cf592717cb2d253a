"""pytest-benchmark's JSON. A file is a process."""

from collections import Counter
from collections.abc import Iterator

from .interface import Json, Process, Source, commit_id, figure, is_number, named, numbered
from .units import OTHER, TIME

TOOL = "pytest-benchmark"
MORE = "for i in $(seq 8); do pytest --benchmark-only --benchmark-json new-$i.json; done"


def recognises(content: Json) -> bool:
    match content:
        case {"benchmarks": [{"stats": _}, *_]} | {"benchmarks": [], "machine_info": _}:
            return True
    return False


def read(source: Source) -> Iterator[Process]:
    commit, seen = commit_id((source.content.get("commit_info") or {}).get("id")), Counter[str]()
    for benchmark in source.content["benchmarks"]:
        identity, stats = numbered(named(benchmark["fullname"]), seen), benchmark["stats"]
        figures = {"time": figure(identity, stats.get("data") or [stats["median"]], TIME)}
        for key, value in (benchmark.get("extra_info") or {}).items():
            if is_number(value):
                figures.setdefault(key, figure(identity, [value], OTHER))
        yield Process(identity, figures, commit=commit)
