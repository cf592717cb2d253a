"""Time each workload beside its rivals, in turns, and print the speed-ups beside their targets."""

import argparse
import re
import statistics
import time
from functools import partial

import bottleneck as bn
import numpy as np
from benchmarks import data, peers
from benchmarks.workloads import WORKLOADS

import robustly as rb

ROUNDS = 1 if data.SMALL else 5
BURST_SECONDS = 0.001 if data.SMALL else 0.05


def burst(call):
    """The median time of a call, over a short run that follows a warming call."""
    call()
    times, start = [], time.perf_counter()
    while not times or time.perf_counter() - start < BURST_SECONDS:
        before = time.perf_counter()
        call()
        times.append(time.perf_counter() - before)
    return statistics.median(times)


def race(calls):
    """Each call's time in milliseconds: the median of interleaved rounds."""
    rounds = [[burst(call) for call in calls.values()] for _ in range(ROUNDS)]
    return dict(zip(calls, 1e3 * np.median(rounds, axis=0), strict=True))


def check_agreement(ours, theirs, tolerance):
    ours, theirs = np.asarray(ours, float).ravel(), np.asarray(theirs, float).ravel()
    defined = ~np.isnan(ours)  # Peers differ in how they begin a rolling window.
    assert defined.any()
    np.testing.assert_allclose(ours[defined], theirs[defined], tolerance, tolerance)


def row(*cells):
    print(
        "|",
        " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def on_one_thread(call):
    with rb.threads(1):
        return call()


def targets(workloads):
    header("Workload", "Ours, ms", "Fastest peer", "Its ms", "Ratio", "Must", "Goal", "On 1 thread")
    for name, workload in workloads.items():
        x = workload.make()
        ours = partial(workload.ours, x)
        rivals = {peer: prepare(x) for peer, prepare in workload.peers.items()}
        for rival in rivals.values() if workload.tolerance else ():
            check_agreement(ours(), rival(), workload.tolerance)
        times = race({"ours": ours, "serial": partial(on_one_thread, ours), **rivals})
        best = min(rivals, key=times.get)
        ratio = times[best] / times["ours"]
        must = f"{workload.must}{' MISSED' * int(ratio < workload.must)}"
        serial = times[best] / times["serial"]
        row(name, times["ours"], best, times[best], ratio, must, workload.goal, serial)


def orders(workloads):
    header("Workload", "Random, ms", *data.ORDERS[1:])
    for name, workload in workloads.items():
        if workload.orders:
            times = [1e3 * burst(partial(workload.ours, workload.make(o))) for o in data.ORDERS]
            row(name, times[0], *[time / times[0] for time in times[1:]])


def reads(workloads):
    header("Workload", "Ours, ms", "One read (np.max), ms", "Reads")
    for name, workload in workloads.items():
        if isinstance(x := workload.make(), np.ndarray):
            ours, read = race({"ours": partial(workload.ours, x), "read": x.max}).values()
            row(name, ours, read, ours / read)


def lanes(_):
    header("Lane length", "Rows, ns a value", "bottleneck", "Columns, ns a value", "bottleneck")
    for length in (2, 3, 5, 9, 16, 25, 40, 64, 80, 81, 128, 256, 1000, 4000, 20_000, 100_000):
        x = data.sample((4_000_000 // length, length))
        calls = {
            (axis, median): partial(median, array, axis=axis)
            for array, axis in ((x, 1), (x.T.copy(), 0))
            for median in (rb.median, bn.median)
        }
        row(length, *[1e6 * time / x.size for time in race(calls).values()])


def windows(_):
    header("Window", "Ours, ms", "Fastest peer", "Its ms", "Ratio")
    x = data.sample(1_000_000)
    for window in (3, 5, 11, 21, 31, 33, 65, 101, 127, 129, 301, 1001, 10_001, 100_001):
        if window < len(x):
            rivals = {peer: prepare(x) for peer, prepare in peers.rolling_medians(window).items()}
            times = race({"ours": rb.rolling(x, window).median, **rivals})
            best = min(rivals, key=times.get)
            row(window, times["ours"], best, times[best], times[best] / times["ours"])


if __name__ == "__main__":
    reports = {report.__name__: report for report in (targets, orders, reads, lanes, windows)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", nargs="?", choices=reports, default="targets")
    parser.add_argument("--only", default="", help="a regular expression for workload names")
    options = parser.parse_args()
    reports[options.report]({k: v for k, v in WORKLOADS.items() if re.search(options.only, k)})
