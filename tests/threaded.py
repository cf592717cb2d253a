"""For the tests of work that threads share."""

import contextlib
from unittest import mock

import numpy as np

from robustly._jit import threads

SHAPES = {
    "random": lambda rng, n: rng.standard_normal(n),
    "sorted": lambda rng, n: np.sort(rng.standard_cauchy(n)),
    "reversed": lambda rng, n: -np.arange(float(n)),
    "constant": lambda rng, n: np.full(n, 0.7),
    "few values": lambda rng, n: rng.integers(-2, 3, n) * rng.choice([-1.0, 1.0], n),
    "mostly tied": lambda rng, n: np.where(rng.random(n) < 0.8, 1.0, rng.standard_normal(n)),
    "infinite": lambda rng, n: rng.random(n) * rng.choice([1, 1, 1, 1, np.inf, -np.inf], n),
}


@contextlib.contextmanager
def planned_for(count):
    """Work is divided as for this many cores, and runs on those that there are."""
    with (
        mock.patch.object(threads, "most", lambda: count),
        mock.patch.object(threads, "ledger", threads.Ledger()),
        mock.patch.object(threads.Ledger, "note", lambda *_: None),
        threads.limited(count),
    ):
        yield
