"""Statistics for each group of rows."""

from typing import overload

import numpy as np

from ._adapters.box import FIRST_AXIS
from ._engine.types import (
    AnyArray,
    Container,
    Dimension,
    Foreign,
    Labelled,
    NanPolicy,
    Number,
    Numbers,
    QuantileMethod,
    Scale,
)
from ._estimators import moments, order
from ._estimators import scale as scales
from ._estimators.methods import Methods
from ._estimators.scale import MedianMad
from ._scopes.base import FLOAT64, Results, method
from ._scopes.groups import Grouped


class GroupBy(Grouped[Results], Methods[Results]):
    """Made by `groupby`. Every reduction and same-shape function is a method.

    A method's ``nan_policy`` is by default the one that `groupby` was given.
    """

    @property
    def keys(self) -> AnyArray:
        """The distinct labels, sorted, in the order of the results."""
        return np.array(self._groups.keys)

    def __repr__(self) -> str:
        count = len(self._groups.keys)
        return f"GroupBy({count} groups along axis {self._axis} of shape {self._data.shape})"

    def count(self) -> Labelled:
        """Returns the number of values in each group, less the missing ones."""
        (counts,) = self._under("omit")._planes(moments.COUNT, FLOAT64, self._data)
        return self._label(counts.astype(np.int64))

    # These take weights, which a window's do not.

    @method
    def median(
        self,
        *,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Results:
        """Returns the `median` of each group."""
        return self._reduce(order.MEDIAN, nan_policy, where, weights)

    @method
    def quantile(
        self,
        q: Container,
        *,
        method: QuantileMethod | None = None,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Results:
        """Returns the `quantile` of each group."""
        return self._reduce(
            order.quantile(q, method, weights is not None), nan_policy, where, weights
        )

    @method
    def mad(
        self,
        *,
        scale: Scale = "normal",
        center: Container = None,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Results:
        """Returns the `mad` of each group."""
        return self._reduce(scales.mad(scale, center), nan_policy, where, weights)

    @method
    def median_mad(
        self,
        *,
        scale: Scale = "normal",
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> MedianMad[Results]:
        """Returns the `median_mad` pair of each group."""
        return self._reduce(scales.median_mad(scale), nan_policy, where, weights)

    @method
    def mean(
        self,
        *,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Results:
        """Returns the `mean` of each group."""
        return self._reduce(moments.MEAN, nan_policy, where, weights)

    @method
    def var(
        self,
        *,
        ddof: Number = 1,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Results:
        """Returns the `var` of each group."""
        return self._reduce(moments.var(ddof), nan_policy, where, weights)

    @method
    def std(
        self,
        *,
        ddof: Number = 1,
        nan_policy: NanPolicy | None = None,
        where: Container = None,
        weights: Container = None,
    ) -> Results:
        """Returns the `std` of each group."""
        return self._reduce(moments.std(ddof), nan_policy, where, weights)


@overload
def groupby(
    x: Foreign, labels: Container, *, axis: Dimension = ..., nan_policy: NanPolicy = ...
) -> GroupBy[Labelled]: ...
@overload
def groupby(
    x: Numbers, labels: Container, *, axis: Dimension = ..., nan_policy: NanPolicy = ...
) -> GroupBy[AnyArray]: ...
def groupby(
    x: Container,
    labels: Container,
    *,
    axis: Dimension = FIRST_AXIS,
    nan_policy: NanPolicy = "propagate",
) -> GroupBy[Labelled]:
    """Split ``x`` along ``axis`` by ``labels``, once, for any number of statistics.

    Parameters
    ----------
    labels
        Integers, strings, dates or categoricals, one for each row. Rows with a missing label are
        left out. Their index, if both have one, must equal that of ``x``.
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
    return GroupBy(x, labels, axis, nan_policy)
