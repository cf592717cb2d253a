"""JMH's JSON. A fork is a process, and its iterations are the runs."""

import math
from collections.abc import Iterator

from .interface import Figure, Identity, Json, Process, Source, figure, named, numbers, settings
from .units import unit_of

TOOL = "JMH"
MORE = "java -jar benchmarks.jar -f 8 -foe true -rf json -rff new.json"
_NO_NUMBERS = "NaN", "+INF", "-INF"


def recognises(content: Json) -> bool:
    match content:
        case [] | [{"benchmark": _}, *_]:
            return True
    return False


def _identity(result: Json, several_modes: bool) -> Identity:
    name, mode = named(result["benchmark"]).name, str(result.get("mode", ""))
    if result.get("params"):
        name += f"({settings(result['params'])})"
    threads = f", {result['threads']} threads" if result.get("threads", 1) != 1 else ""
    return Identity(name, f"{name} ({mode}{threads})", mode, needs_full=several_modes)


def _mean(identity: Identity, histogram: Json) -> float:
    """An iteration's score, from pairs of a time and how often it was sampled."""
    times, counts = (numbers(identity, [pair[k] for pair in histogram]) for k in (0, 1))
    return float((times * counts).sum() / counts.sum()) if counts.sum() > 0 else math.nan


def _forks(identity: Identity, key: str, metric: Json) -> list[Figure]:
    unit = unit_of(metric["scoreUnit"])
    if unit.better == "higher" and key.startswith(("gc.alloc.", "gc.churn.")):
        unit = unit._replace(better=None)  # It rises with waste, and with speed too.
    histograms = metric.get("rawDataHistogram") or []
    forks = metric.get("rawData") or [[_mean(identity, h) for h in fork] for fork in histograms]
    return [
        figure(identity, [None if run in _NO_NUMBERS else run for run in fork], unit)
        for fork in (forks if any(forks) else [[metric["score"]]])
    ]


def read(source: Source) -> Iterator[Process]:
    several_modes = len({result.get("mode") for result in source.content}) > 1
    for result in source.content:
        identity, primary = _identity(result, several_modes), result["primaryMetric"]
        # Older versions put a dot before the names of a profiler's figures.
        others = {k.lstrip("·"): m for k, m in (result.get("secondaryMetrics") or {}).items()}
        metrics = {"score": primary} | {k: m for k, m in others.items() if k != "score"}
        forks = {key: _forks(identity, key, metric) for key, metric in metrics.items()}
        for number in range(len(forks["score"])):
            yield Process(identity, {k: f[number] for k, f in forks.items() if number < len(f)})
        lost = result.get("forks", 0) - len(forks["score"])
        if lost > 0 and (primary.get("rawData") or primary.get("rawDataHistogram")):
            yield Process(identity, {}, failures=int(lost), attempts=int(lost))
