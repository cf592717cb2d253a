"""Statistics for each group of rows."""

from typing import Any

import numpy as np

from ._adapters.box import FIRST_AXIS
from ._adapters.companions import read_weights, with_one_number
from ._adapters.scopes import Scope
from ._adapters.unwrap import unwrap
from ._engine import checks
from ._engine.data import Data
from ._engine.statistic import Statistic
from ._kernels.missing import NO_RESULT
from .moments import _STATE


class GroupBy(Scope):
    """Made by `groupby`. Every reduction and same-shape function is a method, without ``x``."""

    def __init__(self, x: Any, labels: Any, axis: int | str, nan_policy: str) -> None:
        self._nan_policy = checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        self._box, label_box = unwrap(x), unwrap(labels, "labels")
        self._data = self._box.data.in_memory()
        self._axis = self._box.axis_along(axis, label_box)
        shape = getattr(labels, "shape", None) or np.shape(labels)
        length = self._data.shape[self._axis]
        if shape != (length,):
            raise ValueError(
                f"labels must have shape ({length},), one for each row along axis; "
                f"got shape {shape}"
            )
        self._box.check_index(self._axis, label_box)
        self._groups, self._key_name = label_box.as_groups(), getattr(labels, "name", None)

    @property
    def keys(self) -> np.ndarray:
        """The distinct labels, sorted, in the order of the results."""
        return np.array(self._groups.keys)

    def __repr__(self) -> str:
        count = len(self._groups.keys)
        return f"GroupBy({count} groups along axis {self._axis} of shape {self._data.shape})"

    def _planes(
        self, statistic: Statistic, dtype: np.dtype, data: Data, weights: Any = None
    ) -> Any:
        statistic = with_one_number(self._box, statistic, "for groups")
        if weights is not None:
            weights = read_weights(self._box, data, weights, (self._axis,), statistic)
        return data.in_memory().reduce_groups(
            statistic, self._axis, self._groups, self._nan_policy, dtype, weights
        )

    def _under(self, nan_policy: str, default: str) -> Scope:
        if nan_policy == default and (default == "propagate" or self._nan_policy == "raise"):
            return self
        twin = self._over(self._data)
        twin._nan_policy = checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        return twin

    def _label(self, plane: Any, q: Any = None) -> Any:
        return self._box.grouped(plane, self._axis, self._groups.keys, self._key_name, q)

    def _spread(self, plane: Any) -> Any:
        # Code -1, a missing label, picks the NaN at the end.
        padded = np.insert(plane, plane.shape[self._axis], NO_RESULT, self._axis)
        return padded.take(self._group_codes(), self._axis)

    def _group_codes(self) -> np.ndarray:
        return self._groups.codes(self._data.shape[self._axis])

    def count(self) -> Any:
        """The number of values in each group, less the missing ones."""
        return self._label(self._under("omit", "omit")._exact(_STATE)[0].astype(np.int64))


def groupby(
    x: Any, labels: Any, *, axis: int | str = FIRST_AXIS, nan_policy: str = "propagate"
) -> GroupBy:
    """Split ``x`` along ``axis`` by ``labels``, once, for any number of statistics.

    Parameters
    ----------
    labels
        Integers, strings, dates or categoricals, one for each row. Rows with a missing label are
        left out. Their index, if both have one, must equal that of ``x``.
    nan_policy
        For every method that is not given its own. Same-shape methods take ``"propagate"`` here
        as ``"omit"``, their usual default.

    Examples
    --------
    >>> groups = rb.groupby([1, 2, 90, 5, 7], ["b", "b", "b", "a", "a"])
    >>> print(groups.keys, groups.median())
    ['a' 'b'] [6. 2.]
    """
    return GroupBy(x, labels, axis, nan_policy)
