"""How often a benchmark whose times reach 0 gets a verdict."""

from functools import partial

from benchmarks.report import header, row

import robustly as rb

from .trials import share


def _normal(rng, count):
    return rng.normal(0, 1, count)


def _heavy(rng, count):
    return rng.standard_t(2, count)


def _has_verdict(rng, noise, count, shift):
    """As hyperfine does, a time under that of starting a shell is reported as 0."""
    sides = [(level + noise(rng, count)).clip(0) for level in (0, shift)]
    found = rb.compare_suites(*(rb.Benchmarks([("a", list(side[:, None]))]) for side in sides))
    return bool(found.regressions or (found.improvements and not shift))


def report():
    """In percent, at 95%. Half of the baseline's times are 0."""
    counts = 3, 5, 8, 20, 50
    header("Processes a side", *counts)
    for name, noise, shift in (
        ("Unchanged, normal noise", _normal, 0),
        ("Unchanged, t(2) noise", _heavy, 0),
        ("Slower by 3 deviations", _normal, 3),
    ):
        events = [partial(_has_verdict, noise=noise, count=n, shift=shift) for n in counts]
        row(name, *[f"{share(event, 1000):.1f}" for event in events])
