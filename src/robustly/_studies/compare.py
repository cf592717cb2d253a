"""The ratio of two sets of timings, its interval, and what casts doubt on it."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from .._core import checks
from .._core.types import Container, Number
from .._display import plots, quantities
from .._slices.scope import sliced
from .._statistics.order import MEDIAN
from .._statistics.scoring.scores import Outliers, Rule, outliers
from . import evidence
from .bootstrapping import Plan
from .compare_result import SIDES, Comparison, Verdict, tolerated
from .dependence import Dependence, dependence_of
from .evidence import Evidence, NearZero
from .readers.units import Direction
from .resolution import resolution
from .samples import estimate_of, replicator_of
from .timings import Timings, check_estimate, timings_of

LEAST = 3  # Runs or processes, for an interval.
_FEW_RUNS, _FEW_BLOCKS = 20, 10
FEW_PROCESSES = f"With under {LEAST} processes a side"
_TIMED = None, quantities.SECONDS, "s", "ms", "us", "ns"

Statistic = Callable[..., object]


class Finding(NamedTuple):
    estimates: Sequence[float]
    evidence: Evidence | NearZero
    blocks: Sequence[int]
    notes: list[str]


def _order_notes(subject: str, counts: str, found: Dependence, remedy: str) -> list[str]:
    notes = []
    if found.dependent:
        notes.append(
            f"The {subject}'s {counts} are dependent "
            f"(lag-1 autocorrelation {found.lag_one:.2f}); {remedy}."
        )
    if found.drifting:
        advice = "the change itself is not steady"
        if subject in SIDES:
            advice = "warm up, and interleave the two sides"
        notes.append(
            f"The {subject} is drifting {'up' if found.trend > 0 else 'down'} (rank correlation "
            f"with run order {found.trend:.2f}), which no interval allows for: {advice}."
        )
    return notes


def _run_notes(subject: str, values: np.ndarray, block: int) -> list[str]:
    found, n, notes = dependence_of(values), len(values), []
    if n < _FEW_RUNS:
        effect = "there is no interval" if n < LEAST else "the interval is wide"
        notes.append(
            f"The {subject} has too few runs ({n}), so {effect}: take {_FEW_RUNS} or more."
        )
    remedy = f"it was resampled in blocks of {block}"
    if block == 1:
        remedy = "the interval ignores this dependence" + ": pass block='auto'" * (found.block > 1)
    elif n < _FEW_BLOCKS * block:
        remedy += ", of which it has too few to trust the interval"
    return notes + _order_notes(subject, "runs", found, remedy)


class _Resampled(NamedTuple):
    estimate: float
    replicates: np.ndarray
    error: evidence.Error | None  # None with too few values.
    block: int
    notes: list[str]


def _resampled(subject: str, values: np.ndarray, statistic: Statistic, plan: Plan) -> _Resampled:
    block, error = plan.block_length(values), None
    estimate, replicator = replicator_of(values, statistic, False)
    check_estimate(estimate, subject)
    replicates = replicator.bootstrap(plan.resamples, block, plan.rng)
    if len(values) >= LEAST:
        is_median = replicator.compiled is MEDIAN or statistic is np.median
        error = evidence.of_replicates(replicates, len(values), block, is_median)
    return _Resampled(estimate, replicates, error, block, _run_notes(subject, values, block))


def _of_runs(sides: Sequence[Timings], statistic: Statistic, plan: Plan) -> Finding:
    old, new = (_resampled(side.side, side.present, statistic, plan) for side in sides)
    found = Evidence(new.estimate / old.estimate)
    if old.error and new.error:
        with np.errstate(all="ignore"):
            ratios = np.where(
                new.replicates == old.replicates, 1.0, new.replicates / old.replicates
            )
        errors = evidence.of_difference(old.error, new.error)
        found = found._replace(errors=errors, replicates=np.sort(ratios[ratios == ratios]))
    estimates, blocks = (old.estimate, new.estimate), (old.block, new.block)
    return Finding(estimates, found, blocks, old.notes + new.notes)


def _of_pairs(old: np.ndarray, new: np.ndarray, statistic: Statistic, plan: Plan) -> Finding:
    if len(old) != len(new):
        raise ValueError(
            f"paired=True needs sides of one length; got {len(old)} in the baseline and "
            f"{len(new)} in the candidate"
        )
    whole = (old == old) & (new == new)
    if not whole.any():
        raise ValueError("paired=True needs a pair with both of its runs; got none")
    old, new = old[whole], new[whole]
    with np.errstate(all="ignore"):
        each = np.where(new == old, 1.0, new / old)
        ratios = _resampled("ratio", each, statistic, plan)
        inverse = estimate_of(1 / each, statistic)
    # A mean of noisy ratios is above 1 whichever side is on top, so the interval holds both ways.
    lean = 1 / (inverse * ratios.estimate) if 0 < inverse < math.inf else 1.0
    found = Evidence(ratios.estimate).blurred(min(lean, 1), max(lean, 1))
    if ratios.error:
        found = found._replace(errors=[ratios.error], replicates=np.sort(ratios.replicates))
    estimates = [estimate_of(side, statistic) for side in (old, new)]
    return Finding(estimates, found, (ratios.block, ratios.block), ratios.notes)


def _of_processes(levels: Sequence[np.ndarray], plan: Plan) -> Finding:
    logs, memories, notes = [np.log(side[side == side]) for side in levels], [], []
    for side, values in zip(SIDES, logs, strict=True):
        found = dependence_of(values) if len(values) >= _FEW_RUNS else Dependence()
        found = found._replace(dependent=found.dependent and found.lag_one > 0)
        memories.append(found.lag_one if found.dependent else 0.0)
        notes += _order_notes(side, "processes", found, "the interval allows for that")
    estimates, between = evidence.between_processes(logs, memories, 2 * plan.tail)
    return Finding(estimates, between, (1, 1), notes)


def _near_zero(values: Sequence[np.ndarray]) -> Finding:
    found = evidence.near_zero([side[side == side] for side in values], LEAST)
    notes = ["Some values are 0, so the ratio is that of trimmed means."]
    if not found.errors:
        notes = [f"A side has under {LEAST} runs, so there is no interval."]
    elif not any(error.stderr for error in found.errors):
        notes = []
    return Finding(found.centres, found, (1, 1), notes)


def _blurred(finding: Finding, sides: Sequence[Timings], chance: float) -> Finding:
    if isinstance(finding.evidence, NearZero):
        return finding
    tick, down, up = resolution([side.runs for side in sides], finding.estimates)
    if not tick:
        return finding
    notes = list(finding.notes)
    if math.log(up) > finding.evidence.reach(chance) / 4:
        step, timed = quantities.amount(tick, sides[0].unit), sides[0].unit in _TIMED
        notes.append(
            f"The timer's resolution ({step}) is coarse beside these values, and the interval "
            "allows for it: time more iterations in each run."
            if timed
            else f"The figures' resolution ({step}) is coarse, and the interval allows for it."
        )
    return finding._replace(evidence=finding.evidence.blurred(down, up), notes=notes)


def _verdict(low: float, high: float, lower: float, upper: float) -> Verdict:
    return "higher" if low > upper else "lower" if high < lower else "inconclusive"


def _flagged(
    given: Container, side: Timings, levels: np.ndarray | None, log: bool
) -> Outliers[Any, Any]:
    """Runs that came as one series keep its labels, and are judged before it can change."""

    def find(values: Container) -> Outliers[Any, Any]:
        return outliers(sliced(values, None, "omit"), Rule(log=log))

    if side.bounds is None and side.unit is None:
        return find(given)
    return cast("Outliers[Any, Any]", partial(find, side.runs if levels is None else levels))


class Subject(NamedTuple):
    """What a suite knows of one of its benchmarks."""

    name: str = ""
    unit: str | None = None
    better: Direction = "lower"
    zeros: bool = False  # Whether 0 is a measurement, as it is in a tool's file.


class Study(NamedTuple):
    comparison: Comparison
    evidence: Evidence | NearZero
    levels: Sequence[np.ndarray] | None  # Each process's statistic, if those are the evidence.


def study(
    given: Sequence[Container],
    statistic: Statistic,
    margin: float,
    plan: Plan,
    nan_policy: str,
    paired: bool,
    subject: Subject,
) -> Study:
    first = timings_of(given[0], "baseline", nan_policy, None, subject.zeros)
    second = timings_of(given[1], "candidate", nan_policy, first.unit, subject.zeros)
    sides = first._replace(unit=first.unit or subject.unit), second
    levels = [side.by_process(statistic) for side in sides if side.bounds is not None]
    counted = iter(int(np.count_nonzero(side == side)) for side in levels)
    processes = tuple(1 if side.bounds is None else next(counted) for side in sides)
    by_process, chance = min(processes) >= LEAST, 2 * plan.tail
    old, new = levels if by_process else [side.runs for side in sides]
    has_logs = not (first.has_zeros or second.has_zeros) or bool(old.all() and new.all())
    if not has_logs:
        finding = _near_zero((old, new))
    elif paired:
        finding = _of_pairs(old, new, statistic, plan)
    else:
        finding = _of_processes(levels, plan) if by_process else _of_runs(sides, statistic, plan)
    finding = _blurred(finding, sides, chance)
    if levels and not by_process:
        finding.notes.insert(0, few_processes(processes))
    low, high = finding.evidence.interval(chance)
    label = getattr(getattr(statistic, "func", statistic), "__name__", "statistic")
    comparison = Comparison(
        ratio=finding.evidence.ratio,
        low=low,
        high=high,
        verdict=_verdict(low, high, *tolerated(margin, subject.better)),
        baseline_outliers=_flagged(given[0], sides[0], old if by_process else None, has_logs),
        candidate_outliers=_flagged(given[1], sides[1], new if by_process else None, has_logs),
        notes=tuple(finding.notes),
        estimates=tuple(finding.estimates),
        blocks=tuple(finding.blocks),
        confidence_level=plan.confidence_level,
        min_effect=margin,
        pvalue=finding.evidence.pvalue(),
        processes=processes,
        _statistic=label if label.isidentifier() else "statistic",
        _counts="process" if by_process else "run",
        _name=subject.name or ("" if levels else plots.name_of(given[0], "")),
        _unit=sides[0].unit,
        _better=subject.better,
    )
    return Study(comparison, finding.evidence, levels if by_process else None)


def few_processes(processes: Sequence[int]) -> str:
    return (
        f"{FEW_PROCESSES} ({processes[0]} and {processes[1]}), the variation "
        "between processes is unknown, and the interval may be far too narrow."
    )


def compare(
    baseline: Container,
    candidate: Container,
    statistic: Statistic,
    min_effect: Number,
    plan: Plan,
    nan_policy: str,
    paired: bool,
) -> Comparison:
    margin, paired = checks.non_negative("min_effect", min_effect), checks.flag("paired", paired)
    checks.choice("nan_policy", nan_policy, ("raise", "omit"))
    sides = baseline, candidate
    return study(sides, statistic, margin, plan, nan_policy, paired, Subject()).comparison
