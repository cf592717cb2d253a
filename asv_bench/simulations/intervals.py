"""How often regression's intervals cover."""

import numpy as np
from benchmarks.report import header, row

import robustly as rb

from .trials import share

METHODS = "mm", "huber"
ERRORS = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "Student's t, 3": lambda rng, n: rng.standard_t(3, n),
    "10% wide": lambda rng, n: rng.standard_normal(n) * np.where(rng.random(n) < 0.1, 10, 1),
    "10% shifted": lambda rng, n: rng.standard_normal(n) + 15 * (rng.random(n) < 0.1),
}
UNEVEN = {  # Each gives a predictor, the noise of each row, and the weights.
    "noise x, for uniform x": lambda rng, n: (x := rng.random(n), x, None),
    "noise abs(x), for normal x": lambda rng, n: (x := rng.standard_normal(n), abs(x), None),
    "noise exp(x), for normal x": lambda rng, n: (x := rng.standard_normal(n), np.exp(x), None),
    "noise x, for lognormal x": lambda rng, n: (x := rng.lognormal(size=n), x, None),
    "equal noise, lognormal weights": lambda rng, n: (rng.random(n), 1, rng.lognormal(size=n)),
    "noise x + 0.1, weights 1 / noise²": lambda rng, n: (
        x := rng.random(n),
        x + 0.1,
        (x + 0.1) ** -2,
    ),
}


def _holds(X, y, rng, **options):
    """The share of the intervals of the coefficients that hold their true value, 0."""
    low, high = rb.regress(X, y, rng=rng, **options).conf_int()[1:].T
    return (low <= 0) & (high >= 0)


def _coverage(errors, n, p, **options):
    return lambda rng: _holds(rng.standard_normal((n, p)), errors(rng, n), rng, **options).mean()


def _rare(count, noise=1, n=200, **options):
    def event(rng):
        X = np.c_[rng.standard_normal(n), np.arange(n) < count]
        return _holds(X, rng.normal(0, np.where(X[:, 1], noise, 1)), rng, **options)[-1]

    return event


def _uneven(draw, n=200, **options):
    def event(rng):
        x, noise, weights = draw(rng, n)
        return _holds(x, rng.normal(0, noise, n), rng, sample_weight=weights, **options)[-1]

    return event


def report():
    """How often regression's 95% intervals hold the truth, in percent."""
    shapes = (30, 1), (30, 5), (60, 3), (100, 10), (1000, 3)
    header("Errors", *[f"{n:,} x {p}" for n, p in shapes])
    for method in METHODS:
        for name, errors in ERRORS.items():
            events = [_coverage(errors, *shape, method=method) for shape in shapes]
            row(f"{method}, {name}", *[f"{share(event, 2000):.1f}" for event in events])
    print()
    counts = 1, 2, 3, 5, 10, 30
    header("Rows of 200 with the indicator", *counts)
    for method in METHODS:
        for noise, name in (1, "equal noise"), (2, "twice as noisy"), (5, "5 times as noisy"):
            events = [_rare(count, noise, method=method) for count in counts]
            row(f"{method}, {name}", *[f"{share(event, 2000):.1f}" for event in events])
    print()
    header("200 rows", *METHODS)
    for name, draw in UNEVEN.items():
        row(name, *[f"{share(_uneven(draw, method=method), 2000):.1f}" for method in METHODS])
