"""The tick of a coarse timer, and how much it leaves unknown of a ratio."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_NOISE = 0.02  # Of a tick. Differences of a clock's floats are off the ticks by their rounding.
_HALF = 0.501  # The excess keeps that rounding from making one tick a verdict.


class Resolution(NamedTuple):
    tick: float = 0.0  # 0 unless it limits an estimate.
    down: float = 1.0  # The factors on the interval's ends.
    up: float = 1.0


def _tick(sides: Sequence[np.ndarray]) -> float:
    """The largest gap that dwarfs all smaller ones together, and that the values are steps of."""
    values = np.sort(np.concatenate(sides))
    gaps = np.sort(values[1:] - values[:-1])
    gaps = gaps[gaps > 1e-12 * values[0]]
    widest = min(max(map(np.ptp, sides)), values[0]) * (1 + _NOISE)
    for tick in gaps[(gaps.cumsum() - gaps < _NOISE * gaps) & (gaps <= widest)][::-1]:
        steps = np.append(gaps, values[0]) / tick
        steps = steps[steps < 10]
        if (abs(steps - steps.round()) <= 0.1).all():
            return float(tick)
    return 0.0


def _rests_on_ties(runs: np.ndarray, estimate: float, tick: float) -> bool:
    """A mean sees between the ticks, since a run starts at any point of one."""
    distances = abs(runs - estimate)
    nearest = distances.min()
    tied = np.count_nonzero(distances <= nearest + _NOISE * tick)
    if nearest <= _NOISE * tick:
        return bool(tied > 1)
    return bool(tied > max(len(runs) / 4, 2) and not math.isclose(runs.mean(), estimate))


def resolution(runs: Sequence[np.ndarray], estimates: Sequence[float]) -> Resolution:
    sides = [side[side < math.inf] for side in runs]
    tick = _tick(sides) if all(map(len, sides)) else 0.0
    pairs = list(zip(sides, estimates, strict=True))
    limited = [tick and _rests_on_ties(side, estimate, tick) for side, estimate in pairs]
    if not any(limited):
        return Resolution()
    # Where hardly a run strays to another tick, the values are exact rather than rounded.
    strays = max(float(np.mean(abs(side - estimate) > tick / 4)) for side, estimate in pairs)
    doubt = tick * min(4 * strays, _HALF)
    old, new = (min(doubt / e, _HALF) * on for e, on in zip(estimates, limited, strict=True))
    return Resolution(tick, (1 - new) / (1 + old), (1 + new) / (1 - old))
