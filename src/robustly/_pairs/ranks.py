"""The rank of each value in its slice, group or window."""

import functools
from typing import Literal, NamedTuple, get_args

import numpy as np

from .._containers.rounding import EXACT, Held
from .._core import checks
from .._core.data.arrays import Array, Data, Table
from .._core.data.gate import FLOAT64
from .._core.data.layout import Layout, Shape, in_axis_order, lay_out
from .._core.diagnostics import refuse_nan
from .._core.drivers.ordering import order_in_parallel
from .._core.labels.groups import Grouping
from .._core.types import Labelled
from .._groups.scope import Grouped
from .._kernels.block_order import position_bits
from .._kernels.missing import NO_RESULT
from .._kernels.status import HAS_NAN, OK
from .._scopes.scoped import Scoped, by_part
from .._slices.scope import Slices
from .._windows import scope as windows
from .declaration import LONG
from .kernels import orders
from .kernels.orders import DENSE, MOST_RANKED, ORDINAL, SHARD, Ranking
from .kernels.series import Series, rank_series
from .sharing import read_long, series_of, shared

RankMethod = Literal["average", "min", "max", "dense", "ordinal"]
METHODS = get_args(RankMethod)  # By their numbers.


class LongOrder(NamedTuple):
    order: np.ndarray
    bounds: np.ndarray  # Of its parts,
    distinct: np.ndarray  # and the distinct values before each bound.


def check_size(size: int) -> None:
    if size > MOST_RANKED:
        raise ValueError(f"ranks take at most {MOST_RANKED:,} values at once; got {size:,}")


def long_order(values: np.ndarray) -> LongOrder:
    """`order_of`, on all threads."""
    size, keys = len(values), np.empty(len(values))
    check_size(size)
    orders.tag_values.run(-(-size // SHARD), 0, size, values, keys)
    order_in_parallel(keys)
    order = keys[: keys.searchsorted(np.inf)].view(np.int64)
    tops = order[::SHARD] & -(1 << position_bits(size))
    bounds = np.union1d(order.searchsorted(tops), [0, len(order)])
    distinct = np.zeros(len(bounds), np.int64)
    if len(order):
        arguments = values, keys, bounds, distinct[1:]
        orders.list_parts.run(len(bounds) - 1, 0, 3 * size, *arguments, even=False)
    return LongOrder(order, bounds, distinct.cumsum())


def rank_in_place(values: np.ndarray, method: int, as_share: bool = False) -> None:
    order, bounds, distinct = long_order(values)
    if len(order):
        divisor = float(distinct[-1] if method == DENSE else len(order)) if as_share else 1.0
        arguments = order, bounds, distinct, Ranking(method, len(order), divisor), values
        orders.rank_parts.run(len(bounds) - 1, 0, 3 * len(order), *arguments, even=False)


class _Rule(NamedTuple):
    method: int
    as_share: bool
    omit: bool


def _rank_long(rule: _Rule, layout: Layout, series: Series, number: int, ranks: np.ndarray) -> int:
    run, status = slice(series.starts[number], series.stops[number]), OK
    for lane, target in enumerate(ranks):
        values = np.empty(run.stop - run.start) if len(series.order) else target[run]
        if read_long(layout, lane, series, number, values) and not rule.omit:
            values[:], status = np.nan, HAS_NAN
        else:
            rank_in_place(values, rule.method, rule.as_share)
        if len(series.order):
            target[series.order[run]] = values
    return status


def _cost_of(size: int) -> int:
    return 15 * size


def _rank_array(
    rule: _Rule, axes: Shape, groups: Grouping | None, refuses_nan: bool, data: Array
) -> np.ndarray:
    storage, arrays = data.held()
    layout, status = lay_out(storage, axes, in_order=True).of(arrays), OK
    if groups is None:
        check_size(layout.length)
    given, ranks = series_of(groups, layout), np.empty((layout.lanes, layout.length))
    if groups is not None and groups.bounds[-1] < groups.rows:
        ranks[:, groups.order[groups.bounds[-1] :]] = NO_RESULT
    if ranks.size and (given is None or len(given.starts)):
        series, shards, count, cost, room, long = shared(layout, given, LONG, _cost_of)
        if count:
            arguments = *rule, series, shards, layout.table, ranks
            status = rank_series.run(count, 0, cost, *arguments, even=not given, space=2 * room)
        for number in long:
            status |= _rank_long(rule, layout, series, number, ranks)
    if status and refuses_nan:
        refuse_nan()
    dimensions = *layout.kept, *axes
    return in_axis_order(ranks.reshape(1, *[data.shape[a] for a in dimensions]), dimensions)


def kept_apart(data: Data, originals: object, axes: Shape) -> Data:
    """In the same order along ``axes``, with no two integers or times that round to one float."""
    if isinstance(originals, Held):
        rounded = originals.is_ambiguous(data.in_memory().as_floats())
        return data.with_values(originals.ranks()) if rounded else data
    if isinstance(data, Table) and axes == (0,):
        return Table(
            [kept_apart(own, None, axes).in_memory() for own in data.columns], data.shape[0]
        )
    if not isinstance(data, Array) or data.values.dtype.char not in "lLqQ":
        return data
    values = data.values
    if not values.size or -EXACT <= int(values.min()) <= int(values.max()) <= EXACT:
        return data
    ordered = np.sort(values, axis=None)
    if np.count_nonzero(np.diff(ordered)) == np.count_nonzero(np.diff(ordered.astype(FLOAT64))):
        return data
    return data.with_values(np.unique(values, return_inverse=True)[1].reshape(values.shape))


def _ranks_of(
    data: Data, rule: _Rule, axes: Shape, groups: Grouping | None, policy: str
) -> Labelled:
    data = data.with_shape()
    work = functools.partial(_rank_array, rule, axes, groups, policy == "raise")
    return data.in_lanes({axis: data.shape[axis] for axis in axes}, work, 1, FLOAT64)[0, ...]


@by_part
def _rank(scoped: Scoped, *, method: int, as_share: bool) -> Labelled:
    scope, policy, measure = scoped.scope, scoped.nan_policy, scoped.box.measure
    data = kept_apart(scoped.data, measure and measure.originals, scope.axes)
    if not isinstance(scope, windows.Windowed):
        rule = _Rule(method, as_share, policy == "omit")
        return scoped.shaped(_ranks_of(data, rule, scope.axes, scope.groups, policy))
    if method == ORDINAL:  # Places in the order of the whole lane break every tie.
        places = _ranks_of(data, _Rule(ORDINAL, False, True), scope.axes, None, policy)
        data = data.with_values(places)
    return windows.ranks(scoped, data, METHODS[method], as_share)


def rank(scoped: Scoped, method: str, pct: bool) -> Labelled:
    if not isinstance(scoped.scope, Slices | Grouped | windows.Windowed):
        raise TypeError(f"rank takes slices, groups or rolling windows; got {scoped.scope.name}")
    number = METHODS.index(checks.choice("method", method, METHODS))
    return _rank(scoped, method=number, as_share=checks.flag("pct", pct))
