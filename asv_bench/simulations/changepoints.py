"""How often change points are invented, and how often found."""

from functools import partial

import numpy as np
from asv.step_detect import detect_steps
from benchmarks.report import header, row
from scipy import signal

import robustly as rb

from .trials import share


def _spiky(rng, n, spikes=0.05):
    return rng.standard_normal(n) + (rng.random(n) < spikes) * rng.uniform(5, 30, n)


NOISES = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "Student's t, 2": lambda rng, n: rng.standard_t(2, n),
    "Cauchy": lambda rng, n: rng.standard_cauchy(n),
    "log-normal": lambda rng, n: rng.lognormal(size=n),
    "10% spikes": lambda rng, n: _spiky(rng, n, 0.1),
    "rounded": lambda rng, n: rng.standard_normal(n).round(),
    "90% zeros": lambda rng, n: 1.0 * (rng.random(n) < 0.1),
    "AR(1), 0.3": lambda rng, n: signal.lfilter([1], [1, -0.3], rng.standard_normal(n + 9))[9:],
}


def _remembering(r, shocks=NOISES["normal"]):
    return lambda rng, n: signal.lfilter([1], [1, -r], shocks(rng, n + 200))[200:]


def _growing(factor, noise=NOISES["normal"]):
    return lambda rng, n: noise(rng, n) * np.where(np.arange(n) < n // 2, 1, factor)


UNSTEADY = {
    "noise grows 5 times halfway": _growing(5),
    "noise grows 20 times halfway": _growing(20),
    "noise falls 20 times halfway": _growing(1 / 20),
    "skewed noise grows 5 times": _growing(5, lambda rng, n: rng.lognormal(size=n) - 1),
    "noise grows steadily": lambda rng, n: rng.standard_normal(n) * np.geomspace(1, 20, n),
    "AR(0.5)": _remembering(0.5),
    "AR(0.7)": _remembering(0.7),
    "AR(0.9)": _remembering(0.9),
    "AR(0.98)": _remembering(0.98),
    "AR(0.5), t(2) shocks": _remembering(0.5, NOISES["Student's t, 2"]),
    "AR(0.7) that grows 5 times": _growing(5, _remembering(0.7)),
    "AR(0.9) under independent noise": lambda rng, n: (
        0.44 * _remembering(0.9)(rng, n) + rng.standard_normal(n)
    ),
}
FINDERS = {
    "ours": lambda x: rb.changepoints(x).positions,
    "asv": lambda x: np.array([step[0] for step in detect_steps((x + 100).tolist())[1:]]),
}


def _beside_asv(event, trials, asv_trials):
    ours = share(lambda rng: event(rng, FINDERS["ours"]), trials)
    return f"{ours:.1f} ({share(lambda rng: event(rng, FINDERS['asv']), asv_trials):.0f})"


def _is_reported(noise, n):
    return lambda rng, find: len(find(noise(rng, n))) > 0


def _is_found(noise, levels, lengths, within=2):
    def event(rng, find):
        found = find(np.repeat(levels, lengths) + noise(rng, sum(lengths)))
        return all(any(abs(found - step) <= within) for step in np.cumsum(lengths[:-1]))

    return event


def report():
    """In percent, with the figure for asv's detect_steps in brackets."""
    sizes = 60, 300, 2000
    header("Any report on", *[f"{n:,} points" for n in sizes])
    for name, noise in UNSTEADY.items():
        events = [partial(_is_reported(noise, n), find=FINDERS["ours"]) for n in sizes]
        row(name, *[f"{share(event, 1000):.1f}" for event in events])
    print()
    trials = {
        15: (2000, 200),
        40: (2000, 200),
        200: (1000, 100),
        1000: (1000, 25),
        10_000: (400, 5),
    }
    header("Any report on", *[f"{n:,} points" for n in trials])
    for name, noise in NOISES.items():
        row(name, *[_beside_asv(_is_reported(noise, n), *counts) for n, counts in trials.items()])
    print()
    header("Every step is found to within 2 places", "Share")
    normal = NOISES["normal"]
    for name, case in {
        "2 deviations, 100 points, to within 5": (normal, [0, 2], [50, 50], 5),
        "4 deviations of AR(0.7), 200 points": (_remembering(0.7), [0, 5.6], [100, 100]),
        "3 deviations, 40 points, 5% spikes": (_spiky, [0, 3], [20, 20]),
        "The same, after 10 points": (_spiky, [0, 3], [10, 30]),
        "20 deviations, 12 points": (normal, [0, 20], [6, 6]),
        "20 deviations, 18 points, 5% spikes": (_spiky, [0, 20], [11, 7]),
        "49 steps of 8 deviations, up and down, 10 apart": (normal, [0, 8] * 25, [10] * 50),
        "29 rising steps of 6, 30 apart, 5% spikes": (_spiky, 6 * np.arange(30), [30] * 30),
    }.items():
        row(name, _beside_asv(_is_found(*case), 1000, 50))
