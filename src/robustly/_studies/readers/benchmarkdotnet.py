"""BenchmarkDotNet's JSON. A launch is a process."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from .interface import Figure, Identity, Json, Process, Source, figure, is_number, named, numbered
from .units import SIZE, time_unit, unit_of

TOOL = "BenchmarkDotNet"
MORE = "dotnet run -c Release -- --filter '*' --launchCount 8 --exporters fulljson"
_RANDOM_ID = re.compile(r"Job-[A-Z]{6}")  # Of a job that has no name.
_ALLOCATED = "BytesAllocatedPerOperation"


def recognises(content: Json) -> bool:
    match content:
        case {"Benchmarks": list()}:
            return True
    return False


def _identity(benchmark: Json) -> Identity:
    if "FullName" in benchmark:
        name = named(benchmark["FullName"]).name
    else:
        parts = benchmark.get("Namespace"), benchmark["Type"], benchmark["Method"]
        parameters = f"({benchmark['Parameters']})" if benchmark.get("Parameters") else ""
        name = ".".join(filter(None, parts)) + parameters
    # It reads "Type.Title: job [parameters]".
    title = f"{benchmark.get('MethodTitle')}: "
    shown = benchmark.get("DisplayInfo", "")
    job = shown.partition(title if title in shown else ": ")[2].partition(" [")[0]
    return Identity(name, f"{name} ({_RANDOM_ID.sub('Job', job)})" if job else name)


def _launches(benchmark: Json) -> list[Json]:
    """The nanoseconds of an operation, less the overhead, as the tool's own table has them."""
    launches = defaultdict(list)
    for row in benchmark.get("Measurements") or []:
        stage = row["IterationMode"], row.get("IterationStage")
        if stage in (("Workload", "Result"), ("Result", None)):
            launches[row["LaunchIndex"]].append(row["Nanoseconds"] / row["Operations"])
    summary = benchmark.get("Statistics")
    if launches or not summary or summary.get("N") == 0:
        return list(launches.values())
    return [summary.get("OriginalValues") or [summary["Median"]]]


def _diagnosed(identity: Identity, benchmark: Json) -> dict[str, Figure]:
    figures, allocated = {}, (benchmark.get("Memory") or {}).get(_ALLOCATED)
    if allocated is not None:
        figures[_ALLOCATED] = figure(identity, [allocated], SIZE)
    for metric in benchmark.get("Metrics") or []:
        about = metric["Descriptor"]
        unit = unit_of(about.get("Unit") or "")
        if "TheGreaterTheBetter" in about:
            unit = unit._replace(better="higher" if about["TheGreaterTheBetter"] else "lower")
        if is_number(metric["Value"]):
            key = str(about.get("DisplayName") or about["Id"])
            figures[key] = figure(identity, [metric["Value"]], unit)
    return figures


def read(source: Source) -> Iterator[Process]:
    seen = Counter[str]()
    for benchmark in source.content["Benchmarks"]:
        identity, launches = numbered(_identity(benchmark), seen), _launches(benchmark)
        if not launches:
            yield Process(identity, {}, failures=1)
        for number, runs in enumerate(launches):
            # The diagnosers report once, however many launches there were.
            others = {} if number else _diagnosed(identity, benchmark)
            yield Process(identity, {"time": figure(identity, runs, time_unit("ns"))} | others)
