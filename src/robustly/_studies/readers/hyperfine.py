"""hyperfine's JSON, in its formats 1 and 2. A run is a process."""

from collections import Counter
from collections.abc import Iterator

from ..._core.checks import brief
from .interface import Figure, Identity, Json, Process, Source, figure, named, numbered, settings
from .units import SIZE, TIME, unit_of

TOOL = "hyperfine"
MORE = "hyperfine --runs 20 --export-json new.json COMMAND"
_SIGNALLED = 128


def recognises(content: Json) -> bool:
    match content:
        case {"results": [{"command": _}, *_]}:
            return True
    return False


def _identity(result: Json) -> Identity:
    identity = named(result.get("name") or result["command"])
    parameters = {
        key: given["value"] if isinstance(given, dict) else given
        for key, given in (result.get("parameters") or {}).items()
    }
    full = f"{identity.name} ({settings(parameters)})"
    return identity._replace(full=full) if parameters else identity


def _run(identity: Identity, figures: dict[str, Figure], code: Json) -> Process:
    """A run that a signal ended has no exit code."""
    if code is not None and not isinstance(code, int):
        raise ValueError(f"an exit code must be a whole number; got {brief(code)}")
    status = _SIGNALLED if code is None else code
    return Process(identity, figures, failures=int(status != 0), status=status)


def _first_format(identity: Identity, result: Json) -> Iterator[Process]:
    times, codes = result.get("times"), result.get("exit_codes")
    if not times:  # A summary is spoilt by any run that ended otherwise than the rest.
        times, codes = [result["median"]], codes and [codes[0] if len(set(codes)) == 1 else None]
    codes, sizes = codes or [0] * len(times), result.get("memory_usage_byte") or []
    if len(codes) != len(times):
        raise ValueError(f"{brief(identity.name)} does not have an exit code for each time")
    for number, (time, code) in enumerate(zip(times, codes, strict=True)):
        figures = {"time": figure(identity, [time], TIME)}
        if len(sizes) == len(times):
            figures["memory_usage_byte"] = figure(identity, [sizes[number]], SIZE)
        if number == 0 and len(set(codes)) == 1:  # These are means over all the runs.
            means = [key for key in ("user", "system") if key in result]
            figures |= {key: figure(identity, [result[key]], TIME) for key in means}
        yield _run(identity, figures, code)


def _second_format(identity: Identity, result: Json, primary: str) -> Iterator[Process]:
    if not result["measurements"]:
        yield Process(identity, {}, failures=1)
    for run in result["measurements"]:
        keys = [primary, *(key for key in run if isinstance(run[key], dict))]
        figures = {
            key: figure(identity, [run[key]["value"]], unit_of(run[key].get("unit") or ""))
            for key in keys
        }
        yield _run(identity, figures, run.get("exit_code", 0))


def read(source: Source) -> Iterator[Process]:
    document, seen = source.content, Counter[str]()
    if document.get("schema_version", 1) not in (1, 2):
        raise ValueError(f"hyperfine's format {brief(document['schema_version'])} is not known")
    primary = document.get("primary_metric", "time_wall_clock")
    for result in document["results"]:
        identity = numbered(_identity(result), seen)
        if "measurements" in result:
            yield from _second_format(identity, result, primary)
        else:
            yield from _first_format(identity, result)
