"""Many comparisons at once, with the chance of error shared among them."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._adapters.unwrap import unwrap
from .._engine import checks
from .._engine.types import Container, Number
from . import evidence
from .bootstrapping import Plan
from .compare import LEAST, Study, few_processes, study
from .compare_result import SIDES
from .files import Benchmarks
from .suites_result import SuiteComparison


def _by_name(suite: Container, side: str) -> Mapping[Any, Any]:
    if isinstance(suite, Mapping):
        return suite
    box = unwrap(suite, side)
    names = box.member_names
    if names is None:
        raise TypeError(
            f"{side} must map names to runs, or be a data frame with a column a benchmark; "
            f"got {type(suite).__name__}"
        )
    if len(set(names)) < len(names):
        raise ValueError(f"{side} must not have two columns of one name")
    return {name: box.member(name).source for name in names}


def _holm(pvalues: Mapping[Any, float], chance: float) -> set[Any]:
    """Holm (1979), "A simple sequentially rejective multiple test procedure"."""
    passed = set()
    for rank, name in enumerate(sorted(pvalues, key=pvalues.__getitem__)):
        if not pvalues[name] * (len(pvalues) - rank) < chance:
            break
        passed.add(name)
    return passed


def _mean_log_ends(alike: Sequence[Study], chance: float) -> np.ndarray:
    """A slow process slows all its benchmarks, so their mean is taken within each process."""
    levels = [found.levels for found in alike if found.levels is not None]
    logs = [
        np.log([side[side == side] for side in sides]).mean(0)
        for sides in zip(*levels, strict=True)
    ]
    return np.log(evidence.between_processes(logs, (0.0, 0.0), chance)[1].interval(chance))


def _geometric_mean(studies: Sequence[Study], chance: float) -> tuple[float, float, float]:
    """Where nothing tells how errors go together, they are taken to add up."""
    if not studies:
        return math.nan, math.nan, math.nan
    alike, total = defaultdict(list), np.zeros(2)
    with np.errstate(all="ignore"):
        for found in studies:
            if found.levels is not None and found.evidence.blur == (1, 1):
                alike[found.comparison.processes].append(found)
            else:
                total += np.log([found.comparison.low, found.comparison.high])
        for group in alike.values():
            total += len(group) * _mean_log_ends(group, chance)
        mean = float(np.exp(np.log([found.comparison.ratio for found in studies]).mean()))
        low, high = np.exp(total / len(studies)).tolist()
    return mean, min(low, mean), max(high, mean)


def _shared_units(baseline: Container, candidate: Container) -> Mapping[Any, str]:
    old, new = (s.units if isinstance(s, Benchmarks) else {} for s in (baseline, candidate))
    for name in old:
        if new.get(name, old[name]) != old[name]:
            raise ValueError(
                f"the unit of {checks.brief(name)} is {old[name]} in the baseline, but "
                f"{new[name]} in the candidate"
            )
    return new | old


def compare_suites(
    baseline: Container,
    candidate: Container,
    statistic: Callable[..., object],
    min_effect: Number,
    plan: Plan,
) -> SuiteComparison:
    margin, chance = checks.non_negative("min_effect", min_effect), 2 * plan.tail
    old, new = _by_name(baseline, "baseline"), _by_name(candidate, "candidate")
    units, studies, notes = _shared_units(baseline, candidate), {}, []
    for side, suite in zip(SIDES, (baseline, candidate), strict=True):
        if isinstance(suite, Benchmarks):
            notes += [f"{name} has no successful run in the {side}." for name in suite.failed]
    for name in filter(new.__contains__, old):
        try:
            pair, unit = (old[name], new[name]), units.get(name)
            studies[name] = study(pair, statistic, margin, plan, "omit", False, str(name), unit)
        except (ValueError, TypeError) as error:
            notes.append(f"{name} was not compared: {error}.")
    comparisons = {name: found.comparison for name, found in studies.items()}
    few = [c.processes for c in comparisons.values() if min(c.processes) < LEAST]
    if few:
        some = f" That holds for {len(few)} of the benchmarks." * (len(few) < len(comparisons))
        notes.insert(0, few_processes(min(few)) + some)
    if not comparisons:
        notes.append("No benchmark could be compared.")
    tested = {name: s.evidence.pvalue(margin) for name, s in studies.items() if s.evidence.errors}
    changed = _holm(tested, chance)
    worst_first = sorted(comparisons, key=lambda name: -comparisons[name].ratio)
    mean, low, high = _geometric_mean(list(studies.values()), chance)
    return SuiteComparison(
        comparisons=comparisons,
        regressions=[n for n in worst_first if n in changed and comparisons[n].ratio > 1],
        improvements=[n for n in worst_first[::-1] if n in changed and comparisons[n].ratio < 1],
        only_baseline=[name for name in old if name not in new],
        only_candidate=[name for name in new if name not in old],
        geometric_mean=mean,
        low=low,
        high=high,
        notes=tuple(notes),
        confidence_level=plan.confidence_level,
        min_effect=margin,
    )
