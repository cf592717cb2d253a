"""What asv tracks from commit to commit."""

from functools import partial

import numpy as np

import robustly as rb

from . import data, measure
from .workloads import WORKLOADS

_STATISTICS = ["median", "mad", "trimmed_mean", "huber_location", "var"]


class _Warm:
    """Times ``self.call``, which has run once, so that compiling is never counted."""

    timeout = 600

    def setup(self, *params):
        self.call = self.prepare(*params)
        self.call()

    def time_call(self, *_):
        self.call()


class Workloads(_Warm):
    params, param_names = [list(WORKLOADS)], ["workload"]

    def prepare(self, name):
        return partial(WORKLOADS[name].ours, WORKLOADS[name].make())

    def peakmem_call(self, _):
        self.call()

    def track_extra_memory(self, _):
        return measure.extra_memory(self.call)

    track_extra_memory.unit = "bytes"


class Peers:
    params, param_names, timeout = [list(WORKLOADS)], ["workload"], 600

    def setup(self, name):
        workload = WORKLOADS[name]
        x = workload.make()
        self.calls = {peer: prepare(x) for peer, prepare in workload.peers.items()}
        self.calls["ours"] = partial(workload.ours, x)

    def track_share_of_fastest_peer(self, name):
        """The inverse of the speed-up, since asv takes a rise for a regression."""
        times = WORKLOADS[name].race(self.calls)
        return times.pop("ours") / min(times.values())

    track_share_of_fastest_peer.unit = "our time / theirs"


class Orders(_Warm):
    params = [
        ["median, 1e6", "MAD, 1e6", "rolling median, window 1,001", "median, 2000x1000, axis 1"],
        list(data.ORDERS),
    ]
    param_names = ["workload", "order"]

    def prepare(self, name, order):
        return partial(WORKLOADS[name].ours, WORKLOADS[name].make(order))


class Sizes(_Warm):
    params = [_STATISTICS, [5, 100, 10_000, 100_000, 1_000_000, 10_000_000]]
    param_names = ["statistic", "size"]

    def prepare(self, statistic, size):
        return partial(getattr(rb, statistic), data.sample(size))


class Threads(_Warm):
    params = [["median, 1e7", "stack median, 25x512x512", "rolling median, window 101"], [1, 2, 4]]
    param_names = ["workload", "threads"]

    def prepare(self, name, threads):
        x = WORKLOADS[name].make()

        def call():
            with rb.threads(threads):
                WORKLOADS[name].ours(x)

        return call


class SingleUpdates(_Warm):
    params, param_names = [["RunningStats", "RunningMedian", "SlidingWindow"]], ["accumulator"]

    def prepare(self, name):
        accumulator = rb.SlidingWindow(101) if name == "SlidingWindow" else getattr(rb, name)()
        values = data.sample(1000).tolist()

        def thousand_updates():
            for value in values:
                accumulator.update(value)

        return thousand_updates


class StartUp:
    params, param_names, timeout = [list(measure.STARTS)], ["case"], 600

    def track_multiple_of_trivial_numba(self, name):
        ours, trivial = measure.start_seconds(measure.STARTS[name])
        return ours / trivial

    track_multiple_of_trivial_numba.unit = "multiple"


class Reference:
    """Against a Rust implementation on an Apple M-series machine; 1 means level with it.

    Its times tell the order of magnitude only. Its ratios carry over between machines.
    """

    MILLISECONDS = {"median": 2.0, "sort": 14.0, "MAD": 2.6, "Huber": 2.8}
    params = [["median", "sort", "MAD", "Huber", "median / sort", "MAD / median", "Huber / MAD"]]
    param_names, timeout = ["quantity"], 600

    def track_multiple_of_reference(self, quantity):
        x, names = data.sample(1_000_000), quantity.split(" / ")
        functions = {
            "median": rb.median,
            "sort": np.sort,
            "MAD": rb.mad,
            "Huber": rb.huber_location,
        }
        times = measure.race({name: partial(functions[name], x) for name in names})
        first, *rest = (times[name] / self.MILLISECONDS[name] for name in names)
        return first / np.prod(rest)

    track_multiple_of_reference.unit = "multiple"
