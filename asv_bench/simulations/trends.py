"""How often a trend is invented, and how often found."""

import numpy as np
from benchmarks.data import SMALL
from benchmarks.report import header, row
from scipy import signal

import robustly as rb

TRIALS = 4 if SMALL else 4000
SIZES = (20, 40, 100, 200, 500)


def _remembering(shocks, r):
    """AR(1) along the rows. The first 200 shocks only settle it."""
    return signal.lfilter([1], [1, -r], shocks)[:, 200:]


def _normal(rng, n, r=0.0):
    return _remembering(rng.standard_normal((TRIALS, n + 200)), r)


def _with_gaps(rng, n):
    return np.where(rng.random((TRIALS, n)) < 0.3, np.nan, _normal(rng, n, 0.6)), None


def _at_uneven_times(rng, n):
    times = np.sort(rng.choice(3 * n, n))
    return _normal(rng, 3 * n, 0.85)[:, times], times


NOISES = {
    "independent": lambda rng, n: (_normal(rng, n), None),
    "AR(0.3)": lambda rng, n: (_normal(rng, n, 0.3), None),
    "AR(0.6)": lambda rng, n: (_normal(rng, n, 0.6), None),
    "AR(0.9)": lambda rng, n: (_normal(rng, n, 0.9), None),
    "AR(0.6), t(2) shocks": lambda rng, n: (
        _remembering(rng.standard_t(2, (TRIALS, n + 200)), 0.6), None),
    "AR(0.6), rounded": lambda rng, n: (_normal(rng, n, 0.6).round(), None),
    "AR(0.6), 30% missing": _with_gaps,
    "AR(0.85), uneven and repeated times": _at_uneven_times,
    "AR(0.8) under as much independent noise": lambda rng, n: (
        0.6 * _normal(rng, n, 0.8) + _normal(rng, n), None),
    "a random walk": lambda rng, n: (_normal(rng, n, 1.0), None),
}  # fmt: skip


def _beside_classic(event, y, x=None, **options):
    ours, classic = (
        100 * np.mean(event(rb.trend(y, x, axis=1, nan_policy="omit", independent=i, **options)))
        for i in (False, True)
    )
    return f"{ours:.1f} ({classic:.0f})"


def _is_found(fit):
    return fit.pvalue < 0.05


def _misses(slope):
    return lambda fit: (fit.low > slope) | (fit.high < slope)


def _findable(n):
    """The slope in unit noise that the classic test finds four times in five."""
    return 2.8 * np.sqrt(np.pi / 3 * 12 / n**3) * (1 + 2 / n)


def report():
    """In percent, with the figure for the classic test in brackets."""
    rng = np.random.default_rng(0)
    header("p < 0.05", *[f"{n} values" for n in SIZES])
    for name, noise in NOISES.items():
        row(name, *[_beside_classic(_is_found, *noise(rng, n)) for n in SIZES])
    sloping = [_findable(n) * np.arange(n) + _normal(rng, n) for n in SIZES]
    row("a real trend, independent noise", *[_beside_classic(_is_found, y) for y in sloping])
    print()
    header("The 95% interval misses the slope", *[f"{n} values" for n in SIZES])
    for r in (0.0, 0.3, 0.6, 0.9):
        sloping = [0.1 * np.arange(n) + _normal(rng, n, r) for n in SIZES]
        row(f"AR({r})", *[_beside_classic(_misses(0.1), y) for y in sloping])
    print()
    header("Ten years of months, p < 0.05", "No period", "period=12")
    months = np.arange(120)
    for slope, r in ((0.01, 0.0), (0.0, 0.0), (0.0, 0.6), (0.0, 0.9)):
        y = slope * months + 10 * np.sin(np.pi * months / 6) + _normal(rng, 120, r)
        cells = [_beside_classic(_is_found, y, period=period) for period in (None, 12)]
        row(f"a slope of {slope}, AR({r})", *cells)
