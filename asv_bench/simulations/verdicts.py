"""How often comparisons of timings reach a verdict."""

from functools import partial

from benchmarks.report import header, row

import robustly as rb

from .trials import share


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


def report():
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
