"""Simulates the thresholds behind ``false_alarm_rate``, and prints them as a module.

python asv_bench/calibrate.py > src/robustly/_statistics/scoring/simulated_thresholds.py
"""

import numpy as np
from scipy import optimize, special

import robustly as rb

SIZES = (*range(5, 21), 26, 27, 40, 41, 80, 81)
RATES = (0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-5)
VALUES, BATCHES = 10_000_000, 30  # For each size.
RARE, THINNING = 0.003, 300  # False alarms come from the least MADs, so those are all kept.


def simulated(size, inside, rng):
    """The medians and MADs of normal samples, and the weight of each.

    A flagged point inside its sample moves these just as infinity would. So the point itself need
    not be drawn: the chance that it is flagged is known, given the others.
    """
    parts, cut = [], None
    for _ in range(BATCHES):
        x = rng.standard_normal((size, VALUES // size), np.float32)
        if inside:
            x[0] = np.inf
        median, mad = rb.median_mad(x, axis=0)
        cut = cut or rb.quantile(mad, RARE)
        kept = (mad < cut) | (np.arange(len(mad)) % THINNING == 0)
        parts.append([median[kept], mad[kept], np.where(mad[kept] < cut, 1, THINNING)])
    return np.concatenate(parts, axis=1)


def thresholds(size, inside):
    median, mad, weights = simulated(size, inside, np.random.default_rng([size, inside]))

    def excess(log_threshold, rate):
        beyond = special.ndtr(-median - np.exp(log_threshold) * mad)
        return 2 * np.average(beyond, weights=weights) - rate

    return [np.exp(optimize.brentq(excess, 0, 9, (rate,), 1e-5)) for rate in RATES]


if __name__ == "__main__":
    print('"""Thresholds in normal MADs, by size and rate. Made by ``asv_bench/calibrate.py``."""')
    print(f"\nRATES = {RATES}")
    for name, inside in (("INSIDE", True), ("OUTSIDE", False)):
        print(f"{name} = {{  # For a point {name.lower()} the sample that it is judged by.")
        for size in SIZES:
            print(f"    {size}: {tuple(float(f'{t:.4g}') for t in thresholds(size, inside))},")
        print("}")
