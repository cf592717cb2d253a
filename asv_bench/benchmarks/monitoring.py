"""Workloads for monitoring."""

from functools import partial
from pkgutil import resolve_name

import numpy as np

import robustly as rb

from . import data
from .peers import FIVE
from .workload import Workload

_KEYS, _WINDOW, _EACH = (50 if data.SMALL else 5000), 288, 12


def _req(x):
    def quantiles():
        sketch = resolve_name("datasketches.req_floats_sketch")()
        sketch.update(single)
        return sketch.get_quantiles(list(FIVE))

    single = x.astype(np.float32)
    return quantiles


def _sensors(order="random"):
    """A scorer whose windows are full, what filled them, and a batch."""
    size, held = _KEYS * (_WINDOW + _EACH), _KEYS * _WINDOW
    x, keys = np.resize(data.sample(size, order), size), np.arange(size) % _KEYS
    scorer = rb.StreamScorer(_WINDOW)
    scorer.score(x[:held], keys=keys[:held])
    return scorer, x, keys, held


def _score(sensors):
    scorer, x, keys, held = sensors
    return scorer.score(x[held:], keys=keys[held:])


def _polars_medians(sensors):
    _, x, keys, held = sensors
    frame = resolve_name("polars.DataFrame")({"x": x, "key": keys})
    medians = resolve_name("polars.col")("x").rolling_median(_WINDOW).over("key")
    return lambda: frame.select(medians)[held:]


def _history(order="random"):
    x = data.sample(10_000, order)
    return x + 100 + 4 * (np.arange(len(x)) * 10 // len(x) % 2)


def _detect_steps(x):
    return partial(resolve_name("asv.step_detect.detect_steps"), x.tolist())


# fmt: off
MONITORING = {
    "relative sketch, 1e6": Workload(
        partial(data.sample, 1_000_000),
        lambda x: rb.RelativeSketch().update_many(x).quantile(FIVE),
        {"DataSketches REQ": _req}, 15, 60, 0.25),
    "live scores, 60,000 points of 5,000 keys": Workload(
        _sensors, _score, {"polars' median": _polars_medians}, 2, 10, None),
    "change points, 1e4": Workload(
        _history, rb.changepoints, {"asv": _detect_steps}, 20, 200, None),
}
# fmt: on
