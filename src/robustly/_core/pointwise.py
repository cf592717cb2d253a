"""Results in the shape of the data, from each point and two statistics of its sample."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Annotated, NamedTuple, TypeAlias, get_type_hints

import numpy as np

from .._jit.compile import kernel
from .._jit.entry import Entry, family
from .._jit.types import Real
from .._kernels.status import ALARM
from .data.arrays import Array
from .data.gate import FLOAT64
from .data.layout import (
    MOST_KEPT,
    NO_LAYOUT,
    Arrays,
    Shape,
    Storage,
    class_of,
    lay_out_points,
    memory_order,
)
from .diagnostics import warn
from .drivers import points
from .drivers.binding import NO_FLOATS
from .drivers.points import Coded
from .types import Plane

# How a result may be annotated, beside `Real`. Each is 1 or 0.
Flag = Annotated[Real, "flag"]
Alarm = Annotated[Real, "alarm"]  # Not kept: any 1 gives the formula's warning. It comes last.

NO_SCORING = 0, NO_FLOATS, NO_LAYOUT
UNCODED = Coded(np.empty(0, np.int32), np.empty((0, 2)))
_FORMULAS: list["PointFormula"] = []


@dataclasses.dataclass(frozen=True, eq=False)
class PointFormula:
    formula: Callable[..., object]
    kinds: tuple[object, ...]  # The annotations of its results.
    parameters: int
    warning: str

    @functools.cache  # noqa: B019 (formulas are never freed)
    def dtypes(self, dtype: np.dtype) -> list[np.dtype]:
        return [np.dtype(bool) if kind == Flag else dtype for kind in self.kinds if kind != Alarm]

    @functools.cache  # noqa: B019
    def target(self, dtype: np.dtype) -> tuple[int, np.ndarray, list[np.dtype]]:
        """Its address, the table for `Scoring.targets`, and the dtypes of those."""
        rows = [(Alarm in self.kinds, 0, 0), *[(0, own.itemsize, 0) for own in self.dtypes(dtype)]]
        return _on_points(self).address, np.array(rows, np.int64), self.dtypes(dtype)

    def __reduce__(self) -> str:
        return self.formula.__qualname__

    def __call__(self, *params: float) -> "Pointwise":
        if len(params) != self.parameters:
            raise TypeError(f"{self.formula.__name__} takes {self.parameters} parameters")
        return Pointwise(self, np.array(params, np.float64))


@family(lambda: [(declared,) for declared in _FORMULAS])
def _on_points(declared: PointFormula) -> Entry:
    return points.bind_points(declared.formula, (0.0,) * declared.parameters)


def declare_points(warning: str = "") -> Callable[[Callable[..., object]], PointFormula]:
    """Declare ``formula(x, first, second, *parameters) -> results``, on vectors."""

    def decorate(formula: Callable[..., object]) -> PointFormula:
        *arguments, returns = get_type_hints(formula, include_extras=True).values()
        several = hasattr(returns, "_fields")
        kinds = get_type_hints(returns, include_extras=True).values() if several else [returns]
        if len(kinds) > points.MOST_RESULTS:
            raise TypeError(f"cannot declare {formula.__name__}: it has too many results")
        declared = PointFormula(kernel(formula), tuple(kinds), len(arguments) - 3, warning)
        vars(declared)["__module__"] = formula.__module__  # Where pickle looks for it.
        _FORMULAS.append(declared)
        return declared

    return decorate


class Pointwise(NamedTuple):
    declared: PointFormula
    params: np.ndarray

    def scoring(self, dtype: np.dtype, shape: Shape) -> tuple[tuple, list[np.ndarray]]:
        """A `Scoring`, and the new arrays that it fills."""
        address, table, dtypes = self.declared.target(dtype)
        results = []
        for own in dtypes:  # Quicker than a comprehension, which is a call.
            results.append(np.empty(shape, own))
        return (address, self.params, (table, *results)), results

    def report(self, status: int) -> None:
        if status & ALARM:
            warn(self.declared.warning, RuntimeWarning)


# From a formula, the arrays of the data, two operands and any codes, to the results.
Scorer: TypeAlias = Callable[[Pointwise, Arrays, np.ndarray, np.ndarray, Coded], list[np.ndarray]]


def _broadcast(shape: Shape, own: Shape, strides: Shape) -> Storage:
    steps = [stride * (size > 1) for size, stride in zip(own, strides, strict=True)]
    return shape, FLOAT64, (*[0] * (len(shape) - len(own)), *steps), ()


@functools.lru_cache(MOST_KEPT)
def plan_scores(
    declared: PointFormula, dtype: np.dtype, storage: Storage, *operands: tuple[Shape, Shape]
) -> Scorer:
    """The arrays must be views of our own. The operands are float64, and broadcast against them."""
    shape, _, strides, _ = storage
    if 0 in shape:
        return lambda pointwise, *_: pointwise.scoring(dtype, shape)[1]
    axes = memory_order(strides, range(len(shape)))
    layout, *others = lay_out_points(axes, storage, *[_broadcast(shape, *o) for o in operands])
    together, cuts = max(points.BLOCK // layout.length, 1), -(-layout.length // points.BLOCK)
    shards = -(-(-(-layout.lanes // together) * cuts) // points.BLOCKS_PER_SHARD)
    cost = layout.lanes * layout.length * len(declared.kinds)
    launch = points.score_points.planned(shards, cost, 0, layout.lanes)
    table = layout.open_ended() if len(shape) == 1 else layout.table
    firsts, seconds = (other.table[0] for other in others)
    made = tuple(shape[axis] for axis in axes) if len(shape) != 1 else None  # Vectors vary.
    order = None if axes == tuple(range(len(shape))) else np.argsort(axes)

    def run(
        pointwise: Pointwise, arrays: Arrays, first: np.ndarray, second: np.ndarray, coded: Coded
    ) -> list[np.ndarray]:
        scoring, results = pointwise.scoring(dtype, arrays[0].shape if made is None else made)
        if status := launch(scoring, table + arrays, (firsts, first), (seconds, second), coded):
            pointwise.report(status)
        return results if order is None else [result.transpose(order) for result in results]

    return run


_common_shape = functools.lru_cache(MOST_KEPT)(np.broadcast_shapes)


def score_array(
    pointwise: Pointwise,
    dtype: np.dtype,
    data: Array,
    first: Plane,
    second: Plane,
    coded: Coded = UNCODED,
) -> Sequence[np.ndarray]:
    (shape, *lying), arrays = data.held()
    first, second = np.asarray(first, FLOAT64).view(), np.asarray(second, FLOAT64).view()
    if _common_shape(shape, first.shape, second.shape) != shape:
        raise ValueError("x has changed its shape; make its groups or windows again")
    given = (first.shape, first.strides), (second.shape, second.strides)
    run = plan_scores(pointwise.declared, dtype, (class_of(shape), *lying), *given)
    return run(pointwise, arrays, first, second, coded)
