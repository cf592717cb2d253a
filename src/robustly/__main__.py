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
from ._core.diagnostics import optional_import
from ._display.text import printable, text_table
from ._jit.facts import facts
from ._studies import ci_gate
from ._studies.history import History, history
from ._studies.matching import Preferences
from ._studies.readers import hyperfine
from ._studies.readers.files import File, read_file
from ._studies.readers.gathering import check_metric, check_units, gathered, labels
from ._studies.readers.interface import named
from ._studies.suites_result import SuiteComparison
from .benchmarks import compare_suites
from .runtime import warmup

PASSED, FAILED, REFUSED = 0, 1, 2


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


def _add_shared_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--metric", metavar="NAME", help="the tool's name for a figure, such as B/op")
    for way in ("higher", "lower"):
        add(
            f"--{way}-is-better",
            action="append",
            default=[],
            metavar="GLOB",
            help="for these names; may be repeated",
        )
    add("--format", choices=("text", "markdown", "json"), default="text")
    add("--plot", metavar="FILE", help="save a picture; needs matplotlib")


def _add_compare_options(command: argparse.ArgumentParser) -> None:
    command.epilog = "Exit status: 1 if the gate fails; 2 for bad input or too little evidence."
    add = command.add_argument
    add("files", nargs="*", metavar="FILE", help="a baseline and a candidate, or a hyperfine file")
    for side in ("--baseline", "--candidate"):
        add(side, nargs="+", action="extend", metavar="FILE", help="each file adds its processes")
    add("--fail-above", type=_share, metavar="5%", help="fail on a regression surely over this")
    add("--trust-single-run", action="store_true", help="gate on under 3 processes a side")
    add("--confidence-level", type=_share, default=0.95, metavar="95%", help="for the suite")
    _add_shared_options(command)


def _add_history_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("files", nargs="+", metavar="FILE", help="one for each commit, the oldest first")
    add("--false-alarm-rate", type=_share, default=0.01, metavar="1%", help="for each benchmark")
    add("--min-size", type=int, default=5, metavar="5", help="the fewest commits in a level")
    _add_shared_options(command)


def _sides(options: argparse.Namespace) -> tuple[list[str], list[str]]:
    if options.baseline and options.candidate and not options.files:
        return options.baseline, options.candidate
    if len(options.files) in (1, 2) and not (options.baseline or options.candidate):
        return options.files[:1], options.files[1:]
    raise ValueError("give --baseline FILE... and --candidate FILE..., or two files")


def _against_first(file: File) -> tuple[list[File], list[File], str]:
    """The first command, under the name of each other one; those others; and its own name."""
    names = labels([[process.identity for process in file.processes]])
    first, *others = dict.fromkeys(names[process.identity] for process in file.processes)
    suite = gathered([file], None)
    ran = first in suite or suite._records[first].withheld
    if file.reader is not hyperfine or not (ran and others):
        raise ValueError(
            f"{file.path}: one file alone must be hyperfine's, with a first command and another "
            "that ran; or give a baseline and a candidate"
        )

    def side(own_names: Sequence[str], label: bytes) -> list[File]:
        processes = [
            process._replace(identity=named(name))
            for name, own in zip(others, own_names, strict=True)
            for process in file.processes
            if names[process.identity] == own
        ]
        return [file._replace(digest=label, processes=processes)]

    return side([first] * len(others), b"first"), side(others, b"others"), first


def _compare(options: argparse.Namespace) -> int:
    old, new = (list(map(read_file, paths)) for paths in _sides(options))
    paths, notes = " and ".join(side[0].path for side in (old, new) if side), []
    if not new:
        old, new, first = _against_first(old[0])
        notes.append(f"The baseline is the first command, {first}.")
    for side in (old, new):
        check_metric(side, options.metric)
    check_units([old, new], options.metric)
    result = compare_suites(
        gathered(old, options.metric),
        gathered(new, options.metric),
        min_effect=options.fail_above or 0.0,
        confidence_level=options.confidence_level,
        higher_is_better=options.higher_is_better,
        lower_is_better=options.lower_is_better,
    )
    is_gate = options.fail_above is not None
    if not result.comparisons and not (is_gate and result.new_failures):
        raise ValueError(f"{paths}: {_why_none(result)}")
    result = dataclasses.replace(result, notes=(*result.notes, *notes))
    _show(result, lambda: result.plot().figure, options)
    if not is_gate:
        return PASSED
    passed, remarks = ci_gate.decide(result, options.trust_single_run)
    for remark in remarks:
        _complain(remark)
    return PASSED if passed else FAILED


def _why_none(result: SuiteComparison) -> str:
    notes = " ".join(result.notes[-4:-1])
    if result._untested:
        return notes
    firsts = [*result.only_baseline[:1], *result.only_candidate[:1]]
    examples = f" ({firsts[0]} and {firsts[1]}, for instance)" if len(firsts) == 2 else ""
    return f"they have no benchmark in common{examples}. {notes}".rstrip()


def _history(options: argparse.Namespace) -> int:
    files = list(map(read_file, options.files))
    preferences = Preferences.of(options.higher_is_better, options.lower_is_better)
    result = history(files, options.metric, preferences, options.false_alarm_rate, options.min_size)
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


def _warmup(_: argparse.Namespace) -> int:
    warmup()
    return PASSED


def _info(_: argparse.Namespace) -> int:
    print(text_table([("robustly", __version__), *facts().items()], "<<"))
    return PASSED


def _complain(message: str) -> None:
    print(f"robustly: {printable(message)}", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser("robustly", description="Verdicts on benchmark files, and our kernels.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True)
    for name, summary, run in (
        ("compare", "compare two sets of results", _compare),
        ("history", "find where results shifted", _history),
        ("warmup", "compile every kernel now, on all cores", _warmup),
        ("info", "show versions, threads and where kernels are", _info),
    ):
        commands.add_parser(name, help=summary).set_defaults(run=run)
    commands.metavar = f"{{{','.join(commands.choices)}}}"
    _add_compare_options(commands.choices["compare"])
    _add_history_options(commands.choices["history"])
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options = _parser().parse_args(arguments)
    try:
        return int(options.run(options))
    except OSError as error:
        _complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, ImportError, RuntimeError) as error:
        _complain(str(error))
    return REFUSED


if __name__ == "__main__":
    sys.exit(main())
