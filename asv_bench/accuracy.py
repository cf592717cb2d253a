"""Seeded simulations behind the manual's coverage, false-alarm and rank-error tables."""

import datasketches
import numpy as np
import scipy.signal
import scipy.stats
from benchmarks.data import SMALL, sample
from ratios import header, row

import robustly as rb

TRIALS = 2 if SMALL else 4000
STREAMS = 2 if SMALL else 50
DRAWS = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "log-normal": lambda rng, n: rng.lognormal(size=n),
    "t(3)": lambda rng, n: rng.standard_t(3, n),
}


def percent(outcomes):
    return f"{100 * np.mean(outcomes):.1f}%"


def resampled(statistic):
    def interval(x, rng):
        result = rb.bootstrap(x, statistic, n_resamples=1999, rng=rng)
        return result.low, result.high

    return interval


def trimmed_t(x, _):
    reach = scipy.stats.t.ppf(0.975, 0.6 * len(x) - 1) * rb.trimmed_mean_stderr(x)
    return rb.trimmed_mean(x) - reach, rb.trimmed_mean(x) + reach


def coverage():
    intervals = {
        "`bootstrap`, median": (rb.median, resampled(rb.median)),
        "`bootstrap`, trimmed mean": (rb.trimmed_mean, resampled(rb.trimmed_mean)),
        "`bootstrap`, Huber": (rb.huber_location, resampled(rb.huber_location)),
        "`bootstrap`, MAD": (rb.mad, resampled(rb.mad)),
        "`median_interval`": (rb.median, lambda x, _: rb.median_interval(x)),
        "`trimmed_mean_stderr`, t": (rb.trimmed_mean, trimmed_t),
    }
    cases = [(name, n) for name in DRAWS for n in (50, 200)]
    header("Interval", *[f"{name}, n = {n}" for name, n in cases])
    for label, (statistic, interval) in intervals.items():
        rng, cells = np.random.default_rng(0), []
        for name, n in cases:
            truth = statistic(DRAWS[name](rng, 10_000_000))
            bounds = np.array([interval(DRAWS[name](rng, n), rng) for _ in range(TRIALS)])
            cells.append(percent((bounds[:, 0] <= truth) & (truth <= bounds[:, 1])))
        row(label, *cells)


def comparison():
    def timings(rng, phi, n):
        shocks = rng.standard_normal(n + 100) * np.sqrt(1 - phi**2)
        return np.exp(0.2 * scipy.signal.lfilter([1], [1, -phi], shocks)[100:])

    header("AR(1) coefficient", "Runs a side", "`compare`", "With `block=None`")
    for phi, n in ((0, 50), (0, 500), (0.7, 100), (0.7, 500), (0.9, 500)):
        rng, hits = np.random.default_rng(1), {"auto": [], None: []}
        for _ in range(TRIALS):
            runs = timings(rng, phi, n), 1.1 * timings(rng, phi, n)
            for block, outcomes in hits.items():
                result = rb.compare(*runs, n_resamples=999, block=block, rng=rng)
                outcomes.append(result.low <= 1.1 <= result.high)
        row(phi, n, *map(percent, hits.values()))


def false_alarms():
    x, windows = (
        np.random.default_rng(2).standard_normal(500 * TRIALS),
        (5, 7, 11, 21, 51, 101, 1001),
    )
    header("Window", *windows)
    for threshold in (3, 4, 5):
        rates = [rb.hampel_filter(x, window, threshold).mask.mean() for window in windows]
        row(f"threshold {threshold}", *[f"{100 * rate:.2f}%" for rate in rates])


def rank_errors():
    def worst(ordered, estimates):
        return np.abs(np.searchsorted(ordered, estimates) / len(ordered) - q).max()

    q = np.linspace(0.001, 0.999, 999)
    header("Stream of 1e6", "`QuantileSketch()`", "DataSketches KLL, k = 200")
    for order in ("random", "sorted", "heavy-tailed"):
        x = sample(1_000_000, order)
        ordered, errors = np.sort(x), []
        for seed in range(STREAMS):
            theirs = datasketches.kll_doubles_sketch(200)
            theirs.update(x)
            ours = rb.QuantileSketch(rng=seed).update_many(x)
            errors.append([worst(ordered, e) for e in (ours.quantile(q), theirs.get_quantiles(q))])
        row(order, *[f"{error:.4f}" for error in np.max(errors, axis=0)])


if __name__ == "__main__":
    for table in (coverage, comparison, false_alarms, rank_errors):
        table()
        print()
