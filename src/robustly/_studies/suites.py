"""Many comparisons at once, with the chance of error shared among them."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._containers.unwrap import unwrap
from .._core import checks
from .._core.types import Container, Number
from .._display.quantities import counted, listed
from . import evidence
from .bootstrapping import Plan
from .compare import LEAST, Study, Subject, few_processes, study
from .compare_result import SIDES, cost, tolerated
from .matching import Preferences, matched
from .readers.gathering import Benchmarks, Record
from .suites_result import Failures, SuiteComparison


def _as_benchmarks(suite: Container, side: str) -> Benchmarks:
    if isinstance(suite, Mapping):
        return suite if isinstance(suite, Benchmarks) else Benchmarks(suite.items())
    box = unwrap(suite, side)
    names: list[Any] | None = box.member_names
    if names is None:
        raise TypeError(
            f"{side} must map names to runs, or be a data frame with a column a benchmark; "
            f"got {type(suite).__name__}"
        )
    if len(set(names)) < len(names):
        raise ValueError(f"{side} must not have two columns of one name")
    return Benchmarks((name, box.member(name).source) for name in names)


def _holm(pvalues: Mapping[str, float], chance: float) -> set[str]:
    """Holm (1979), "A simple sequentially rejective multiple test procedure"."""
    passed = set()
    for rank, name in enumerate(sorted(pvalues, key=pvalues.__getitem__)):
        if not pvalues[name] * (len(pvalues) - rank) < chance:
            break
        passed.add(name)
    return passed


def _sign(found: Study) -> int:
    """Of the logarithm of a cost."""
    return -1 if found.comparison._better == "higher" else 1


def _mean_log_ends(alike: Sequence[Study], chance: float) -> np.ndarray:
    """A slow process slows all its benchmarks, so their mean is taken within each process."""
    levels = [found.levels for found in alike if found.levels is not None]
    signs = np.array(list(map(_sign, alike)))[:, None]
    logs = [
        (signs * np.log([side[side == side] for side in sides])).mean(0)
        for sides in zip(*levels, strict=True)
    ]
    return np.log(evidence.between_processes(logs, (0.0, 0.0), chance)[1].interval(chance))


def _geometric_mean(studies: Sequence[Study], chance: float) -> tuple[float, float, float]:
    """Of the costs. Where nothing tells how errors go together, they are taken to add up."""
    if not studies:
        return math.nan, math.nan, math.nan
    alike, total = defaultdict(list), np.zeros(2)
    with np.errstate(all="ignore"):
        for found in studies:
            sharp = isinstance(found.evidence, evidence.Evidence) and found.evidence.blur == (1, 1)
            if found.levels is not None and sharp:
                alike[found.comparison.processes].append(found)
            else:
                ends = np.log([found.comparison.low, found.comparison.high])
                total += np.sort(_sign(found) * ends)
        for group in alike.values():
            total += len(group) * _mean_log_ends(group, chance)
        logs = np.log([found.comparison.ratio for found in studies]) * list(map(_sign, studies))
        mean = float(np.exp(logs.mean()))
        low, high = np.exp(total / len(studies)).tolist()
    return mean, min(low, mean), max(high, mean)


def _shared_units(baseline: Benchmarks, candidate: Benchmarks) -> Mapping[str, str]:
    old, new = baseline.units, candidate.units
    for name in old:
        if new.get(name, old[name]) != old[name]:
            raise ValueError(
                f"the unit of {checks.brief(name)} is {old[name]} in the baseline, but "
                f"{new[name]} in the candidate"
            )
    return new | old


def _check_versions(old: Record, new: Record) -> None:
    if len({old.identity.version, new.identity.version} - {""}) > 1:
        raise ValueError("its version differs, so the benchmark's own code has changed")


def _failures(suites: Sequence[Benchmarks]) -> Failures:
    def counts(suite: Benchmarks, name: str) -> tuple[int, int]:
        record = suite._records.get(name)
        return (record.failures, record.attempts) if record else (0, 0)

    names = dict.fromkeys(name for suite in suites for name in suite.failures)
    return tuple((name, counts(suites[0], name), counts(suites[1], name)) for name in names)


def _fails_more(old: tuple[int, int], new: tuple[int, int], chance: float) -> bool:
    """Where both fail now and then, by Fisher's exact test. A side is failures, and attempts."""
    if not old[0] or not new[0] or new[0] == new[1]:
        return bool(new[0]) and not 0 < old[0] == old[1]

    def log_ways(n: int, k: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    failed, whole = old[0] + new[0], log_ways(old[1] + new[1], old[0] + new[0])
    tail = range(new[0], min(failed, new[1]) + 1)
    logs = (log_ways(new[1], k) + log_ways(old[1], failed - k) - whole for k in tail)
    return sum(map(math.exp, logs)) < chance


def _new_failures(old: Benchmarks, new: Benchmarks, failures: Failures, chance: float) -> list[str]:
    def lost_its_answer(name: str) -> bool:
        """It exited with 1, as grep may, and now exits otherwise."""
        if name not in old.failed or name not in new.failed:
            return False
        return old._records[name].status not in (0, new._records[name].status)

    return [
        name
        for name, was, now in failures
        if _fails_more(was, now, chance / len(failures)) or lost_its_answer(name)
    ]


def _reading_notes(suites: Sequence[Benchmarks]) -> list[str]:
    notes = []
    for side, suite in zip(SIDES, suites, strict=True):
        for name, record in suite._records.items():
            share = f"{record.failures} of {counted(record.attempts, 'run')}"
            if name in suite.failed:
                notes.append(f"{name} has no successful run in the {side}: {share} failed.")
            elif record.failures:
                notes.append(f"{name} failed in {share} in the {side}; those are left out.")
        notes += [f"Skipped in the {side}: {listed(suite.skipped)}."] * bool(suite.skipped)
        notes += [f"{side.capitalize()}: {note}" for note in suite.notes]
    old, new = (suite._records for suite in suites)
    answered = [name for name in suites[0] if name in suites[1] and old[name].status]
    notes += [f"{name} exits with {old[name].status} on both sides." for name in answered]
    if twice := [n for n in suites[0] if n in suites[1] and old[n].stamps & new[n].stamps]:
        notes.append(f"Both sides hold the very same measurements of {listed(twice)}.")
    return notes


def compare_suites(
    baseline: Container,
    candidate: Container,
    statistic: Callable[..., object],
    min_effect: Number,
    plan: Plan,
    preferences: Preferences,
) -> SuiteComparison:
    margin, chance = checks.non_negative("min_effect", min_effect), 2 * plan.tail
    from_files = isinstance(baseline, Benchmarks) or isinstance(candidate, Benchmarks)
    old, new = suites = matched(list(map(_as_benchmarks, (baseline, candidate), SIDES)))
    units, studies, shared = _shared_units(old, new), {}, [name for name in old if name in new]
    notes = _reading_notes(suites) + preferences.notes(suites)
    for name in shared:
        better = preferences.direction(name, suites)
        subject = Subject(str(name), units.get(name), better, from_files)
        try:
            _check_versions(old._records[name], new._records[name])
            pair = old[name], new[name]
            studies[name] = study(pair, statistic, margin, plan, "omit", False, subject)
        except (ValueError, TypeError) as error:
            notes.append(f"{name} was not compared: {error}.")
    comparisons = {name: found.comparison for name, found in studies.items()}
    few = [c.processes for c in comparisons.values() if min(c.processes) < LEAST]
    if few:
        some = f" That holds for {len(few)} of the benchmarks." * (len(few) < len(comparisons))
        more = f" For more, on each side: {new._more or old._more}" * bool(new._more or old._more)
        notes.insert(0, few_processes(min(few)) + some + more)
    if not comparisons:
        notes.append("No benchmark could be compared.")
    tested = {
        name: found.evidence.pvalue(*tolerated(margin, found.comparison._better))
        for name, found in studies.items()
        if found.evidence.errors
    }
    changed = _holm(tested, chance)
    costs = {name: cost(c.ratio, c._better) for name, c in comparisons.items() if c._better}
    worst_first = [name for name in sorted(costs, key=lambda n: -costs[n]) if name in changed]
    averaged = {name: studies[name] for name in costs if 0 < costs[name] < math.inf}
    if len(studies) > 1 and (apart := [name for name in studies if name not in averaged]):
        notes.append(
            "The geometric mean leaves out what has no direction, or changes to or from 0: "
            f"{listed(apart)}."
        )
    mean, low, high = _geometric_mean(list(averaged.values()), chance)
    failures = _failures(suites)
    return SuiteComparison(
        comparisons=comparisons,
        regressions=[name for name in worst_first if costs[name] > 1],
        improvements=[name for name in worst_first[::-1] if costs[name] < 1],
        only_baseline=[name for name in old if name not in new],
        only_candidate=[name for name in new if name not in old],
        geometric_mean=mean,
        low=low,
        high=high,
        notes=tuple(notes),
        confidence_level=plan.confidence_level,
        min_effect=margin,
        changes=[name for name in comparisons if name in changed and name not in costs],
        new_failures=_new_failures(old, new, failures, chance),
        metric=new.metric or old.metric,
        _failures=failures,
        _untested=tuple(name for name in shared if name not in tested),
    )
