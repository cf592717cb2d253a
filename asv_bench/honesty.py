"""Simulations of how often alarms, change points, verdicts and intervals are wrong."""

import argparse
from functools import partial

import numpy as np
from asv.step_detect import detect_steps
from benchmarks.data import SMALL
from benchmarks.report import header, row
from scipy import signal

import robustly as rb


def share(event, trials):
    """In percent. Each trial has its own seed."""
    trials = 2 if SMALL else trials
    return 100 * np.mean([event(np.random.default_rng(seed)) for seed in range(trials)], axis=0)


def alarms():
    """The share of clean normal data that is flagged, over the share that was asked for."""
    rates, values = (0.05, 0.005, 2e-4, 1e-5), 10_000 if SMALL else 30_000_000
    header("Values", *[f"{where}, {rate:g}" for where in ("Sample", "Past") for rate in rates])
    for size in (5, 6, 7, 10, 11, 23, 24, 60, 301):
        x = np.random.default_rng([1, size]).standard_normal(values // size * size)
        scopes = rb.blocks(x, size), rb.rolling(x, size, closed="left")
        row(size, *[s.outliers(false_alarm_rate=r).mask.mean() / r for s in scopes for r in rates])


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
FINDERS = {
    "ours": lambda x: rb.changepoints(x).positions,
    "asv": lambda x: np.array([step[0] for step in detect_steps((x + 100).tolist())[1:]]),
}


def _beside_asv(event, trials, asv_trials):
    ours = share(lambda rng: event(rng, FINDERS["ours"]), trials)
    return f"{ours:.1f} ({share(lambda rng: event(rng, FINDERS['asv']), asv_trials):.0f})"


def _is_reported(noise, n):
    return lambda rng, find: len(find(noise(rng, n))) > 0


def _is_found(noise, levels, lengths):
    def event(rng, find):
        found = find(np.repeat(levels, lengths) + noise(rng, sum(lengths)))
        return all(any(abs(found - step) <= 2) for step in np.cumsum(lengths[:-1]))

    return event


def changepoints():
    """In percent, with the figure for asv's detect_steps in brackets."""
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
        "3 deviations, 40 points, 5% spikes": (_spiky, [0, 3], [20, 20]),
        "The same, after 10 points": (_spiky, [0, 3], [10, 30]),
        "20 deviations, 12 points": (normal, [0, 20], [6, 6]),
        "20 deviations, 18 points, 5% spikes": (_spiky, [0, 20], [11, 7]),
        "49 steps of 8 deviations, up and down, 10 apart": (normal, [0, 8] * 25, [10] * 50),
        "29 rising steps of 6, 30 apart, 5% spikes": (_spiky, 6 * np.arange(30), [30] * 30),
    }.items():
        row(name, _beside_asv(_is_found(*case), 500, 50))


def _processes(rng, count):
    return rng.lognormal(0, 0.05, (count, 1)) * rng.lognormal(0, 0.05, (count, 15))


def _runs(rng, count):
    return rng.lognormal(0, 0.2, count)


def _has_verdict(make, count, factor=1.0, **options):
    def event(rng):
        sides = make(rng, count), factor * make(rng, count)
        found = rb.compare(*sides, n_resamples=999, rng=rng, **options).verdict
        return found != "inconclusive" if factor == 1 else found == "higher"

    return event


def _suite(rng, count, size=50, factor=1.0):
    old, new = ({k: _processes(rng, count) for k in range(size)} for _ in range(2))
    return rb.compare_suites(old, new | {0: factor * new[0]})


def verdicts():
    """In percent, at 95%. Runs differ by 20%; processes, and the runs within each, by 5%."""
    counts = 3, 4, 5, 8, 20, 50
    header("Runs or processes a side", *counts)
    for name, event in {
        "Unchanged runs": lambda n: _has_verdict(_runs, n),
        "Unchanged runs, `rb.mean`": lambda n: _has_verdict(_runs, n, statistic=rb.mean),
        "Unchanged runs, paired": lambda n: _has_verdict(_runs, n, paired=True),
        "Unchanged processes": lambda n: _has_verdict(_processes, n),
        "15% slower processes": lambda n: _has_verdict(_processes, n, 1.15),
    }.items():
        row(name, *[f"{share(event(n), 3000):.1f}" for n in counts])

    def changed(rng, n):
        found = _suite(rng, n, factor=1.0)
        return bool(found.regressions or found.improvements)

    def caught(rng, n):
        return 0 in _suite(rng, n, factor=1.15).regressions

    for name, event, trials in (
        ("Unchanged suite of 50", changed, 1000),
        ("One of 50 is 15% slower", caught, 200),
    ):
        row(name, *[f"{share(partial(event, n=n), trials):.1f}" for n in counts])


ERRORS = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "Student's t, 3": lambda rng, n: rng.standard_t(3, n),
    "10% wide": lambda rng, n: rng.standard_normal(n) * np.where(rng.random(n) < 0.1, 10, 1),
    "10% shifted": lambda rng, n: rng.standard_normal(n) + 15 * (rng.random(n) < 0.1),
}


def _holds(X, y, rng, **options):
    """The share of the intervals of the coefficients that hold their true value, 0."""
    low, high = rb.regress(X, y, rng=rng, **options).conf_int()[1:].T
    return (low <= 0) & (high >= 0)


def _coverage(errors, n, p, **options):
    return lambda rng: _holds(rng.standard_normal((n, p)), errors(rng, n), rng, **options).mean()


def _rare(count, n=200):
    def event(rng):
        X = np.c_[rng.standard_normal(n), np.arange(n) < count]
        return _holds(X, rng.standard_normal(n), rng)[-1]

    return event


def intervals():
    """How often regression's 95% intervals hold the truth, in percent."""
    shapes = (30, 1), (30, 5), (60, 3), (100, 10), (1000, 3)
    header("Errors", *[f"{n:,} x {p}" for n, p in shapes])
    for method in ("mm", "huber"):
        for name, errors in ERRORS.items():
            events = [_coverage(errors, *shape, method=method) for shape in shapes]
            row(f"{method}, {name}", *[f"{share(event, 2000):.1f}" for event in events])
    print()
    counts = 1, 2, 3, 5, 10, 30
    header("Rows of 200 with the indicator", *counts)
    row("mm, normal", *[f"{share(_rare(count), 2000):.1f}" for count in counts])


if __name__ == "__main__":
    reports = {report.__name__: report for report in (alarms, changepoints, verdicts, intervals)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", choices=reports)
    reports[parser.parse_args().report]()
