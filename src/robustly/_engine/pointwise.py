"""Results in the shape of the data, from each point and two statistics of its sample."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple, get_type_hints

import numpy as np

from .._drivers import points
from .._drivers.points import Operands, Scoring
from .._drivers.shards import workers_for
from .._jit.compile import kernel
from .._jit.memory import data_address
from .._jit.types import Real
from .._kernels.status import ALARM
from .diagnostics import warn
from .gate import Mask
from .layout import lay_out_points, memory_order

# How a result may be annotated, beside `Real`. Each is 1 or 0.
Flag = Annotated[Real, "flag"]
Alarm = Annotated[Real, "alarm"]  # Not kept: any 1 gives the formula's warning. It comes last.

SHORT_VECTOR = points.BLOCK * points.BLOCKS_PER_SHARD  # Up to here, it needs no layout.
NO_SCORING = Scoring(0, np.empty(0), np.empty((0, 2), np.int64))
_NO_CODES = np.empty(0, np.int32)
_NO_PAIRS = np.empty((0, 2))
_NO_LAYOUTS = np.empty((0, 0, 0), np.int64)


@dataclasses.dataclass(frozen=True, eq=False)
class PointFormula:
    formula: Callable[..., Any]
    kinds: tuple[Any, ...]  # The annotations of its results.
    parameters: int
    warning: str

    @functools.cached_property
    def address(self) -> int:
        return points.bind_points(self.formula, (0.0,) * self.parameters).address

    def __reduce__(self) -> str:
        return self.formula.__qualname__

    def __call__(self, *params: float) -> "Pointwise":
        if len(params) != self.parameters:
            raise TypeError(f"{self.formula.__name__} takes {self.parameters} parameters")
        return Pointwise(self, params)


def declare_points(warning: str = "") -> Callable[[Callable[..., Any]], PointFormula]:
    """Declare ``formula(x, first, second, *parameters) -> results``, on vectors."""

    def decorate(formula: Callable[..., Any]) -> PointFormula:
        *arguments, returns = get_type_hints(formula, include_extras=True).values()
        several = hasattr(returns, "_fields")
        kinds = get_type_hints(returns, include_extras=True).values() if several else [returns]
        if len(kinds) > points.MOST_RESULTS:
            raise TypeError(f"cannot declare {formula.__name__}: it has too many results")
        declared = PointFormula(kernel(formula), tuple(kinds), len(arguments) - 3, warning)
        vars(declared)["__module__"] = formula.__module__  # Where pickle looks for it.
        return declared

    return decorate


class Pointwise(NamedTuple):
    declared: PointFormula
    params: tuple[float, ...]

    def dtypes(self, dtype: np.dtype) -> list[np.dtype]:
        kinds = self.declared.kinds
        return [np.dtype(bool) if kind == Flag else dtype for kind in kinds if kind != Alarm]

    def scoring(self, results: Sequence[np.ndarray]) -> Scoring:
        targets = [(data_address(result), result.itemsize) for result in results]
        targets += [(0, 0)] * (len(self.declared.kinds) - len(results))
        return Scoring(self.declared.address, np.array(self.params, float), np.array(targets))

    def report(self, status: int) -> None:
        if status & ALARM:
            warn(self.declared.warning, RuntimeWarning)


class ByCode(NamedTuple):
    """Operands for a vector whose points each belong to a group."""

    codes: np.ndarray
    pairs: np.ndarray  # A row for each code.


def _are_single(operands: Sequence[Any]) -> bool:
    return not isinstance(operands, ByCode) and all(
        getattr(operand, "shape", None) == (1,) for operand in operands
    )


def score_vector(
    pointwise: Pointwise, values: np.ndarray, dtypes: Sequence[np.dtype], *operands: float
) -> list[np.ndarray]:
    results = [np.empty(len(values), dtype) for dtype in dtypes]
    scoring = pointwise.scoring(results)
    pointwise.report(points.score_vector.call(scoring, values.astype(np.float64), *operands))
    return results


def score_array(
    pointwise: Pointwise,
    values: np.ndarray,
    masks: Sequence[Mask],
    dtypes: Sequence[np.dtype],
    operands: Sequence[Any],
) -> list[np.ndarray]:
    """``operands`` is a `ByCode`, or two planes that broadcast against the values."""
    if values.ndim == 1 and len(values) <= SHORT_VECTOR and not masks and _are_single(operands):
        return score_vector(pointwise, values, dtypes, *[float(plane[0]) for plane in operands])
    axes = memory_order(values, range(values.ndim))
    results = [np.empty([values.shape[axis] for axis in axes], dtype) for dtype in dtypes]
    if values.size:
        by_code = isinstance(operands, ByCode)
        planes = [] if by_code else [np.asarray(plane, np.float64) for plane in operands]
        layout, layouts = lay_out_points(values, masks, planes, axes)
        given = (
            Operands(_NO_LAYOUTS, *operands) if by_code else Operands(layouts, _NO_CODES, _NO_PAIRS)
        )
        together, cuts = max(points.BLOCK // layout.length, 1), -(-layout.length // points.BLOCK)
        blocks = -(-layout.lanes // together) * cuts
        shards = -(-blocks // points.BLOCKS_PER_SHARD)
        cost, scoring = values.size * len(dtypes), pointwise.scoring(results)
        workers = workers_for(shards, cost)
        pointwise.report(
            points.score_points.run(
                shards, workers, cost, scoring, layout.table, layout.lanes, given
            )
        )
    back = sorted(range(len(axes)), key=axes.__getitem__)
    return [result.transpose(back) for result in results]
