"""Groups of rows along one axis."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from .._adapters.companions import read_weights, with_one_number
from .._adapters.unwrap import unwrap
from .._engine import checks
from .._engine.data import Data
from .._engine.groups import Groups
from .._engine.pointwise import ByCode, Pointwise
from .._engine.statistic import Statistic
from .._engine.types import Container, Dimension, NanPolicy
from .._kernels.missing import NO_RESULT
from .base import Results, Scope


class Grouped(Scope[Results]):
    def __init__(
        self, x: Container, labels: Container, axis: Dimension, nan_policy: NanPolicy
    ) -> None:
        self._nan_policy = checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        self._box, label_box = unwrap(x), unwrap(labels, "labels")
        self._data = self._box.data.in_memory()
        self._axis = self._box.axis_along(axis, label_box)
        length = self._data.shape[self._axis]
        shape = label_box.shape
        if shape != (length,):
            raise ValueError(
                f"labels must have shape ({length},), one for each row along axis; "
                f"got shape {shape}"
            )
        self._box.check_index(self._axis, label_box)
        self._groups, self._key_name = label_box.as_groups(), getattr(labels, "name", None)

    def _planes(
        self, statistic: Statistic, dtype: np.dtype, data: Data, weights: Container = None
    ) -> Any:
        statistic = with_one_number(self._box, statistic, "for groups")
        if weights is not None:
            weights = read_weights(self._box, weights, (self._axis,))
        return data.in_memory().reduce_groups(
            statistic, self._axis, self._groups, self._nan_policy, dtype, weights
        )

    def _under(self, nan_policy: str | None) -> Self:
        if nan_policy is None:
            return self
        twin = self._over(self._data)
        twin._nan_policy = checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        return twin

    def _label(self, plane: Any, q: np.ndarray | None = None) -> Any:
        return self._box.grouped(plane, self._axis, self._groups.keys, self._key_name, q)

    def _spread(self, plane: Any) -> Any:
        # The code of a missing label picks the NaN at the end.
        padded = np.insert(plane, plane.shape[self._axis], NO_RESULT, self._axis)
        return padded.take(self._group_codes(), self._axis)

    def _group_codes(self) -> np.ndarray:
        return self._groups.codes

    def _against(self, pointwise: Pointwise, first: Any, second: Any) -> Sequence[Any]:
        if len(self._data.shape) > 1:
            return super()._against(pointwise, first, second)
        pairs = np.full((len(first) + 1, 2), NO_RESULT)
        pairs[:-1].T[:] = first, second
        return self._data.score(pointwise, self._box.data.dtype, ByCode(self._groups.codes, pairs))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(state["_groups"], Groups):
            self._groups = state["_groups"].migrated(self._data.shape[self._axis])
