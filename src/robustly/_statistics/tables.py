"""Several statistics of groups or windows, as one table."""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Mapping
from typing import Self, TypeAlias

import numpy as np

from .._containers.frames import FrameBox
from .._core.checks import brief
from .._core.statistic import Statistic
from .._core.types import Labelled
from .._display.results import Result
from .._groups.scope import Grouped, reduce_each
from .._scopes.scoped import HasScope, Results, Scoped
from . import moments
from .builders import BUILDERS, built

Named: TypeAlias = str | Callable[..., object]
Aggregate: TypeAlias = Named | tuple[Hashable, Named]

_METHODS_ONLY = {"min": moments.MINIMUM, "max": moments.MAXIMUM, "sum": moments.SUM}
_OF_THE_CALL = {"nan_policy", "where", "weights", "axis", "keepdims", "y"}  # Not of the statistic.
_FOR_EACH_ROW = "zscores", "robust_zscores", "winsorize", "rank"
_OF_TWO_COLUMNS = "corr", "cov"
_NOT_STATISTICS = {"agg", "rolling", "expanding", "ewm", "resample", "keys"}


def _statistic_of(wanted: Named) -> Statistic | None:
    """None for what must be called by itself."""
    if isinstance(wanted, str):
        function = next((own for own in BUILDERS if own.__name__ == wanted), None)
        return _METHODS_ONLY.get(wanted) if function is None else built(function, {})
    function, keywords = getattr(wanted, "func", wanted), getattr(wanted, "keywords", {})
    if function not in BUILDERS or keywords.keys() & _OF_THE_CALL or getattr(wanted, "args", ()):
        return None
    statistic = built(function, keywords)
    return statistic if statistic.function is None else None


def _is_statistic(scope: type, name: str) -> bool:
    return name[:1] != "_" and name not in _NOT_STATISTICS and hasattr(scope, name)


def _check(owner: "Columned[Labelled]", name: str, wanted: Named) -> None:
    if isinstance(wanted, str) and not _is_statistic(type(owner), wanted):
        raise ValueError(f"{name}: there is no statistic named {brief(wanted)}")
    function = wanted.func if isinstance(wanted, functools.partial) else wanted
    grouped = isinstance(owner._scoped.scope, Grouped)
    if grouped and getattr(function, "__name__", function) in _FOR_EACH_ROW:
        raise ValueError(
            f"{name} gives a result for each row, not for each group; call it by itself"
        )
    if not isinstance(wanted, str) and not getattr(function, "__module__", "").startswith(
        "robustly."
    ):
        raise TypeError(
            f"{name} must be a statistic's name, a function of robustly or a partial of one; got "
            f"{brief(wanted)}. For your own, use functools.partial(rb.apply, function=...)"
        )


def _refuse_several(name: str) -> None:
    raise ValueError(f"{name} gives several results, and a column holds one; name each of them")


def _columns_of(owner: "Columned[Labelled]", named: Mapping[str, Named]) -> dict[str, Labelled]:
    scoped, statistics, columns = owner._scoped, {}, {}
    for name, wanted in named.items():
        try:
            statistic = _statistic_of(wanted)
        except TypeError as error:
            raise TypeError(f"{name}: {error}; a functools.partial sets arguments") from None
        if statistic is None:
            columns[name] = getattr(owner, wanted)() if isinstance(wanted, str) else wanted(owner)
            too_many = getattr(columns[name], "ndim", 1) > len(scoped.data.shape)
            if too_many or isinstance(columns[name], Result | tuple):
                _refuse_several(name)
        elif statistic.result is not None or (statistic.q is not None and statistic.q.ndim):
            _refuse_several(name)
        else:
            statistics[name] = statistic
    return columns | dict(
        zip(statistics, reduce_each(scoped, list(statistics.values())), strict=True)
    )


def _of_column(scoped: Scoped, name: Hashable, asked: Mapping[str, Named]) -> Scoped:
    """Text and keys can only be counted, so ones stand in for them."""
    box, scope = scoped.box, scoped.scope
    if not isinstance(box, FrameBox):
        return scoped.member(name)
    is_data, counted = name in (box.column_names or ()), all(w == "count" for w in asked.values())
    if is_data and counted and box.is_categorical(box.named(name)):
        found = box.member(name).as_groups()
        ones = np.where(found.codes < len(found.keys), 1, np.nan)
    elif is_data or not isinstance(scope, Grouped) or name not in scope.key_names:
        return scoped.member(name)
    elif counted:
        ones = np.ones(scope.groups.rows)
    else:
        raise ValueError(f"{brief(name)} is a key and not data, so it can only be counted")
    standing_in = box.with_columns({name: box.beside(ones, ones)})
    return scoped.on(standing_in, scoped.scope.axes).member(name)


def _with_second(
    owner: "Columned[Labelled]", name: str, columns: Hashable, wanted: Named
) -> tuple[Hashable, Named]:
    """A statistic of two columns, as one of the first."""
    function = getattr(wanted, "func", wanted)
    is_paired = getattr(function, "__name__", function) in _OF_TWO_COLUMNS
    if not is_paired or "y" in getattr(wanted, "keywords", {}):
        return columns, wanted
    if not (isinstance(columns, tuple | list) and len(columns) == 2):
        raise TypeError(
            f"{name} needs two columns, as (('a', 'b'), statistic); got {brief(columns)}"
        )
    method = getattr(type(owner), wanted) if isinstance(wanted, str) else wanted
    return columns[0], functools.partial(method, y=owner._scoped.box.named(columns[1]))


def aggregate(owner: "Columned[Labelled]", named: Mapping[str, Aggregate]) -> Labelled:
    if not named:
        raise TypeError("agg needs at least one statistic, such as agg(middle='median')")
    scoped = owner._scoped
    box, by_column = scoped.box, dict[Hashable, dict[str, Named]]()
    has_columns = box.member_names is not None
    for name, given in named.items():
        if hasattr(given, "aggfunc"):  # pandas' NamedAgg
            given = given.column, given.aggfunc  # type: ignore[union-attr]
        if isinstance(given, tuple):
            if not has_columns or len(given) != 2:
                raise TypeError(
                    f"{name}: a (column, statistic) pair needs a frame; got {brief(given)}"
                )
            column, wanted = given
        elif has_columns and len(box.member_names or ()) != 1:
            raise TypeError(
                f"{name} must be a pair (column, statistic) for a frame; got {brief(given)}"
            )
        else:
            column, wanted = (box.member_names or [None])[0], given
        _check(owner, name, wanted)
        column, wanted = _with_second(owner, name, column, wanted)
        by_column.setdefault(column, {})[name] = wanted
    keys, columns = scoped.scope.key_columns, dict[str, Labelled]()
    unkeyed = scoped.within(dataclasses.replace(scoped.scope, key_columns={})) if keys else scoped  # type: ignore[call-arg]
    scopes = [
        _of_column(unkeyed, *asked) if has_columns else unkeyed for asked in by_column.items()
    ]
    for own, asked in zip(scopes, by_column.values(), strict=True):
        columns |= _columns_of(type(owner)(own), asked)
    return box.labeller.table_of({name: columns[name] for name in named}, keys)


class Columned(HasScope[Results]):
    """Groups and windows, which are kept for many calls and may be narrowed to some columns."""

    def __getitem__(self, names: Hashable | list[Hashable]) -> Self:
        """Returns the same groups or windows of one column or variable, or of a list of them."""
        scoped = self._scoped
        picked = scoped.members(names) if isinstance(names, list) else scoped.member(names)
        return type(self)(picked, self._whole or scoped.box)

    __iter__ = None  # Or Python would try 0, 1, 2... as names.
