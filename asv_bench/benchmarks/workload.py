"""One row of the table of workloads."""

from collections.abc import Callable
from typing import NamedTuple

from . import measure


class Workload(NamedTuple):
    make: Callable  # Takes ``order`` if ``orders`` is set.
    ours: Callable
    peers: dict[str, Callable]
    must: float
    goal: float
    tolerance: float | None = 1e-9  # Between the answers; None if the peer computes another thing.
    orders: bool = True
    race: Callable = measure.race
