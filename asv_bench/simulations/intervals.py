"""How often regression's intervals cover."""

import numpy as np
from benchmarks.report import header, row

import robustly as rb

from .trials import share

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


def report():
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
