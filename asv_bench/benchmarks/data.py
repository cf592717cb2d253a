"""Benchmark inputs. ROBUSTLY_BENCH_SMALL=1 shrinks them, to check that the suite runs."""

import os
import time
from pkgutil import resolve_name

import numpy as np

SMALL = os.environ.get("ROBUSTLY_BENCH_SMALL") == "1"
ORDERS = (
    "random", "sorted", "reversed", "rotated", "organ-pipe", "periodic", "constant",
    "two-valued", "heavy-tailed", "integer",
)  # fmt: skip


def contaminated(shape, seed=0):
    """Standard normal values, of which 5% are ten times as spread."""
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(shape)
    values[rng.random(shape) < 0.05] *= 10
    return values


def with_nulls(values):
    """As a polars Series in which 2% are null."""
    places = np.random.default_rng(2).choice(len(values), -(-len(values) // 50), replace=False)
    return resolve_name("polars.Series")(values).scatter(np.sort(places), None)


def sample(shape, order="random", dtype=np.float64):
    shape = tuple(np.atleast_1d(shape))
    if SMALL:
        shape = tuple(min(size, 12_000 if len(shape) == 1 else 40) for size in shape)
    x = contaminated(shape).ravel()
    rng = np.random.default_rng(1)
    arrange = {
        "random": lambda: x,
        "sorted": lambda: np.sort(x),
        "reversed": lambda: np.sort(x)[::-1].copy(),
        "rotated": lambda: np.roll(np.sort(x), -1),
        "organ-pipe": lambda: np.r_[np.sort(x[::2]), np.sort(x[1::2])[::-1]],
        "periodic": lambda: np.resize(x[:64], x.size),
        "constant": lambda: np.full(x.size, 0.7),
        "two-valued": lambda: np.where(x > 0, 1.0, 2.0),
        "heavy-tailed": lambda: rng.standard_cauchy(x.size),
        "integer": lambda: np.rint(100 * x),
    }
    return arrange[order]().reshape(shape).astype(np.int64 if order == "integer" else dtype)


def stack(side, order="random", missing=0.0):
    frames = sample((25, side, side), order, np.float32)
    if missing and frames.dtype.kind == "f":
        frames[np.random.default_rng(2).random(frames.shape) < missing] = np.nan
    return frames


def grouped(size, groups, order="random"):
    values = sample(size, order)
    return values, np.random.default_rng(3).integers(0, groups, len(values))


def regression(rows, columns):
    """A linear model with unit coefficients, and contaminated errors."""
    errors = sample(rows)
    design = np.random.default_rng(4).standard_normal((len(errors), columns))
    return design, design.sum(axis=1) + errors


def factor(rows, levels):
    """Indicators of a factor with an effect for each level, and contaminated errors."""
    errors = sample(rows)
    level = np.random.default_rng(4).integers(0, min(levels, len(errors) // 30), len(errors))
    return 1.0 * (level[:, None] == np.arange(1, level.max() + 1)), level + errors


def cloud(rows, columns):
    """Normal rows, of which 5% are shifted far away."""
    points = regression(rows, columns)[0]
    points[::20] += 6
    return points


class Generated:
    """A factory of the same ``count`` chunks each time, which notes how long making them took."""

    def __init__(self, count):
        self.count, self.length, self.seconds = count, 10_000 if SMALL else 1_000_000, 0.0
        self.size = count * self.length

    def __call__(self):
        for seed in range(self.count):
            start = time.perf_counter()
            chunk = np.random.default_rng(seed).standard_normal(self.length)
            self.seconds += time.perf_counter() - start
            yield chunk
