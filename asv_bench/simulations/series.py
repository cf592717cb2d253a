"""How often exponential windows and seasonal residuals raise an alarm on clean data."""

import numpy as np
from benchmarks.data import SMALL
from benchmarks.report import header, row

import robustly as rb

RATES = 0.05, 0.005, 5e-4


def _shares(outliers, counted):
    """In percent at the default threshold, and then over each rate that was asked for."""
    asked = [outliers(false_alarm_rate=rate).mask[counted].mean() / rate for rate in RATES]
    return 100 * outliers().mask[counted].mean(), *asked


def report():
    rng, values = np.random.default_rng(1), 10_000 if SMALL else 1_000_000
    columns = "Threshold 3, %", *[f"Rate {rate:g}" for rate in RATES]
    header("Half-life", *columns)
    x = rng.standard_normal(values)
    for halflife in (2.5, 3, 5, 10, 30, 100):
        row(halflife, *_shares(rb.ewm(x, halflife=halflife).outliers, slice(None)))
    times = rng.exponential(size=values).cumsum()
    row("10, at random times", *_shares(rb.ewm(x, halflife=10, times=times).outliers, slice(None)))
    header("Cycles of 24", *columns)
    for name, cycles in [(n, n) for n in (3, 5, 10, 84)] + [
        (f"30, {kind}", 30) for kind in ("half missing", "AR(0.7)", "t(5)")
    ]:
        shape, hours = (values // (24 * cycles), 24 * cycles), np.arange(24 * cycles)
        noise = rng.standard_t(5, shape) if "t(5)" in str(name) else rng.standard_normal(shape)
        for hour in hours[1:] if "AR" in str(name) else ():
            noise[:, hour] += 0.7 * noise[:, hour - 1]
        noise[rng.random(shape) < 0.5 * ("missing" in str(name))] = np.nan
        x = noise + 10 * np.sin(hours * np.pi / 12) + 0.02 * hours
        row(name, *_shares(rb.decompose(x, 24, axis=1).outliers, x == x))
