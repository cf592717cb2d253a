"""The ``robustly`` command."""

import argparse
import dataclasses
import io
import json
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from . import __version__
from ._display.text import printable
from ._engine.diagnostics import optional_import
from ._studies import files
from ._studies.compare import LEAST
from ._studies.files import Benchmarks
from ._studies.history import History, history
from ._studies.suites_result import SuiteComparison
from .benchmarks import compare_suites
from .quantiles import median

PASSED, SLOWER, REFUSED = 0, 1, 2


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(REFUSED, f"{self.prog}: {printable(message)}\n")


def _share(text: str) -> float:
    """Without a percent sign, 5 could mean 5% or 500%, so only a fraction under 1 is taken."""
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = math.nan
    if not 0 <= share < (math.inf if text.endswith("%") else 1):
        raise argparse.ArgumentTypeError(f"expected a percentage, such as 5%; got {text!r}")
    return share


def _parser() -> argparse.ArgumentParser:
    parser = _Parser("robustly", description="Verdicts on the files of benchmarking tools.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="{compare,history}")

    compare = commands.add_parser(
        "compare",
        help="compare two sets of results",
        epilog="Exit status: 1 if the gate fails; 2 for bad input or too little evidence.",
    )
    compare.set_defaults(run=_compare)
    add = compare.add_argument
    add("files", nargs="*", metavar="FILE", help="a baseline and a candidate, or a hyperfine file")
    for side in ("--baseline", "--candidate"):
        add(side, nargs="+", action="extend", metavar="FILE", help="each file adds its processes")
    add("--fail-above", type=_share, metavar="5%", help="fail on a slowdown surely over this")
    add("--trust-single-run", action="store_true", help="gate on under 3 processes a side")
    add("--confidence-level", type=_share, default=0.95, metavar="95%", help="for the suite")

    shifts = commands.add_parser("history", help="find where results shifted")
    shifts.set_defaults(run=_history)
    add = shifts.add_argument
    add("files", nargs="+", metavar="FILE", help="one for each commit, the oldest first")
    add("--false-alarm-rate", type=_share, default=0.01, metavar="1%", help="for each benchmark")
    add("--min-size", type=int, default=5, metavar="5", help="the fewest commits in a level")

    for command in (compare, shifts):
        command.add_argument("--format", choices=("text", "markdown", "json"), default="text")
        command.add_argument("--plot", metavar="FILE", help="save a picture; needs matplotlib")
    return parser


def _against_first(file: files.File) -> tuple[Benchmarks, Benchmarks]:
    first, candidate = file.processes[0].name, files.gathered([file])
    if file.tool != "hyperfine" or first not in candidate or len(candidate) < 2:
        raise ValueError(
            f"{file.path}: one file alone must be hyperfine's, with a first command and another "
            "that ran; or give a baseline and a candidate"
        )
    runs, baseline = candidate.pop(first), Benchmarks()
    baseline.update(dict.fromkeys(candidate, runs))
    baseline.units, baseline.failed = dict.fromkeys(candidate, candidate.units[first]), ()
    return baseline, candidate


def _sides(options: argparse.Namespace) -> tuple[list[str], list[str]]:
    if options.baseline and options.candidate and not options.files:
        return options.baseline, options.candidate
    if len(options.files) in (1, 2) and not (options.baseline or options.candidate):
        return options.files[:1], options.files[1:]
    raise ValueError("give --baseline FILE... and --candidate FILE..., or two files")


def _gate(result: SuiteComparison, shared: list[str], trusting: bool) -> int:
    bounded = {name: c for name, c in result.comparisons.items() if c.high < math.inf}
    if not bounded:
        raise ValueError(f"too little evidence to gate on: a side needs at least {LEAST} runs")
    gated = {name for name, c in bounded.items() if trusting or min(c.processes) >= LEAST}
    if not gated:
        raise ValueError(
            f"too little evidence to gate on: --fail-above needs {LEAST} processes a side; give "
            "more files, or pass --trust-single-run"
        )
    if left_out := [name for name in shared if name not in gated]:
        _complain(f"left out of the gate, as the notes explain: {', '.join(left_out)}")
    return SLOWER if gated.intersection(result.regressions) else PASSED


def _compare(options: argparse.Namespace) -> int:
    old, new = ([files.read_file(path) for path in paths] for paths in _sides(options))
    files.check_units(old + new)
    sides = (files.gathered(old), files.gathered(new)) if new else _against_first(old[0])
    margin, level = options.fail_above or 0.0, options.confidence_level
    result = compare_suites(*sides, min_effect=margin, confidence_level=level)
    shared = [name for name in sides[0] if name in sides[1]]
    if not new:
        note = f"The baseline is the first command, {old[0].processes[0].name}."
        result = dataclasses.replace(result, notes=(*result.notes, note))
    if not result.comparisons:
        cause = " ".join(result.notes[-3:]) if shared else "they have no benchmark in common"
        raise ValueError(f"{' and '.join(side[0].path for side in (old, new) if side)}: {cause}")
    _show(result, lambda: result.plot().figure, options)
    return PASSED if options.fail_above is None else _gate(result, shared, options.trust_single_run)


def _history(options: argparse.Namespace) -> int:
    read = [files.read_file(path) for path in options.files]
    result = history(read, median, options.false_alarm_rate, options.min_size)
    _show(result, result.figure, options)
    return PASSED


def _show(
    result: SuiteComparison | History, figure: Callable[[], Any], options: argparse.Namespace
) -> None:
    if options.plot:
        optional_import("matplotlib", "plot").use("agg")
        figure().savefig(options.plot, dpi=120)
    if options.format == "json":
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        report = result._report()
        print(report.as_text() if options.format == "text" else report.as_markdown())


def _complain(message: str) -> None:
    print(f"robustly: {printable(message)}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options = _parser().parse_args(arguments)
    try:
        return int(options.run(options))
    except OSError as error:
        _complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, ImportError, RuntimeError) as error:  # The last is from plotting.
        _complain(str(error))
    return REFUSED


if __name__ == "__main__":
    sys.exit(main())
