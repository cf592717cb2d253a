"""Several statistics of groups or windows, as one table."""

import functools
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeAlias

import numpy as np

from .._adapters.frames import FrameBox
from .._display.results import Result
from .._engine.checks import brief
from .._engine.statistic import Statistic
from .._scopes.along import AlongAxis
from .._scopes.groups import Grouped
from . import moments
from .methods import BUILDERS, built

Named: TypeAlias = str | Callable[..., object]
Aggregate: TypeAlias = Named | tuple[Hashable, Named]

_METHODS_ONLY = {"min": moments.MINIMUM, "max": moments.MAXIMUM, "sum": moments.SUM}
_OF_THE_CALL = {"nan_policy", "where", "weights", "axis", "keepdims", "y"}  # Not of the statistic.
_FOR_EACH_ROW = "zscores", "robust_zscores", "winsorize"
_NOT_STATISTICS = {"agg", "rolling", "expanding", "keys"}


def _statistic_of(wanted: Any) -> Statistic | None:
    """None for what must be called by itself."""
    if isinstance(wanted, str):
        function = next((own for own in BUILDERS if own.__name__ == wanted), None)
        return _METHODS_ONLY.get(wanted) if function is None else built(function, {})
    is_partial = isinstance(wanted, functools.partial)
    function, keywords = (wanted.func, wanted.keywords) if is_partial else (wanted, {})
    if function not in BUILDERS or keywords.keys() & _OF_THE_CALL or getattr(wanted, "args", ()):
        return None
    statistic = built(function, keywords)
    return statistic if statistic.function is None else None


def _is_statistic(scope: type, name: str) -> bool:
    return name[:1] != "_" and name not in _NOT_STATISTICS and hasattr(scope, name)


def _check(scope: AlongAxis[Any], name: str, wanted: Any) -> None:
    if isinstance(wanted, str) and not _is_statistic(type(scope), wanted):
        raise ValueError(f"{name}: there is no statistic named {brief(wanted)}")
    function = wanted.func if isinstance(wanted, functools.partial) else wanted
    if isinstance(scope, Grouped) and getattr(function, "__name__", function) in _FOR_EACH_ROW:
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


def _columns_of(scope: AlongAxis[Any], named: Mapping[str, Any]) -> dict[str, Any]:
    statistics, columns = {}, {}
    for name, wanted in named.items():
        try:
            statistic = _statistic_of(wanted)
        except TypeError as error:
            raise TypeError(f"{name}: {error}; a functools.partial sets arguments") from None
        if statistic is None:
            columns[name] = getattr(scope, wanted)() if isinstance(wanted, str) else wanted(scope)
            too_many = getattr(columns[name], "ndim", 1) > len(scope._data.shape)
            if too_many or isinstance(columns[name], Result | tuple):
                _refuse_several(name)
        elif statistic.result is not None or (statistic.q is not None and statistic.q.ndim):
            _refuse_several(name)
        else:
            statistics[name] = statistic
    return columns | dict(zip(statistics, scope._each(list(statistics.values())), strict=True))


def _of_column(scope: AlongAxis[Any], name: Hashable, asked: Mapping[str, Any]) -> AlongAxis[Any]:
    """Text and keys can only be counted, so ones stand in for them."""
    box = scope._box
    if not isinstance(box, FrameBox):
        return scope._member(name)
    is_data, counted = name in (box.column_names or ()), all(w == "count" for w in asked.values())
    if is_data and counted and box.is_categorical(box.named(name)):
        found = box.member(name).as_groups()
        ones = np.where(found.codes < len(found.keys), 1, np.nan)
    elif is_data or not isinstance(scope, Grouped) or name not in scope._key_names():
        return scope._member(name)
    elif counted:
        ones = np.ones(scope._groups.rows)
    else:
        raise ValueError(f"{brief(name)} is a key and not data, so it can only be counted")
    standing_in = box.with_columns({name: box.beside(ones, ones)})
    return scope._reopened(standing_in, scope._along)._member(name)


def aggregate(scope: AlongAxis[Any], named: Mapping[str, Aggregate]) -> Any:
    if not named:
        raise TypeError("agg needs at least one statistic, such as agg(middle='median')")
    box, by_column = scope._box, dict[Hashable, dict[str, Any]]()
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
        _check(scope, name, wanted)
        by_column.setdefault(column, {})[name] = wanted
    unkeyed, columns = scope._unkeyed(), dict[str, Any]()
    scopes = [
        _of_column(unkeyed, *asked) if has_columns else unkeyed for asked in by_column.items()
    ]
    for own, asked in zip(scopes, by_column.values(), strict=True):
        columns |= _columns_of(own, asked)
    return box.table_of({name: columns[name] for name in named}, scope._key_columns())
