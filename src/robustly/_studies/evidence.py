"""How far a ratio can be trusted: one account, from which its interval and its tests both follow.

Standard errors are of logarithms. Wherever there are two ways to reckon, the more cautious holds.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._statistics import student

_TRIM_ONE_IN = 8  # With more trimmed, processes that fall into two camps would give verdicts.
_TRIMMED_SHARE = 0.1  # Of the chance of error.


class Error(NamedTuple):
    stderr: float
    freedom: float
    size: float = 1.0  # How many values the estimate averages.


class Evidence(NamedTuple):
    ratio: float
    errors: Sequence[Error] = ()  # With none, nothing is known.
    share: float = 1.0  # Of the chance of error, where another account had the rest.
    replicates: np.ndarray | None = None  # Resampled ratios, in order.
    blur: tuple[float, float] = (1.0, 1.0)  # Factors on the ends, for errors that are no chance.

    def reach(self, chance: float) -> float:
        reaches = (e.stderr * student.critical(chance * self.share, e.freedom) for e in self.errors)
        return max(reaches, default=math.inf)

    def blurred(self, down: float, up: float) -> "Evidence":
        return self._replace(blur=(self.blur[0] * down, self.blur[1] * up))

    def interval(self, chance: float) -> tuple[float, float]:
        reach = self.reach(chance)
        factor = math.exp(reach) if reach < 700 else math.inf
        low, high = self.ratio / factor, self.ratio * factor
        if self.replicates is not None:
            beyond = max(math.ceil(len(self.replicates) * chance / 2) - 1, 0)
            low, high = min(low, self.replicates[beyond]), max(high, self.replicates[-1 - beyond])
        return float(low * self.blur[0]), float(high * self.blur[1])

    def pvalue(self, lower: float = 1.0, upper: float = 1.0) -> float:
        """The least chance at which the interval lies wholly outside these ratios."""
        upper, lower = upper / self.blur[0], lower / self.blur[1]
        if lower <= self.ratio <= upper or not self.errors:
            return 1.0
        nearest = upper if self.ratio > upper else lower
        gap = abs(math.log(self.ratio) - math.log(nearest))
        chance = max(e.stderr and student.pvalue(gap / e.stderr, e.freedom) for e in self.errors)
        if self.replicates is not None:
            short = self.replicates <= upper if self.ratio > upper else self.replicates >= lower
            chance = max(chance, 2 * float(short.mean()))
        return min(chance / self.share, 1.0)


class NearZero(NamedTuple):
    """The evidence where values reach 0, and so have no logarithm.

    Fieller (1954), "Some problems in interval estimation": a ratio r stands if Student's t does not
    tell the candidate from r times the baseline. It has the degrees of freedom of the smaller side.
    """

    centres: Sequence[float]
    errors: Sequence[Error] = ()  # Of the two centres.

    @property
    def ratio(self) -> float:
        old, new = self.centres
        return new / old if old else math.inf if new else 1.0

    def _scaled(self) -> tuple[float, float, float, float, float]:
        scale, freedom = max(self.centres), min(error.freedom for error in self.errors)
        (old, new), (old_error, new_error) = self.centres, (e.stderr / scale for e in self.errors)
        return old / scale, old_error, new / scale, new_error, freedom

    def interval(self, chance: float) -> tuple[float, float]:
        if not self.errors or not any(self.centres):
            return (1.0, 1.0) if self.errors else (0.0, math.inf)
        old, old_error, new, new_error, freedom = self._scaled()
        t = student.critical(chance, freedom)
        low = _least_ratio(new, t * new_error, old, t * old_error)
        inverse = _least_ratio(old, t * old_error, new, t * new_error)
        return low, 1 / inverse if inverse else math.inf

    def pvalue(self, lower: float = 1.0, upper: float = 1.0) -> float:
        if lower <= self.ratio <= upper or not self.errors:
            return 1.0
        old, old_error, new, new_error, freedom = self._scaled()
        nearest = upper if self.ratio > upper else lower
        error = math.hypot(new_error, nearest * old_error)
        return error and student.pvalue(abs(new - nearest * old) / error, freedom)


def _least_ratio(top: float, top_reach: float, bottom: float, bottom_reach: float) -> float:
    """The least r >= 0 for which (top - r bottom)² <= top_reach² + (r bottom_reach)²."""
    excess = top**2 - top_reach**2
    if excess <= 0:
        return 0.0
    divisor = top * bottom + math.sqrt((bottom * top_reach) ** 2 + bottom_reach**2 * excess)
    return excess / divisor if divisor else math.inf


def of_difference(first: Error, second: Error) -> list[Error]:
    """Welch's (1947), and Student's, which is exact on unchanged code however few a side has."""
    sides, variance = (first, second), first.stderr**2 + second.stderr**2
    freedom = first.freedom + second.freedom
    if not 0 < variance < math.inf:
        return [Error(variance, freedom)]
    welch = 1 / sum((side.stderr**2 / variance) ** 2 / side.freedom for side in sides)
    pooled = sum(side.stderr**2 * side.size * side.freedom for side in sides) / freedom
    pooled *= 1 / first.size + 1 / second.size
    return [Error(math.sqrt(variance), welch), Error(math.sqrt(pooled), freedom)]


def _trimmed_mean(values: np.ndarray, trimmed: int, memory: float) -> tuple[float, Error]:
    """Yuen (1974), "The two-sample trimmed t for unequal population variances"."""
    ordered, kept = np.sort(values), len(values) - 2 * trimmed
    middle = ordered[trimmed : trimmed + kept]
    winsorized = ordered.clip(middle[0], middle[-1]) - middle[0]
    squares = float(np.square(winsorized - winsorized.sum() / len(values)).sum())
    worth = max(kept * (1 - memory) / (1 + memory), 2)  # So many independent processes.
    error = Error(math.sqrt(squares / (kept - 1) / worth), worth - 1, worth)
    return float(middle[0] + (middle - middle[0]).sum() / kept), error


def between_processes(
    logs: Sequence[np.ndarray], memories: Sequence[float], chance: float
) -> tuple[list[float], Evidence]:
    """Each side's centre, and the evidence. ``memories`` are their lag-1 autocorrelations.

    Means are the most efficient, and trimmed means see past a disturbed process. The two share the
    chance of error, so that either may be taken: the one with the narrower interval.
    """

    def account(trims: Sequence[int], share: float) -> tuple[list[float], Evidence]:
        (old, old_error), (new, new_error) = map(_trimmed_mean, logs, trims, memories)
        centres = [math.exp(old), math.exp(new)]
        return centres, Evidence(
            centres[1] / centres[0], of_difference(old_error, new_error), share
        )

    trims = [len(side) // _TRIM_ONE_IN for side in logs]
    if not any(trims):
        return account(trims, 1.0)
    accounts = account([0, 0], 1 - _TRIMMED_SHARE), account(trims, _TRIMMED_SHARE)
    if accounts[1][1].errors[0].stderr >= 0.9 * accounts[0][1].errors[0].stderr:
        return accounts[0]
    return min(accounts, key=lambda found: found[1].reach(chance))


def near_zero(sides: Sequence[np.ndarray], least: int) -> NearZero:
    """From trimmed means, since a median of 0 says nothing of the values above it."""
    if min(map(len, sides)) < least:
        return NearZero([float(side.mean()) for side in sides])
    found = [_trimmed_mean(side, len(side) // _TRIM_ONE_IN, 0.0) for side in sides]
    return NearZero([centre for centre, _ in found], [error for _, error in found])


def of_replicates(replicates: np.ndarray, count: int, block: int, is_median: bool) -> Error:
    """Resampling understates the error of few values, as a variance without Bessel's factor does.

    A median's is cautious as it is. Other statistics may hang on a tail that few values have not
    shown, so their errors get fewer degrees of freedom.
    """
    logs = np.log(replicates[(replicates > 0) & (replicates < math.inf)])
    if not len(logs):
        return Error(math.inf, 1.0, count)
    stderr = float((logs - logs[0]).std()) * math.sqrt(count / (count - block))
    freedom = max(count / block - 1, 1)
    return Error(stderr, freedom if is_median else min(freedom, math.sqrt(count)), count)
