"""Labelled correlations and covariances, and the methods of groups and windows that give them."""

import numpy as np

from .._containers.box import Box
from .._containers.unwrap import unwrap
from .._core import checks
from .._core.data.arrays import Data
from .._core.data.layout import Shape
from .._core.kinds import NUMBER, SQUARE
from .._core.types import Axis, Container, Integer, Labelled, NanPolicy, Number
from .._scopes.scoped import HasScope, Results, Scoped, by_part
from .._slices.scope import reducing
from . import correlations
from .correlations import CorrelationMethod
from .declaration import PairStatistic
from .matrix import MOST_COLUMNS, matrix_of, settled
from .ranks import check_size, kept_apart
from .scoped import SCOPES, lined_up, pair_planes, values_of, with_named


def _numbers_of(box: Box, data: Data, axes: Shape, statistic: PairStatistic) -> Data:
    """Their origin does not matter. Times have no covariance."""
    if box.measure is not None:
        box.measure.needs_zero(statistic.declared.gives)
    if not correlations.goes_by_order(statistic):
        return data
    return kept_apart(data, box.measure and box.measure.originals, axes)


def _with_length(values: Container, name: str) -> Container:
    """A dask Series does not know its length, which lining up needs."""
    if not (hasattr(values, "to_dask_array") and getattr(values, "ndim", 0) == 1):
        return values
    box = unwrap(values, name).opened()
    box.data = unwrap(vars(box.data)["array"].copy().compute_chunk_sizes()).data
    return box


def _at_least(statistic: PairStatistic, min_periods: Integer) -> PairStatistic:
    return statistic._replace(least=max(checks.integer("min_periods", min_periods, 0, 2**62), 1))


@by_part
def _with_other(scoped: Scoped, y: Container, *, statistic: PairStatistic) -> Labelled:
    other, axes = unwrap(_with_length(y, "y"), "y").opened(), scoped.scope.axes
    x = _numbers_of(scoped.box, scoped.data, axes, statistic)
    second = _numbers_of(other, other.data, axes, statistic)
    dtype = np.promote_types(scoped.data.dtype, other.data.dtype)
    planes = pair_planes(scoped, statistic, x, lined_up(scoped, other, values_of(second)), dtype)
    return scoped.placed(planes[0], NUMBER if statistic.declared.gives is NUMBER else SQUARE)


def _table_of(box: Box, along: int, statistic: PairStatistic) -> Data:
    """Columns of times, or of large integers, are each counted from an origin of their own."""
    parts = box.parts((along,)) if box.column_names else None
    if parts is None:
        return _numbers_of(box.opened(), box.opened().data, (along,), statistic).with_shape()
    columns = [_numbers_of(own.opened(), own.data, (0,), statistic) for own, _ in parts.values()]
    return unwrap(np.ma.column_stack([own.in_memory().as_masked() for own in columns])).data


def _matrix(statistic: PairStatistic, x: Container, axis: Axis, nan_policy: str) -> Labelled:
    box = unwrap(x)
    checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
    if len(box.extent) != 2:
        raise ValueError(
            f"without y, x must be a table with a column for each variable; got shape {box.extent}"
        )
    along = box.one_axis(0 if axis is None else axis)
    if (count := box.extent[1 - along]) > MOST_COLUMNS:
        raise ValueError(
            f"a matrix takes at most {MOST_COLUMNS:,} variables; got {count:,}: each is a column"
        )
    data = _table_of(box, along, statistic)
    if correlations.goes_by_order(statistic):
        check_size(data.shape[along])
    if data.is_lazy and 0 not in data.shape:
        from .lazy import lazy_matrix

        table = values_of(data)
        matrix = lazy_matrix(statistic, nan_policy, data.dtype, table.T if along else table)
    else:
        table = data.in_memory().viewed(np.transpose) if along else data.in_memory()
        matrix = settled(statistic, data.dtype, matrix_of(statistic, nan_policy, 0, table)[0])
    return box.labeller.dressed(box.labeller.pairwise(matrix, 1 - along), NUMBER)


def relate(
    statistic: PairStatistic,
    x: Container,
    y: Container,
    axis: Axis,
    min_periods: Integer,
    nan_policy: str,
) -> Labelled:
    """The statistic of ``x`` and ``y`` in whichever scope, or the matrix of a table."""
    statistic, whole = _at_least(statistic, min_periods), None
    if isinstance(x, HasScope):
        if not isinstance(x._scoped.scope, SCOPES):
            remedy = ": call its own .corr(y) or .cov(y)" if hasattr(x, "corr") else ""
            raise TypeError(
                f"pairs go in slices, groups or rolling windows; got {type(x).__name__}{remedy}"
            )
        if y is None:
            raise TypeError("groups and windows need y: values, or the name of a column")
        whole = x._whole
    elif y is None:
        return _matrix(statistic, x, axis, nan_policy)
    scoped, y = with_named(reducing(_with_length(x, "x"), axis, nan_policy, False), whole, y)
    return _with_other(scoped, y, statistic=statistic)


class PairMethods(HasScope[Results]):
    def _relate(
        self, statistic: PairStatistic, y: Container, least: Integer, nan_policy: str | None
    ) -> Results:
        own = HasScope[Results](self._scoped.under(nan_policy), self._whole)
        return relate(statistic, own, y, None, least, "propagate")

    def corr(
        self,
        y: Container,
        *,
        method: CorrelationMethod = "pearson",
        min_periods: Integer = 2,
        nan_policy: NanPolicy | None = None,
    ) -> Results:
        """Returns the `corr` with ``y`` in each group or window.

        ``y`` goes with all the rows, or is the name of a column. A window also needs as many
        complete pairs as its own ``min_periods``.
        """
        return self._relate(correlations.corr(method), y, min_periods, nan_policy)

    def cov(
        self,
        y: Container,
        *,
        ddof: Number = 1,
        min_periods: Integer = 1,
        nan_policy: NanPolicy | None = None,
    ) -> Results:
        """Returns the `cov` with ``y`` in each group or window, as `corr` does."""
        return self._relate(correlations.cov(ddof), y, min_periods, nan_policy)
