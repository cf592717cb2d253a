"""Classical beside robust statistics, for a built-in sample or for a .npy file."""

import argparse
import timeit

import numpy as np

import robustly as rb

SHOWN = 5


def built_in_sample():
    """A million readings near 10, of which one in a hundred is a glitch near 1000."""
    rng = np.random.default_rng(0)
    readings = rng.normal(10, 0.5, 1_000_000)
    readings[::100] = rng.normal(1000, 200, 10_000)
    return readings


def milliseconds(function, x):
    function(x)
    return 1e3 * min(timeit.repeat(lambda: function(x), number=1, repeat=7))


def numpy_mad(x):
    return np.median(np.abs(x - np.median(x)))


def report(readings):
    found = rb.outliers(readings)
    x = readings[~np.isnan(readings)].astype(float)
    print(f"{x.size:,} values, and {readings.size - x.size:,} missing\n")

    print(f"{'classical':<22}robust")
    print(f"mean {rb.mean(x):<17.6g}median        {rb.median(x):.6g}")
    print(f"{'':22}trimmed mean  {rb.trimmed_mean(x):.6g}")
    print(f"{'':22}Huber         {rb.huber_location(x):.6g}")
    print(f"std  {rb.std(x):<17.6g}MAD           {rb.mad(x):.6g}\n")

    flagged = np.flatnonzero(found.mask)
    print(f"{flagged.size:,} flagged, outside {found.lower:.6g} to {found.upper:.6g}")
    for position in flagged[np.argsort(-np.abs(found.scores.flat[flagged]))[:SHOWN]]:
        value, score = readings.flat[position], found.scores.flat[position]
        print(f"  position {position}: {value:.6g}, robust z {score:.1f}")

    print(f"\n{'time, ms':<10}{'robustly':>10}{'NumPy':>10}")
    for ours, theirs in ((rb.median, np.median), (rb.mad, numpy_mad), (rb.var, np.var)):
        print(f"{ours.__name__:<10}{milliseconds(ours, x):>10.3f}{milliseconds(theirs, x):>10.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a .npy file of numbers; NaN is missing")
    path = parser.parse_args().file
    try:
        report(np.asarray(np.lib.format.open_memmap(path, "r")) if path else built_in_sample())
    except (OSError, TypeError, ValueError) as error:
        parser.error(f"{path}: {error}")
