"""Whether a candidate passes: its new failures, and its regressions that have enough evidence."""

from typing import NamedTuple

from .._display.quantities import listed
from .compare import LEAST
from .suites_result import SuiteComparison


class Decision(NamedTuple):
    passed: bool
    remarks: list[str]


def _doubt(result: SuiteComparison, tested: list[str], gated: list[str]) -> str | None:
    """Why no answer can be given."""
    if unknown := [name for name, way in result.better.items() if way is None]:
        return (
            f"it is not known which way is better for {listed(unknown, 10)}: pass "
            "--higher-is-better or --lower-is-better"
        )
    if not tested:
        return f"too little evidence to gate on: a side needs at least {LEAST} runs"
    if not gated:
        return (
            f"too little evidence to gate on: --fail-above needs {LEAST} processes a side; take "
            "more, as the note shows, or pass --trust-single-run"
        )
    return None


def decide(result: SuiteComparison, trusting: bool) -> Decision:
    """A new failure needs no more evidence. Otherwise a doubt is a ``ValueError``."""
    tested = [name for name in result.comparisons if name not in result._untested]
    gated = [n for n in tested if trusting or min(result.comparisons[n].processes) >= LEAST]
    doubt = _doubt(result, tested, gated)
    if result.new_failures:
        return Decision(False, [f"new failures in {listed(result.new_failures)}"])
    if doubt:
        raise ValueError(doubt)
    left_out = dict.fromkeys(n for n in (*result.comparisons, *result._untested) if n not in gated)
    remarks = [f"left out of the gate, as the notes explain: {listed(left_out)}"] * bool(left_out)
    return Decision(set(gated).isdisjoint(result.regressions), remarks)
