"""Statistics for each group of rows."""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Literal, TypedDict, Unpack, overload

import numpy as np

from ._containers.box import FIRST_AXIS
from ._containers.engines import DEFERRED_SCOPES
from ._containers.unwrap import unwrap
from ._core import checks
from ._core.labels.bins import Sides
from ._core.types import (
    AnyArray,
    Closed,
    Container,
    Dimension,
    Foreign,
    Integer,
    Labelled,
    NanPolicy,
    Number,
    Numbers,
)
from ._groups import keys as keying
from ._groups.scope import Grouped, grouped
from ._pairs import ranks
from ._pairs.methods import PairMethods
from ._pairs.ranks import RankMethod
from ._scopes.scoped import Results
from ._series.decaying import ONE, checked_options, decaying
from ._statistics import moments, tables
from ._statistics.methods import WeightedMethods
from ._statistics.tables import Aggregate, Columned
from ._storing import StoredScope
from ._trends.trend import TrendMethods
from ._windows.scope import EXPANDING, Span, windowed
from .exponential import Ewm
from .rolling import Rolling

End = Literal["left", "right"]


class GroupBy(
    StoredScope,
    Columned[Results],
    WeightedMethods[Results],
    PairMethods[Results],
    TrendMethods[Results],
):
    """Made by `groupby` and `resample`. Every reduction and same-shape function is a method.

    A method's ``nan_policy`` is by default the one that `groupby` was given.
    """

    _kind = "GroupBy"

    @property
    def _scope(self) -> Grouped:
        assert isinstance(self._scoped.scope, Grouped)
        return self._scoped.scope

    @property
    def keys(self) -> AnyArray:
        """The distinct labels, sorted, in the order of the results. Several keys make tuples."""
        return np.array(self._scope.groups.keys)

    def __repr__(self) -> str:
        count, (axis,) = len(self._scope.groups.keys), self._scope.axes
        return f"GroupBy({count} groups along axis {axis} of shape {self._scoped.box.extent})"

    def count(self) -> Labelled:
        """Returns the number of values in each group, less the missing ones."""
        return self._scoped.counts(moments.COUNT)

    def rank(
        self,
        *,
        method: RankMethod = "average",
        pct: bool = False,
        nan_policy: NanPolicy | None = None,
    ) -> Results:
        """Returns the `rank` of each point within its group. NaN is omitted by default."""
        return ranks.rank(self._scoped.scoring(nan_policy), method, pct)

    def agg(self, **named: Aggregate) -> Labelled:
        """Returns one table, with a column for each keyword and a row for each group.

        A statistic is a name such as ``"median"`` or ``"count"``, one of this package's functions,
        or a ``functools.partial`` of one. For a frame it is a pair, ``(column, statistic)``, and
        ``(("a", "b"), statistic)`` for `corr` and `cov`. The table is in the library of the data: a
        dict of arrays for NumPy, a Dataset for xarray.
        """
        return tables.aggregate(self, named)

    def rolling(
        self,
        window: Span,
        *,
        min_periods: Integer | None = None,
        center: bool = False,
        closed: Closed | None = None,
        times: Container = None,
    ) -> Rolling[Results]:
        """Returns windows that keep within each group, in the order of its rows.

        The arguments are those of `rolling`, and times need only ascend within a group. Results
        have the shape and row order of the data, less its key columns.
        """
        box, (along,) = self._scoped.box, self._scope.axes
        axis = box.dimension_name(along) or along
        options = min_periods, center, closed, self._times(times), axis
        scoped = windowed(box, window, *options, groups=self._scope.groups)
        scope = dataclasses.replace(scoped.scope, grouped_by=self._scope)  # type: ignore[call-arg]
        return Rolling(scoped.within(scope), self._whole)

    def ewm(
        self,
        *,
        halflife: Span | None = None,
        span: Number | None = None,
        com: Number | None = None,
        alpha: Number | None = None,
        times: Container = None,
        adjust: bool = True,
        ignore_na: bool = False,
        min_periods: Integer = ONE,
    ) -> Ewm[Results]:
        """Returns exponentially weighted windows that keep within each group.

        The arguments are those of `ewm`. Times, and the shape of results, are as in `rolling`.
        """
        box, (along,) = self._scoped.box, self._scope.axes
        rates = {"halflife": halflife, "span": span, "com": com, "alpha": alpha}
        options, axis = (
            checked_options(rates, adjust, ignore_na, min_periods),
            box.dimension_name(along) or along,
        )
        return Ewm(decaying(box, options, self._times(times), axis, self._scope), self._whole)

    def resample(
        self,
        every: Span,
        *,
        closed: End | None = None,
        label: End | None = None,
        times: Container = None,
    ) -> "GroupBy[Results]":
        """Returns the groups cut into bins of time, with the bin as their last key.

        The arguments are those of `resample`. All groups share one set of bins, and as with any
        several keys, only the combinations that occur are kept.
        """
        scope, scoped, name = self._scope, self._scoped, times if isinstance(times, str) else None
        keyed = keying.Keyed(
            scoped.box, scope.axes[0], scope.groups, scope.key_name, scope.key_columns
        )
        keyed = keying.with_bins(keyed, every, self._times(times), Sides(closed, label), name)
        return GroupBy(grouped(keyed, scoped.nan_policy), self._whole)

    def _times(self, name: Container) -> Container:
        """The column, if it made the bins or was left behind when others were picked."""
        if not isinstance(name, str) or name in (self._scoped.box.member_names or ()):
            return name
        if self._scope.clock is not None and name == self._scope.key_names[-1]:
            return self._scope.clock.source
        whole = self._whole or self._scoped.box
        return whole.named(name) if name in (whole.member_names or ()) else name

    def expanding(self, *, min_periods: Integer = 1) -> Rolling[Results]:
        """Returns windows that each run from the first row of their group."""
        return self.rolling(EXPANDING, min_periods=checks.integer("min_periods", min_periods, 0))


@overload
def groupby(
    x: Foreign,
    labels: Container = ...,
    *,
    by: Hashable | Sequence[Hashable] = ...,
    axis: Dimension = ...,
    nan_policy: NanPolicy = ...,
) -> GroupBy[Labelled]: ...
@overload
def groupby(
    x: Numbers, labels: Container, *, axis: Dimension = ..., nan_policy: NanPolicy = ...
) -> GroupBy[AnyArray]: ...
def groupby(
    x: Container,
    labels: Container = None,
    *,
    by: Hashable | Sequence[Hashable] = None,
    axis: Dimension = FIRST_AXIS,
    nan_policy: NanPolicy = "propagate",
) -> GroupBy[Labelled]:
    """Split ``x`` along ``axis`` by ``labels``, once, for any number of statistics.

    Parameters
    ----------
    labels
        Integers, strings, dates or categoricals, one for each row. Rows with a missing label are
        left out. Their index, if both have one, must equal that of ``x``. A data frame, a
        MultiIndex or a struct holds several keys; the groups are the combinations that occur.
    by
        In place of ``labels``, a name or a list of names: columns of ``x``, levels of its index,
        or xarray coordinates. Such columns are keys and not data; polars and Arrow results start
        with them.
    axis
        By default the first, or the dimension that xarray ``labels`` lie along.
    nan_policy
        For every method that is not given its own. Same-shape methods take ``"propagate"`` here
        as ``"omit"``, their usual default.

    Returns
    -------
    GroupBy
        The groups, whose methods give a result for each, in the order of its ``keys``.

    Examples
    --------
    >>> groups = rb.groupby([1, 2, 90, 5, 7], ["b", "b", "b", "a", "a"])
    >>> print(groups.keys, groups.median())
    ['a' 'b'] [6. 2.]
    """
    if defer := DEFERRED_SCOPES[type(x)]:
        return defer(groupby, locals())
    if isinstance(labels, str) and by is None:
        labels, by = None, labels
    if (labels is None) == (by is None):
        raise TypeError("groupby needs either labels or by, and not both")
    box = unwrap(x)
    keyed = keying.by_labels(box, labels, axis) if by is None else keying.by_names(box, by, axis)
    return GroupBy(grouped(keyed, nan_policy))


class _Binning(TypedDict, total=False):
    closed: End | None
    label: End | None
    times: Container
    axis: Dimension
    nan_policy: NanPolicy


@overload
def resample(x: Foreign, every: Span, **options: Unpack[_Binning]) -> GroupBy[Labelled]: ...
@overload
def resample(x: Numbers, every: Span, **options: Unpack[_Binning]) -> GroupBy[AnyArray]: ...
def resample(
    x: Container,
    every: Span,
    *,
    closed: End | None = None,
    label: End | None = None,
    times: Container = None,
    axis: Dimension = FIRST_AXIS,
    nan_policy: NanPolicy = "propagate",
) -> GroupBy[Labelled]:
    """Group ``x`` into bins of time, which are those of pandas' ``resample``.

    Fixed bins are counted from the first day's midnight. Days, weeks and months follow the clock of
    the times' zone, and cftime's dates get xarray's bins for their calendar. A bin with too few
    values has a missing result, and gives no warning.

    Parameters
    ----------
    every
        A fixed duration, such as ``"5min"``, or a rule of the calendar: ``"MS"``, ``"ME"``,
        ``"QS-DEC"``, ``"YE"``, ``"3MS"``, ``"W-FRI"``. Numeric ``times`` take a number, at whose
        multiples the bins begin. There may be 50 million bins.
    closed, label
        The end that belongs to a bin, and the one that it is known by. Both are ``"left"`` by
        default, but ``"right"`` for weeks and for the ends of months, quarters and years.
    times
        In any order; by default the index of ``x``. It may be the name of a column, which is then
        the key. Rows with no time are left out.
    axis, nan_policy
        As in `groupby`.

    Returns
    -------
    GroupBy
        The bins, from the first time to the last.

    Examples
    --------
    >>> times = np.array(["2026-01-01T09:10", "2026-01-01T09:50", "2026-01-01T11:00"], "M8[s]")
    >>> rb.resample([1, 3, 7], "1h", times=times).median()
    array([ 2., nan,  7.])
    """
    if defer := DEFERRED_SCOPES[type(x)]:
        return defer(resample, locals())
    keyed = keying.by_bins(unwrap(x), every, times, axis, Sides(closed, label))
    return GroupBy(grouped(keyed, nan_policy))
