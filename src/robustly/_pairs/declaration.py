"""The declaration of a statistic of two variables."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, get_type_hints

import numpy as np

from .._core.estimator import Count, example_of
from .._core.kinds import NUMBER, Kind
from .._jit.compile import kernel
from .._jit.entry import Entry, family
from .._jit.instructions.records import flattened, read_record, write_record
from .._jit.types import Floats
from .kernels.comoments import FIELDS, Comoments, Products, comoments_of, products_of
from .kernels.formulas import PairJob, Pairs
from .kernels.sliding_products import SINGLY, STRIPS, WAYS, WHOLE, bind_products, products_space

LONG = 1 << 16  # A longer sample keeps all threads busy by itself.
SUMMED_STRIPS = 2048  # Up to here, count windows slide along eight strips at once.


class Slider(NamedTuple):
    """The equivalent of a formula for a block of windows, as `roll_pairs` calls it."""

    entry: Entry
    space: Callable[[int, int, int], int]  # From its windows, its rows and the longest window.
    cost: Callable[[int], int]  # Of a window of some length.


class Scores(NamedTuple):
    """For a formula that is the cosine between scores, which a matrix finds once a column."""

    of_column: Callable[[Floats, Floats, Floats], None]  # From values to scores, with a spare.
    with_gaps: Callable[[PairJob, np.ndarray, np.ndarray], None] | None = None  # Fills a matrix.


@dataclasses.dataclass(frozen=True, eq=False)
class PairFormula:
    """Made by `declare_pairs`. Calling it with its parameters gives the statistic."""

    formula: Callable[..., Any]
    like: tuple[Any, ...]  # A value of each parameter's type.
    slots: int
    count_slot: int
    takes_products: bool
    gives: Kind
    cost: Callable[[int], int]
    workspace: Callable[[int], int]
    long: Callable[..., Sequence[float] | float] | None
    sliding: Slider | None
    scores: Scores | None

    def __reduce__(self) -> str:
        return self.formula.__qualname__

    def __call__(self, *arguments: object) -> "PairStatistic":
        params = np.array(list(flattened(arguments)), np.float64)
        if len(params) != len(list(flattened(self.like))):
            raise TypeError(f"{self.formula.__name__} takes {len(self.like)} parameters")
        longest = LONG if self.takes_products or self.long else 2**62
        return PairStatistic(self, arguments, params, longest)


class PairStatistic(NamedTuple):
    declared: PairFormula
    arguments: tuple[Any, ...]
    params: np.ndarray  # The same, for compiled code.
    longest: int  # Longer samples are not given to the formula.
    least: int = 1  # Fewer pairs than this give NaN.
    slides_up_to: int = 2**62  # Longer windows are each taken afresh.

    def slider(self, by_count: bool, reach: int, failures: int) -> Slider | None:
        """The quickest that suits, after those that have found the values out of range."""
        if not self.declared.takes_products:
            return self.declared.sliding if reach <= self.slides_up_to else None
        way = WHOLE if reach == self.least else STRIPS
        in_strips = by_count and reach <= SUMMED_STRIPS
        return _products_slider(self.declared, way + failures if in_strips else SINGLY)

    def job(self, room: int, omit: bool) -> PairJob:
        own = self.declared
        address = _on_pairs(own).address
        return PairJob(address, own.slots, own.count_slot, room, omit, self.least, self.params)


FORMULAS: list[PairFormula] = []


def of_products() -> list[tuple[PairFormula]]:
    return [(declared,) for declared in FORMULAS if declared.takes_products]


@kernel
def _as_they_are(pairs: Pairs) -> Pairs:
    return pairs


@kernel
def _as_products(pairs: Pairs) -> Products:
    return products_of(comoments_of(pairs.x, pairs.y))


@family(lambda: [(declared,) for declared in FORMULAS])
def _on_pairs(declared: PairFormula) -> Entry:
    formula, like = declared.formula, declared.like
    sample_of = _as_products if declared.takes_products else _as_they_are

    def on_pairs(pairs: Pairs, params: Floats, out: Floats) -> int:
        write_record(out, 1, formula(sample_of(pairs), *read_record(like, params, 1)))
        return 0

    return Entry(on_pairs, formula.__name__)


@family(lambda: [(*one, way) for one in of_products() for way in WAYS])
def _sliding_products(declared: PairFormula, way: int) -> Entry:
    return bind_products(declared.formula, declared.like, way)


@functools.cache
def _products_slider(declared: PairFormula, way: int) -> Slider:
    return Slider(
        _sliding_products(declared, way),
        lambda windows, _, reach: products_space(windows, reach, way != SINGLY),
        lambda _: 20 if way == SINGLY else 5,
    )


def declare_pairs(
    *,
    gives: Kind = NUMBER,
    cost: Callable[[int], int] = lambda size: 2 * size,
    workspace: Callable[[int], int] = lambda size: 0,
    long: Callable[..., Sequence[float] | float] | None = None,
    sliding: Slider | None = None,
    scores: Scores | None = None,
) -> Callable[[Callable[..., object]], PairFormula]:
    """Declare ``formula(sample, *parameters) -> results``, where the sample is `Pairs`.

    One that takes `Products` instead, without a branch, needs nothing more to slide, to merge and
    to fill a matrix. ``cost`` in nanoseconds and ``workspace`` in floats follow from a sample's
    size. ``long`` is an equivalent in Python, which shares a long sample among threads.
    """

    def decorate(formula: Callable[..., object]) -> PairFormula:
        sample, *parameters, returns = get_type_hints(formula, include_extras=True).values()
        if sample not in (Pairs, Products):
            raise TypeError(f"cannot declare {formula.__name__}: it must take Pairs or Products")
        several = hasattr(returns, "_fields")
        kinds = (
            list(get_type_hints(returns, include_extras=True).values()) if several else [returns]
        )
        slots, count_slot = len(kinds), kinds.index(Count) if Count in kinds else -1
        if returns is Comoments:
            slots, count_slot = FIELDS, 0
        shape = tuple(map(example_of, parameters)), slots, count_slot, sample is Products
        declared = PairFormula(
            kernel(formula), *shape, gives, cost, workspace, long, sliding, scores
        )
        vars(declared)["__module__"] = formula.__module__  # Where pickle looks for it.
        FORMULAS.append(declared)
        return declared

    return decorate
