"""The results that each benchmarking tool writes, as processes of runs in seconds or bytes."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._display.quantities import BYTES, SECONDS
from .._engine.checks import brief

OTHER = "units"  # A count, or whatever a benchmark tracks.
_TIMES = {"ns": 1e9, "us": 1e6, "µs": 1e6, "μs": 1e6, "ms": 1e3, "s": 1, "sec": 1, "second": 1}
_TIMES |= {"nanosecond": 1e9, "microsecond": 1e6, "millisecond": 1e3}


class Process(NamedTuple):
    """What one process measured of one benchmark. If it failed, it has no runs."""

    name: str
    runs: np.ndarray
    unit: str


def _process(name: Any, values: Any, unit: str = "s") -> Process:
    if not isinstance(name, str):
        raise ValueError(f"a benchmark's name must be text; got {brief(name)}")
    if not isinstance(values, list) or not {int, float, type(None)}.issuperset(map(type, values)):
        raise ValueError(f"the runs of {brief(name)} must be numbers; got {brief(values)}")
    runs = np.array(values, np.float64) / _TIMES.get(unit, 1)
    kind = SECONDS if unit in _TIMES else BYTES if unit == "byte" else OTHER
    return Process(name, runs[np.isfinite(runs)], kind)


def _pytest_benchmark(document: Any) -> Iterator[Process]:
    for benchmark in document["benchmarks"]:
        stats = benchmark["stats"]
        yield _process(benchmark["fullname"], stats.get("data") or [stats["median"]])


def _pyperf(document: Any) -> Iterator[Process]:
    for benchmark in document["benchmarks"]:
        about = document.get("metadata", {}) | benchmark.get("metadata", {})
        for run in benchmark["runs"]:  # One that only calibrates has no values.
            own = about | run.get("metadata", {})
            yield _process(own["name"], run.get("values", []), own.get("unit", "second"))


def _succeeded(code: Any) -> bool:
    """A run that a signal ended has no exit code."""
    if code is not None and not isinstance(code, int):
        raise ValueError(f"an exit code must be a whole number; got {brief(code)}")
    return code == 0


def _hyperfine(document: Any) -> Iterator[Process]:
    if document.get("schema_version", 1) not in (1, 2):
        raise ValueError(f"hyperfine's format {brief(document['schema_version'])} is not known")
    metric, seen = document.get("primary_metric", "time_wall_clock"), Counter[str]()
    for result in document["results"]:
        name = result.get("name") or result["command"]
        seen[name] += 1
        name = name if seen[name] == 1 else f"{name} ({seen[name]})"
        if "measurements" in result:
            for run in result["measurements"]:
                values = [run[metric]["value"]] if _succeeded(run.get("exit_code", 0)) else []
                yield _process(name, values, run[metric].get("unit", OTHER))
        else:
            times, codes = result.get("times"), result.get("exit_codes")
            if not times:
                failed = not all(map(_succeeded, codes or []))
                yield _process(name, [] if failed else [result["median"]])
                continue
            for time, code in zip(times, codes or [0] * len(times), strict=True):
                yield _process(name, [time] if _succeeded(code) else [])


_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)", re.DOTALL)


def _google(document: Any) -> Iterator[Process]:
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in document["benchmarks"]:
        name, kind = row["name"], "runs"
        if row.get("run_type") == "aggregate":
            name, kind = row.get("run_name", name), row["aggregate_name"]
        elif "run_type" not in row and (older := _AGGREGATE.fullmatch(name)):
            name, kind = older.groups()
        if row.get("error_occurred") or row.get("skipped"):
            found[name]["runs"] += []
        elif kind in ("runs", "median", "mean"):
            if row.get("time_unit", "ns") not in _TIMES:
                raise ValueError(f"the time unit {brief(row['time_unit'])} is not known")
            run = _process(name, [row["real_time"]], row.get("time_unit", "ns"))
            found[name][kind] += run.runs.tolist()
    for name, kinds in found.items():
        yield _process(name, kinds["runs"] or kinds["median"] or kinds["mean"])


def _asv_unit(name: str, row: dict[str, Any]) -> str:
    """The file has no units. They follow from the prefix by which asv knows a benchmark's type."""
    function = name.rpartition(".")[2].lower()
    if function.startswith("time") or row.get("stats_number"):
        return "s"
    return "byte" if function.startswith(("mem", "peakmem")) else OTHER


def _asv(document: Any) -> Iterator[Process]:
    if "result_columns" not in document:
        raise ValueError("it is in asv's first format; convert it with `asv update`")
    for name, columns in document["results"].items():
        row = dict(zip(document["result_columns"], columns, strict=False))
        results, parameters, unit = row["result"], row.get("params") or [], _asv_unit(name, row)
        if results is None:
            yield _process(name, [], unit)
            continue
        if len(results) != math.prod(map(len, parameters)):
            raise ValueError(f"{brief(name)} does not have a result for each set of parameters")
        samples = row.get("samples") or [None] * len(results)
        for values, result, runs in zip(
            itertools.product(*parameters), results, samples, strict=True
        ):
            full = f"{name}({', '.join(values)})" if values else name
            yield _process(full, runs if runs and result is not None else [result], unit)


_GO_NAME = re.compile(r"Benchmark(?![a-z])")
_GO_FAILURE = re.compile(r"\s*--- FAIL: (Benchmark\S*)")


def go(text: str) -> Iterator[Process]:
    """A result line is a name, a count of iterations, and pairs of a value and its unit."""
    package, found, lines = "", [], re.split(r"\r\n?|\n", text)
    for number, line in enumerate(lines, 1):
        package = line[4:].strip() if line.startswith("pkg:") else package
        if failed := _GO_FAILURE.match(line):
            found.append((package, _process(failed[1], [])))
        if not _GO_NAME.match(line):
            continue
        name, *fields = line.split()
        metrics = dict(zip(fields[2::2], fields[1::2], strict=False))
        units = [unit for unit in metrics if unit.endswith("/op") and unit[:-3] in _TIMES]
        if units and fields[0].isdecimal():
            if not re.fullmatch(r"[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?", metrics[units[0]][:99]):
                raise ValueError(f"line {number} has the time {brief(metrics[units[0]])}")
            found.append((package, _process(name, [float(metrics[units[0]])], units[0][:-3])))
        elif found and number == len(lines):
            raise ValueError(f"it is cut off in line {number}")
    packages = Counter(name for _, name in {(package, run.name) for package, run in found})
    for package, run in found:
        yield run if packages[run.name] == 1 else run._replace(name=f"{package}.{run.name}")


Reader = Callable[[Any], Iterator[Process]]
READERS: dict[str, Reader] = {
    "pytest-benchmark": _pytest_benchmark,
    "pyperf": _pyperf,
    "hyperfine": _hyperfine,
    "Google Benchmark": _google,
    "asv": _asv,
    "Go": go,
}


def tool_of(document: Any) -> str | None:
    match document:
        case {"results": dict(), "commit_hash": _}:
            return "asv"
        case {"results": [{"command": _}, *_]}:
            return "hyperfine"
        case {"benchmarks": [{"runs": _}, *_]}:
            return "pyperf"
        case {"benchmarks": [{"stats": _}, *_]} | {"benchmarks": [], "machine_info": _}:
            return "pytest-benchmark"
        case {"benchmarks": list(), "context": _} | {"benchmarks": [{"real_time": _}, *_]}:
            return "Google Benchmark"
    return None


def commit_of(document: Any) -> str | None:
    match document:
        case {"commit_hash": str(commit)} | {"commit_info": {"id": str(commit)}}:
            return commit if commit not in ("unversioned", "unknown", "") else None
        case {"metadata": {"commit_id": str(commit)}}:
            return commit
    return None
