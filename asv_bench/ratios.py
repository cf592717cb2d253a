"""Time each workload beside its rivals, in turns, and print the speed-ups beside their targets."""

import argparse
import re
import tempfile
import tracemalloc
from functools import partial

import bottleneck as bn
import numpy as np
from benchmarks import data, images, measure, peers, sweeps
from benchmarks.cores import CORES, MANY_CORES, OTHERS, on_two_threads, serial_share
from benchmarks.measure import race
from benchmarks.report import header, row
from benchmarks.workloads import WORKLOADS

import robustly as rb


def check_agreement(ours, theirs, tolerance):
    ours, theirs = np.asarray(ours, float).ravel(), np.asarray(theirs, float).ravel()
    defined = ~np.isnan(ours)  # Peers differ in how they begin a rolling window.
    assert defined.any()
    np.testing.assert_allclose(ours[defined], theirs[defined], tolerance, tolerance)


def targets(workloads):
    header("Workload", "Ours, ms", "Fastest peer", "Its ms", "Ratio", "Must", "Goal", "On 1 thread")
    for name, workload in workloads.items():
        x = workload.make()
        ours = partial(workload.ours, x)
        try:
            rivals = {peer: prepare(x) for peer, prepare in workload.peers.items()}
        except NotImplementedError as reason:
            row(name, f"skipped: {reason}")
            continue
        for rival in rivals.values() if workload.tolerance else ():
            check_agreement(ours(), rival(), workload.tolerance)
        times = workload.race({"ours": ours, "serial": measure.OnOneThread(ours), **rivals})
        best = min(rivals, key=times.get)
        ratio = times[best] / times["ours"]
        must = f"{workload.must}{' MISSED' * int(ratio < workload.must)}"
        serial = times[best] / times["serial"]
        row(name, times["ours"], best, times[best], ratio, must, workload.goal, serial)


def orders(workloads):
    header("Workload", "Random, ms", *data.ORDERS[1:])
    for name, workload in workloads.items():
        if workload.orders:
            calls = {order: partial(workload.ours, workload.make(order)) for order in data.ORDERS}
            times = list(race(calls).values())
            row(name, times[0], *[time / times[0] for time in times[1:]])


def reads(workloads):
    header("Workload", "Ours, ms", "One read (np.max), ms", "Reads")
    for name, workload in workloads.items():
        if isinstance(x := workload.make(), np.ndarray):
            ours, read = race({"ours": partial(workload.ours, x), "read": x.max}).values()
            row(name, ours, read, ours / read)


def sweep(_):
    """Our speed as a multiple of the fastest peer's, and then every cell that we lose."""
    header("Function", "Held as", *[f"{size:,}" for size in sweeps.SIZES])
    lost = []
    for name, holding in sweeps.ROWS:
        cells = {size: sweeps.measure_cell(name, holding, size) for size in sweeps.SIZES}
        row(name, holding, *[cell.ratio for cell in cells.values()])
        lost += [(name, holding, size, *cell) for size, cell in cells.items() if cell.ratio < 1]
    print()
    header("Lost", "Held as", "Size", "Ratio", "To", "Ours, ms")
    for cell in lost:
        row(*cell)


def lanes(_):
    header("Lane length", "Rows, ns a value", "bottleneck", "Columns, ns a value", "bottleneck")
    for length in (2, 3, 5, 9, 16, 25, 40, 64, 128, 256, 257, 1000, 4000, 20_000, 100_000):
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


def filters(_):
    """The fastest peer's time over ours, on 512x512. The largest windows take the peer minutes."""
    dtypes = np.float32, np.float64, np.uint16, np.uint8
    header("Side", *[dtype.__name__ for dtype in dtypes])
    for side in (3, 5, 7, 9, 11, 13, 15, 21, 31, 63, 101, 201):
        ratios = []
        for dtype in dtypes:
            x = images.image((512, 512), dtype=dtype)
            (prepare,) = images.filter_rivals(side, dtype).values()
            calls = {"ours": partial(rb.median_filter, x, side, mode="nearest"), "peer": prepare(x)}
            calls["ours"]()
            ours, peer = race(calls, 1 if side > 15 else 3).values()
            ratios.append(peer / ours)
        row(side, *ratios)


def frames(_):
    header("40 memory-mapped frames of 4096x4096 uint16", "Seconds", "Peak heap, MB")
    with tempfile.TemporaryDirectory() as folder:
        paths, frame = (
            [f"{folder}/{i}.npy" for i in range(40)],
            images.image((4096, 4096), dtype="u2"),
        )
        for shift, path in enumerate(paths):
            np.save(path, np.roll(frame, shift))
        mapped = [np.load(path, "r") for path in paths]
        for function in (rb.median, rb.trimmed_mean, rb.sigma_clip):
            function([own[:128] for own in mapped], axis=0)
            tracemalloc.start()
            seconds = measure.seconds(partial(function, mapped, axis=0))
            row(function.__name__, seconds, round(tracemalloc.get_traced_memory()[1] / 1e6))
            tracemalloc.stop()


def memory(workloads):
    header("Workload", "Extra peak RSS, MB")
    for name, workload in workloads.items():
        row(name, measure.extra_memory(partial(workload.ours, workload.make())) / 1e6)


def sizes(_):
    header("Statistic", "1e7, ms", "1e8, ms", "Growth", "Extra bytes a value at 1e7", "As float32")
    small, large = data.sample(10_000_000), data.sample(100_000_000)
    for function in (rb.median, rb.mad, rb.trimmed_mean, rb.huber_location, rb.var):
        few, many = race(
            {"1e7": partial(function, small), "1e8": partial(function, large)}
        ).values()
        extra = [measure.extra_memory(partial(function, x)) for x in (small, small.astype("f4"))]
        row(function.__name__, few, many, many / few, *[size / small.size for size in extra])


def cores(_):
    """The bound is Amdahl's, from the serial share and from launches that have too few shards."""
    header("Call", "One thread, ms", "Over two threads", "Serial share", f"Bound on {MANY_CORES}")
    listed = {name.partition(": ")[2]: workload[:2] for name, workload in CORES.items()}
    for name, (make, ours) in (listed | OTHERS).items():
        call = partial(ours, make())
        call()
        one, two = on_two_threads({"one": measure.OnOneThread(call), "two": call}).values()
        row(name, one, one / two, *serial_share(call))


def start(_):
    header("Fresh process", "Seconds", "Trivial Numba, seconds", "Multiple", "Limit")
    for name, case in measure.STARTS.items():
        ours, trivial = measure.start_seconds(case)
        row(name, ours, trivial, ours / trivial, case.limit)


def billion(_):
    header("Generated values", "Statistic", "Seconds", "Of which generating", "Peak RSS, MB")
    for count in (10, 20) if data.SMALL else (100, 1000):
        source = data.Generated(count)
        for function in (rb.median, rb.mad):
            function(rb.Chunks(data.Generated(2)))
            source.seconds = 0.0
            seconds = measure.seconds(partial(function, rb.Chunks(source)))
            peak = measure.resident("VmHWM") / 1e6
            row(f"{source.size:.0e}", function.__name__, seconds, source.seconds, peak)


if __name__ == "__main__":
    general = targets, orders, reads, memory, sizes, cores, start, billion
    reports = {
        report.__name__: report for report in (*general, sweep, lanes, windows, filters, frames)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", nargs="?", choices=reports, default="targets")
    parser.add_argument("--only", default="", help="a regular expression for workload names")
    options = parser.parse_args()
    reports[options.report]({k: v for k, v in WORKLOADS.items() if re.search(options.only, k)})
