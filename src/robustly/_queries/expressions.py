"""polars expressions.

Each input is imploded, so polars hands over all of its groups at once, as one column of lists.
Their values, end to end, are groups that lie together.
"""

import dataclasses
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from .._containers.libraries.polars import PolarsBox, PolarsLabeller
from .._core.diagnostics import without_small_sample_warnings
from .._core.labels.groups import Grouping, Runs, from_bins
from .._core.types import Labelled
from .._groups.keys import Keyed
from .._groups.scope import grouped
from .._scopes.scoped import HasScope
from ..groups import GroupBy
from ..seasons import Decomposition
from .calls import Companion, Function, LazyScope, Step, fields_of, signature, split

Inputs = Sequence[tuple[pl.Expr, pl.DataType]]

_LONE = ""  # The name of a result that is not a struct's field.
_LIKELY_TYPES = pl.Float64, pl.Datetime("us")


class _Form(NamedTuple):
    """What a call gives: each field's dtype, and whether it has a value for each row."""

    dtypes: dict[str, pl.DataType]
    by_row: dict[str, bool]

    @property
    def dtype(self) -> pl.DataType:
        one = self.dtypes[_LONE] if _LONE in self.dtypes else pl.Struct(self.dtypes)
        return pl.List(one) if self.has_rows else one

    @property
    def has_rows(self) -> bool:
        return any(self.by_row.values())


def _within(step: Step, groups: GroupBy[Labelled], companions: list[pl.Series]) -> Labelled:
    """A function's call, for each of the groups."""
    method = getattr(GroupBy, step.name, None)
    if method is not None and not isinstance(step.function, str):
        own, defaults = signature(method).parameters, signature(step.function).parameters
        lacking = step.arguments.keys() - own.keys()
        if all(step.arguments[name] is defaults[name].default for name in lacking):
            step = Step(step.name, {k: v for k, v in step.arguments.items() if k in own})
    return step.on(groups, companions)


@dataclasses.dataclass(frozen=True)
class _Calls:
    """All that a query keeps of the user's calls. The first of their columns is the data."""

    steps: tuple[Step, ...]

    @property
    def is_shift(self) -> bool:
        first = self.steps[0]
        return first.name == "hodges_lehmann" and isinstance(first.arguments["y"], Companion)

    @property
    def one_by_one(self) -> bool:
        """Whether it is a call that groups do not have."""
        return self.is_shift or self.steps[0].name == "decompose"

    def run(self, columns: Sequence[pl.Series], groups: Grouping | None) -> Labelled:
        (first, *others), (data, *companions) = self.steps, columns
        with without_small_sample_warnings():
            if groups is None:
                result = first.on(data, companions)
            else:
                keyed = Keyed(PolarsBox(data, repr(data.name)), 0, groups, None, {})
                result = _within(first, GroupBy(grouped(keyed, "propagate")), companions)
            for step in others:
                result = step.on(result, companions)
        return result

    def fields(self, columns: Sequence[pl.Series], groups: Grouping | None) -> dict[str, pl.Series]:
        result, fractions = self.run(columns, groups), self.steps[-1].fractions
        if isinstance(result, pl.DataFrame):
            named = result.to_dict()
        elif fractions and isinstance(result, pl.Series):
            named = {str(q): result.slice(i, 1) for i, q in enumerate(fractions)}
        elif fractions:
            rows = result.reshape(len(fractions), result.shape[-1])
            named = dict(zip(map(str, fractions), rows, strict=True))
        else:
            named = fields_of(result) or {_LONE: result}
        if isinstance(result, Decomposition):
            seasons = {f"seasonals_{i}": own for i, own in enumerate(named.pop("seasonals"))}
            named = {k: v for k, v in named.items() if k != "periods"} | seasons
        column = PolarsLabeller(columns[:1], None, "").column
        return {
            name: value if isinstance(value, pl.Series) else column(np.atleast_1d(value))
            for name, value in named.items()
        }

    def _trial(
        self, dtypes: Sequence[pl.DataType]
    ) -> tuple["_Calls", list[pl.Series], Grouping | None]:
        """One row that is in no group: nothing is computed, and every argument is checked."""
        calls, first, rows = self, self.steps[0], 1
        if first.name == "decompose":  # It needs two periods, so these are short ones.
            given = first.arguments["period"]
            periods = list(range(2, 2 + len(given))) if np.ndim(given) else [2]
            calls, rows = _Calls((first.but(period=periods, times=None),)), 3 * periods[-1]
        columns = [
            pl.Series(np.ones(rows, np.int64)).cast(dtype)
            if dtype.is_numeric() or dtype.is_temporal() or dtype == pl.Boolean
            else pl.Series([None] * rows, dtype=dtype)
            for dtype in dtypes
        ]
        return calls, columns, None if self.one_by_one else from_bins(np.array([-1]), np.arange(0))

    def tried(self, dtypes: Sequence[pl.DataType]) -> Labelled:
        return _Calls.run(*self._trial(dtypes))

    def form(self, dtypes: Sequence[pl.DataType], name: str) -> _Form:
        calls, (data, *companions), groups = self._trial(dtypes)
        fields = calls.fields([data.alias(name), *companions], groups)
        return _Form(
            {name: field.dtype for name, field in fields.items()},
            {name: len(field) == len(data) and not self.is_shift for name, field in fields.items()},
        )


def _flat(lists: pl.Series) -> pl.Series:
    return lists.explode(empty_as_null=False, keep_nulls=False)


def _sizes(lists: pl.Series) -> np.ndarray:
    return lists.list.len().fill_null(0).to_numpy().astype(np.int64)


def _relisted(values: pl.Series, groups: Grouping) -> pl.Series:
    """The reverse of `_flat`."""
    if len(groups.keys) == 1:
        return values.implode()
    rows = pl.DataFrame({"group": pl.Series(groups.codes).set_sorted(), "values": values})
    lists = rows.group_by("group", maintain_order=True).agg("values")["values"]
    if len(lists) == len(groups.keys):
        return lists
    places = np.where(groups.sizes > 0, np.cumsum(groups.sizes > 0) - 1, len(lists))
    return pl.concat([lists, values.clear().implode()]).gather(places)


def _evaluate(calls: _Calls, form: _Form, lists: Sequence[pl.Series]) -> pl.Series:
    """The result for each list, which is itself a list if it has a value for each row."""
    if not len(lists[0]):
        return pl.Series(dtype=form.dtype)
    if calls.one_by_one and len(lists[0]) > 1:
        return pl.concat(
            _evaluate(calls, form, [own.slice(i, 1) for own in lists]) for i in range(len(lists[0]))
        )
    sizes, columns = _sizes(lists[0]), list(map(_flat, lists))
    if not calls.one_by_one and not all(np.array_equal(_sizes(own), sizes) for own in lists[1:]):
        raise ValueError(
            "each expression among the arguments must have a value for each row of the data; "
            "filter them alike, or use where="
        )
    groups = Runs(np.arange(len(sizes)), np.append(0, sizes.cumsum()))
    # A lone time would be a Python object, which has no nanoseconds.
    alone = len(sizes) == 1 and (calls.one_by_one or not columns[0].dtype.is_temporal())
    fields = calls.fields(columns, None if alone else groups)
    for name, field in fields.items():
        field = field.cast(form.dtypes[name])
        spreads = form.has_rows and not form.by_row[name]
        fields[name] = field.gather(groups.codes) if spreads else field
    values = fields[_LONE] if _LONE in fields else pl.DataFrame(fields).to_struct()
    return _relisted(values, groups) if form.has_rows else values


def _with_own_x(calls: _Calls, inputs: Inputs) -> tuple[_Calls, Inputs]:
    """A trend counts positions and dates from the first of each group, whatever comes with it."""
    *scopes, last = calls.steps
    given = last.arguments.get("x") or (scopes[0].arguments.get("times") if scopes else None)
    x, dtype = inputs[given.number + 1] if given else (pl.int_range(inputs[0][0].len()), pl.Int64)
    if isinstance(dtype, pl.Date | pl.Datetime):
        x, dtype = x - x.drop_nulls().first(), pl.Duration(getattr(dtype, "time_unit", "us"))
    return _Calls((*scopes, last.but(x=Companion(len(inputs) - 1)))), [*inputs, (x, dtype)]


def _expression(calls: _Calls, inputs: Inputs) -> pl.Expr:
    """polars asks for this as it plans the query, once it knows the dtypes."""
    if calls.steps[-1].name == "trend":
        calls, inputs = _with_own_x(calls, inputs)
    expressions, dtypes = zip(*inputs, strict=True)
    form = calls.form(dtypes, expressions[0].meta.output_name(raise_if_undetermined=False) or "x")
    work, lists = functools.partial(_evaluate, calls, form), [e.implode() for e in expressions]
    result = pl.map_batches(lists, work, form.dtype, is_elementwise=True)
    return result.explode(empty_as_null=False) if form.has_rows else result


def _as_expression(value: object, by_row: bool) -> pl.Expr | None:
    """None for an argument that is the same for all groups."""
    if isinstance(value, str):
        return pl.col(value)
    if isinstance(value, pl.Expr):
        return value
    return pl.lit(pl.Series(value)) if by_row and np.ndim(value) else None  # type: ignore[arg-type]


@dataclasses.dataclass(frozen=True)
class _Query:
    inputs: tuple[pl.Expr, ...]  # The data, and then its companions.
    roles: tuple[str, ...] = ()  # The argument that each companion was given as.
    steps: tuple[Step, ...] = ()

    def then(self, step: Step) -> Labelled:
        inputs, roles = list(self.inputs), list(self.roles)
        for name, value in step.arguments.items():
            by_row = step.goes_by_row(name)
            if (by_row or (name == "y" and step.name != "agg")) and (
                own := _as_expression(value, by_row)
            ) is not None:
                step = step.but(**{name: Companion(len(roles))})
                inputs, roles = [*inputs, own], [*roles, name]
            elif isinstance(value, pl.Expr):
                raise TypeError(f"{name} must be the same for all groups; got an expression")
        query = _Query(tuple(inputs), tuple(roles), (*self.steps, step))
        if isinstance(tried := query._tried(), HasScope):
            return LazyScope(query, type(tried))
        return pl.pipe_with_dtype(inputs, functools.partial(_expression, _Calls(query.steps)))

    def _tried(self) -> Labelled:
        """An argument that suits neither numbers nor dates is refused now, and not as it runs."""
        errors, roles = list[Exception](), ("x", *self.roles)
        options = [[pl.Boolean] if role == "where" else _LIKELY_TYPES for role in roles]
        for dtypes in itertools.product(*options):
            try:
                return _Calls(self.steps).tried(dtypes)
            except (TypeError, ValueError) as error:
                errors.append(error)
        raise errors[0]


def defer(function: Function, given: Mapping[str, object]) -> Labelled:
    x, step = split(function, given)
    if not hasattr(pl, "pipe_with_dtype"):
        raise ImportError(f"expressions need polars 2.0 or later; got {pl.__version__}")
    if step.name in ("groupby", "resample"):
        raise TypeError(
            f"{step.name} does not take an expression, as polars makes the groups: put "
            "rb.median(pl.col(...)) in group_by().agg, group_by_dynamic().agg or over"
        )
    axis, *others = map(step.arguments.get, ("axis", "keepdims", "step", "out"))
    if axis not in (None, 0) or any(other is not None and other is not False for other in others):
        raise TypeError("axis, keepdims, step and out do not apply to an expression")
    default = signature(function).parameters["axis"].default
    return _Query((x,)).then(step.but(axis=default if default == 0 else None))
