"""What a formula may ask of its data, whichever way that is held.

Each kind of sample answers some of these questions. A formula runs on the kinds that answer all of
its own, which `Estimator` works out.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from .._jit.types import Floats, Real
from .losses import LossSums, Psi
from .moments import Moments
from .shape import Powers


class Sample(Protocol):
    def size(self) -> int:
        """The number of values, at least 1."""

    def middle(self) -> tuple[int, int]:
        """The ranks around the median."""

    def locate(self, q: float, method: int) -> tuple[int, int, float]:
        """The ranks around a quantile, and how far it lies from the first to the second."""

    def order_pair(self, low: int, high: int) -> tuple[Real, Real]:
        """The values at two ranks."""

    def deviation_pair(self, center: Real, low: int, high: int) -> tuple[Real, Real]:
        """The distances from a finite centre at two ranks."""

    def rank_sum(self, low: int, high: int, first: Real, last: Real, scale: Real) -> Real:
        """The scaled sum between two ranks, just after `order_pair` gave their values."""

    def prepare(self, low: float, high: float) -> None:
        """A hint that the ranks near two fractions will be wanted."""

    def anticipate(self, fractions: Floats) -> "Sample":
        """A sample to ask for the quantiles at these ascending fractions, and for nothing else."""

    def moments(self) -> Moments:
        """The size, mean, sum of squares and extremes."""

    def power_sums(self, center: Real, factor: Real) -> Powers:
        """Of half of each deviation from ``center``, times ``factor``."""

    def loss_sums(self, psi: Psi, center: float, scale: float) -> LossSums:
        """Sums over the scaled residuals."""

    def clamped_sum(self, center: float, scale: float, k: float) -> tuple[float, float]:
        """The sum of the scaled residuals clamped to k, and how many needed no clamping."""

    def mean_deviation(self, center: float) -> float:
        """The mean of the finite distances from a centre that half of the values equal."""

    def tied_shares(self, center: float) -> tuple[float, float, int]:
        """The shares that equal a finite centre and that are finitely far off; how many are off."""

    def slot(self, index: int) -> int:
        """Where result number ``index`` goes."""


class Listed(Sample, Protocol):
    """A sample that is one array in memory."""

    @property
    def values(self) -> Floats:
        """In any order, to read."""

    @property
    def workspace(self) -> Floats:
        """As many sample lengths of working space as the declaration asks for."""

    def ascending(self) -> "Listed":
        """The sample with its values in order."""

    def as_given(self) -> "Listed":
        """The sample in the order of the data, free to be overwritten. Ask it nothing else."""


class Accumulator(NamedTuple):
    """The equivalent of a formula for windows, which only ever adds values to a state."""

    empty: Callable[[Real], Real]  # From a zero, a state: a record with a ``size``.
    add: Callable[[Real, Real], Real]  # From a state and a value.
    finish: Callable[..., Real]  # From two states and the parameters, two results.
    rescaled: "Accumulator | None" = None  # A slower twin, for values whose squares leave float64.
    complete: "Accumulator | None" = None  # A quicker one, with no ``size``, for finite values.
    extremes: bool = False  # Whether it needs the least or the greatest value.
    merge: Callable[[Real, Real], Real] | None = None  # Two states into one, for boxes.
