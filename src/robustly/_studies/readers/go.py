"""The output of ``go test -bench``, plain or with ``-json``. A run of the test binary is a process.

A result is a name, a count of iterations, and pairs of a value and its unit. Go writes the name
before it runs the benchmark, so whatever that prints comes between the name and the rest.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ..._core.checks import brief
from .interface import Figure, Identity, Json, Process, Source, Unread, figure
from .units import Direction, is_time, unit_of

TOOL = "Go"
MORE = "for i in $(seq 8); do go test -run NONE -bench . >> new.txt; done"
_SIGN_OF_GO = re.compile(r'^[ \t]*(goos: |(--- FAIL: )?Benchmark(?![a-z])|FAIL\t)|"Action":', re.M)
_EVENT = re.compile(r'^[ \t]*\{.*"Action"\s*:\s*"output"', re.M)
_NAME = re.compile(r"Benchmark(?![a-z])\S*")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?|NaN|[-+]?Inf")
_PADDED_COUNT = re.compile(r"[ \d]{7}\d\t")
_LOOKS_LIKE_FIGURES = re.compile(r"\d\s+\S{1,20}/op\b")
_LOG = re.compile(r"\s+\S+\.go:\d+: ")
_OUTCOME = re.compile(r"--- (FAIL|SKIP): (Benchmark\S*)")
_END = re.compile(r"(PASS|FAIL)$|(ok|FAIL)\s+(\S+)\s+(\d[\d.]*s\b|\(cached\)|\[\w+ failed\])")
_OWN_UNITS = "ns/op", "MB/s", "B/op", "allocs/op"


def recognises(content: Json) -> bool:
    return isinstance(content, str) and bool(_SIGN_OF_GO.search(content))


def _figures(words: list[str]) -> tuple[dict[str, float], int]:
    """The values by unit that a line ends with, and where the count before them is."""
    start = len(words)
    while start > 2 and _NUMBER.fullmatch(words[start - 2]):
        if _NUMBER.fullmatch(words[start - 1]):
            break
        start -= 2
    if start == len(words) or not words[start - 1][-1].isdecimal():
        return {}, 0
    found = dict(zip(words[start + 1 :: 2], map(float, words[start::2]), strict=True))
    return found, start - 1


class _Output:
    """One stream of lines, and the process that it has come to."""

    def __init__(self, package: str) -> None:
        self.package = package
        self.directions: dict[str, Direction] = {}
        self.found: list[Process | Unread] = []
        self.results: dict[str, list[dict[str, float]]] = defaultdict(list)
        self.failures = Counter[str]()
        self.skipped: list[str] = []
        self.waiting = ""  # A name whose figures are yet to come.
        self.started = ""  # The last name that stood without figures, as with -v.
        self.in_log = self.has_header = False
        self.explained = False  # Whether a benchmark accounts for the package's FAIL.

    def take(self, number: int, line: str) -> None:
        self.in_log = bool(_LOG.match(line)) or (self.in_log and line.startswith(" " * 8))
        text = line.strip()
        if self.in_log or not text:
            return
        if outcome := _OUTCOME.search(text):
            self._settle(outcome[2], failed=outcome[1] == "FAIL")
        elif end := _END.match(text):
            if end[3] or not self.has_header:  # A benchmark may print PASS itself.
                self.end(failed=text.startswith("FAIL"), package=end[3])
        elif text.startswith(("goos:", "pkg:")):
            if self.results or self.failures or self.waiting:
                self.end(failed=False)
            self.package = text[4:].strip() if text.startswith("pkg:") else self.package
            self.explained, self.has_header = False, True
        elif text.startswith("Unit ") and "better=" in text:
            words = text.split()
            for way in ("higher", "lower"):
                if f"better={way}" in words:
                    self.directions[words[1]] = way
        else:
            self._measure(number, line)

    def _settle(self, name: str, failed: bool) -> None:
        if failed:
            self.failures[name] += 1
        else:
            self.skipped.append(name)
        self.waiting = self.started = ""

    def _give_up(self) -> None:
        if self.waiting:
            self.found.append(Unread(f"{self.waiting}, which has no figures"))

    def _measure(self, number: int, line: str) -> None:
        words, (head, tab, _) = line.split(), line.lstrip().partition("\t")
        values, count = _figures(words)
        # Output that lacks a newline runs into the name.
        lead = _NAME.match(words[0]) or (_NAME.search(head.split()[-1]) if tab else None)
        name = lead[0] if lead else ""
        if values and words[count].isdecimal() and count == bool(name):
            is_result = any("/" in unit for unit in values) or f"{words[count]}\t" in line
            is_result |= bool(name and not tab)
        else:
            is_result = bool(values and _PADDED_COUNT.search(line))
            is_result |= bool(name and "ns/op" in values)
        if is_result and (owner := name or self.waiting or self.started):
            if self.waiting != owner:
                self._give_up()
            self.results[owner].append(values)
            self.waiting = self.started = ""
        elif name and "".join(words[1:2]).isdecimal() and any(w.endswith("/op") for w in words):
            raise ValueError(f"line {number} has the time or figures {brief(' '.join(words[2:]))}")
        elif is_result or _LOOKS_LIKE_FIGURES.search(line):
            self.found.append(Unread(f"line {number}, {brief(line.strip())}"))
            self.waiting = self.waiting or name
        elif name and tab:
            self._give_up()
            self.waiting = name
        elif name:
            self.started = name

    def _identity(self, name: str) -> Identity:
        return Identity(name, f"{self.package}.{name}" if self.package else name, self.package)

    def _process(self, name: str) -> Process:
        identity, lines = self._identity(name), self.results.get(name, [])
        columns: dict[str, list[float]] = defaultdict(list)
        for values in lines:
            times = [unit for unit in values if unit.endswith("/op") and is_time(unit[:-3])]
            if times and "ns/op" not in values:
                unit = unit_of(times[0])
                columns["ns/op"].append(values.pop(times[0]) * unit.times * (1e9 / unit.over))
            for key, value in values.items():
                columns[key].append(value)
        keys = sorted(columns, key=lambda key: key != "ns/op")
        figures = {key: figure(identity, columns[key], unit_of(key)) for key in keys}
        failures = self.failures[name]
        return Process(
            identity, figures, failures, len(lines) + failures, skipped=not (lines or failures)
        )

    def end(self, failed: bool, package: str | None = None) -> None:
        if failed and (name := self.waiting or self.started):
            self.failures[name] += 1  # It panicked.
        else:
            self._give_up()
        self.explained |= bool(self.failures)
        if failed and package and not self.explained:  # Its build or one of its tests failed.
            self.found.append(Process(Identity(package, package), {}, failures=1))
        self.explained &= package is None
        names = dict.fromkeys([*self.results, *self.failures, *self.skipped])
        self.found += map(self._process, names)
        self.results, self.failures, self.skipped = defaultdict(list), Counter(), []
        self.waiting = self.started = ""
        self.has_header = False


def _lines(text: str) -> Iterator[tuple[int, str, str]]:
    """Each line's number, package and text. Events cut lines up, and mix packages."""
    begun: dict[str, str] = defaultdict(str)
    lines = re.split(r"\r\n?|\n", text)
    has_events = _EVENT.search(text)  # If not, a line of JSON is a benchmark's own log.
    for number, line in enumerate(lines, 1):
        if not (has_events and line.lstrip().startswith("{")):
            if number == len(lines) and _NAME.match(line) and not _is_whole(line):
                raise ValueError(f"it is cut off in line {number}")
            yield number, "", line
            continue
        try:
            event = json.loads(line)
        except json.JSONDecodeError:
            raise ValueError(f"its JSON is cut off or damaged in line {number}") from None
        package = event.get("Package", "")
        *whole, begun[package] = (begun[package] + event.get("Output", "")).split("\n")
        yield from ((number, package, each) for each in whole)
    if any(map(_NAME.match, begun.values())):
        raise ValueError(f"it is cut off in line {len(lines)}")


def _is_whole(line: str) -> bool:
    """A unit that was cut short would pass for another."""
    units = list(_figures(line.split())[0])
    return bool(units) and not any(u.startswith(units[-1]) and u != units[-1] for u in _OWN_UNITS)


def _settled(output: _Output) -> Iterator[Process | Unread]:
    """With what only the whole output tells: its units' directions, and its names' suffixes.

    A benchmark that fails in its first iteration is reported without the -8 that counts CPUs.
    """
    measured = {p.identity for p in output.found if isinstance(p, Process) and p.figures}
    suffixed: dict[str, list[Identity]] = defaultdict(list)
    for identity in measured:
        stem, _, cpus = identity.full.rpartition("-")
        suffixed[stem] += [identity] * cpus.isdecimal()
    for found in output.found:
        if isinstance(found, Process):
            for key in found.figures.keys() & output.directions:
                runs, unit = found.figures[key]
                found.figures[key] = Figure(runs, unit._replace(better=output.directions[key]))
            if found.identity not in measured and len(suffixed[found.identity.full]) == 1:
                found = found._replace(identity=suffixed[found.identity.full][0])
        yield found


def read(source: Source) -> Iterator[Process | Unread]:
    outputs: dict[str, _Output] = {}
    for number, package, line in _lines(source.content):
        if package not in outputs:
            outputs[package] = _Output(package)
        outputs[package].take(number, line)
    for output in outputs.values():
        output.end(failed=False)
        yield from _settled(output)
