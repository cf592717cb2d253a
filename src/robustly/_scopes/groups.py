"""Groups of rows along one axis."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from .._adapters import keys
from .._adapters.companions import read_weights, with_one_number
from .._adapters.keys import Keyed
from .._adapters.unwrap import unwrap
from .._engine import checks
from .._engine.data import Data
from .._engine.groups import Groups
from .._engine.kinds import NUMBER, Kind
from .._engine.pointwise import ByCode, Pointwise
from .._engine.statistic import Statistic
from .._engine.types import Container, Dimension, NanPolicy
from .._kernels.missing import NO_RESULT
from .._kernels.status import TOO_FEW
from .along import AlongAxis
from .base import FLOAT64, Results, Stretches, by_part


class Grouped(AlongAxis[Results]):
    _columns: Mapping[str, Any] = {}  # The keys, where results have no index for them.
    _may_be_empty = False

    def __init__(
        self, x: Container, labels: Container, axis: Dimension, nan_policy: NanPolicy
    ) -> None:
        self._nan_policy = checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
        keyed = labels if isinstance(labels, Keyed) else keys.by_labels(unwrap(x), labels, axis)
        self._groups, self._key_name, self._columns = keyed.groups, keyed.name, keyed.columns
        self._may_be_empty, self._clock = keyed.clock is not None, keyed.clock
        self._open(keyed.box.loaded(), (keyed.axis,))

    def _held(self, data: Data) -> Data:
        held = data.with_shape() if self._box.groups_lazily else data.in_memory()
        if held.shape[self._axis] != self._groups.rows:
            raise ValueError("x has changed its length; make its groups again")
        return held

    def _ready(self, statistic: Statistic) -> Statistic:
        statistic = with_one_number(self._box, statistic, "for groups")
        return statistic.without_warning(TOO_FEW) if self._may_be_empty else statistic

    def _planes(
        self, statistic: Statistic, dtype: np.dtype, data: Data, weights: Container = None
    ) -> Any:
        if weights is not None:
            weights = read_weights(self._box, weights, (self._axis,))
        return data.reduce_groups(
            self._ready(statistic), self._axis, self._groups, self._nan_policy, dtype, weights
        )

    def _each(self, statistics: Sequence[Statistic]) -> list[Any]:
        if any(self._giving(statistic.kinds[0]) is not self for statistic in statistics):
            return super()._each(statistics)
        data, ready = self._data, list(map(self._ready, statistics))
        found = data.reduce_groups_once(ready, self._axis, self._groups, self._nan_policy)
        return list(map(self._assembled, ready, found))

    @by_part
    def _counts(self, count: Statistic) -> Any:
        counts = self._under("omit")._planes(count, FLOAT64, self._data)[0]
        return self._label(counts.astype(np.int64), NUMBER)

    def _key_columns(self) -> Mapping[str, Any]:
        return self._columns

    def _key_names(self) -> Sequence[Any]:
        return getattr(self._groups.keys, "names", [self._key_name])

    def _unkeyed(self) -> Self:
        return self._twin(_columns={})

    def _frame_maker(self) -> Any:
        return self._box.frame_maker(list(self._columns), False)

    def _under(self, nan_policy: str | None) -> Self:
        if nan_policy is None:
            return self
        return self._twin(_nan_policy=checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES))

    def _placed(self, plane: Any, kind: Kind, q: np.ndarray | None) -> Any:
        box = self._box
        result = box.dressed(
            box.grouped(plane, self._axis, self._groups.keys, self._key_name, q), kind
        )
        return box.after_keys(result, self._columns) if self._columns and q is None else result

    def _spread(self, plane: Any) -> Any:
        # The code of a missing label picks the NaN at the end.
        shape = [1 if axis == self._axis else size for axis, size in enumerate(plane.shape)]
        padded = np.concatenate([plane, np.full(shape, NO_RESULT)], self._axis)
        return np.take(padded, self._group_codes(), self._axis)

    def _group_codes(self) -> np.ndarray:
        return self._groups.codes

    def _stretches(self) -> Stretches:
        bounds = self._groups.bounds
        return Stretches(self._groups.order, bounds[:-1], bounds[1:], 1, self._may_be_empty)

    def _against(self, pointwise: Pointwise, first: Any, second: Any) -> Sequence[Any]:
        if len(self._data.shape) > 1 or not isinstance(first, np.ndarray):
            return super()._against(pointwise, first, second)
        pairs = np.full((len(first) + 1, 2), NO_RESULT)
        pairs[:-1].T[:] = first, second
        return self._data.score(pointwise, self._box.data.dtype, ByCode(self._groups.codes, pairs))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(state["_groups"], Groups):
            self._groups = state["_groups"].migrated(self._data.shape[self._axis])
