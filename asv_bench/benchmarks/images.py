"""Workloads for images and cubes."""

from functools import partial
from pkgutil import resolve_name

import numpy as np

import robustly as rb

from . import data
from .peers import calling
from .workload import Workload


def image(shape=(1024, 1024), order="random", missing=0.0, dtype=np.float32):
    x = data.sample(shape, order)
    if np.dtype(dtype).kind == "u":
        x = np.clip((x / 8 + 0.5) * np.iinfo(dtype).max, 0, np.iinfo(dtype).max)
    x = x.astype(np.int16 if order == "integer" and not missing else dtype)
    if missing:
        x[np.random.default_rng(2).random(x.shape) < missing] = np.nan
    return x


def _diplib(side):
    def prepare(x):
        dip = resolve_name("diplib")
        kernel = dip.Kernel([side] * x.ndim, "rectangular")
        return lambda: np.asarray(dip.MedianFilter(x, kernel, ["zero order"]))

    return prepare


def filter_rivals(side, dtype=np.float32, dimensions=2):
    """OpenCV is by far the fastest, where it can run at all."""
    if dimensions == 2 and (dtype == np.uint8 or (side <= 5 and dtype != np.float64)):
        return {"OpenCV": calling("cv2.medianBlur", side)}
    return {"DIPlib": _diplib(side)}


def _filter(side, must, goal, shape=(1024, 1024)):
    ours = partial(rb.median_filter, size=side, mode="nearest")
    rivals = filter_rivals(side, dimensions=len(shape))
    return Workload(partial(image, shape), ours, rivals, must, goal)


def _sep(x):
    def maps():
        found = resolve_name("sep.Background")(x)
        return found.back(), found.rms()

    return maps


def _sky(x):
    found = rb.background(x)
    return found.level, found.noise


def _all_slopes(y):
    first, second = np.triu_indices(len(y), 1)
    runs, median = (second - first)[:, None, None], resolve_name("bottleneck.median")
    return lambda: median((y[second] - y[first]) / runs, 0)


# fmt: off
IMAGES = {
    "median filter 3x3": _filter(3, 0.8, 2),
    "median filter 5x5": _filter(5, 1.3, 6),
    "median filter 9x9": _filter(9, 25, 400),
    "median filter 31x31": _filter(31, 15, 120),
    "median filter 63x63": _filter(63, 25, 80),
    "median filter 3x3x3": _filter(3, 35, 100, (64, 128, 128)),
    "Hampel filter 5x5, 2% NaN": Workload(
        partial(image, (1024, 1024), missing=0.02), partial(rb.hampel_filter, window=(5, 5)),
        {"SciPy's median": calling("scipy.ndimage.median_filter", 5)}, 15, 50, None),
    "background, 2048x2048": Workload(
        partial(image, (2048, 2048)), _sky, {"SEP": _sep}, 1.3, 4, 0.25),
    "trend, 40x100x100": Workload(
        partial(data.sample, (40, 100, 100)), lambda y: rb.trend(y, axis=0).slope,
        {"NumPy and bottleneck": _all_slopes}, 4, 15),
}
# fmt: on
