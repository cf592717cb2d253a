"""A statistic: an estimator with its arguments, ready for any driver."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec

import numpy as np

from .._jit.instructions.records import flattened
from .._kernels.samples.sifted import Sifted
from .._kernels.samples.weighted import SPARE as WEIGHTED_SPARE
from .._kernels.samples.weighted import Weighted
from .._kernels.status import BAD_WEIGHT, FRACTIONAL
from . import checks
from .diagnostics import report
from .drivers.binding import (
    NO_FLOATS,
    PER_SLICE_AT,
    SPARE_EXTRA,
    Job,
    borrowed_sample,
    plain_sample,
    weighted_sample,
)
from .estimator import ARRAY, FOR_EACH, PER_SLICE, Count, Estimator, on_columns, on_rows
from .kinds import NUMBER, Kind
from .types import Labelled, Plane

Arguments = ParamSpec("Arguments")

SIFTED_LENGTH, SIFTED_RANKS = 2500, 2  # From this length, this many ranks are found in place,
SUMMED_LENGTH = 64  # and from this one moments are.
_IMMUTABLE = frozenset({float, int, bool, str, type(None)})
_LISTS, _FLOATS, _MOST_REMEMBERED = (list, tuple, np.ndarray), frozenset({float}), 128


class PerSlice(NamedTuple):
    """An argument that only the data can make sense of: an array, or a number with a unit."""

    name: str
    values: Plane


@dataclasses.dataclass(frozen=True, eq=False)
class Form:
    """All that a plan may know of a statistic: nothing of its arguments but their number."""

    estimator: Estimator
    width: int
    parameters: int
    per_slice: bool

    @property
    def slots(self) -> int:
        return max(self.width, len(self.estimator.results))

    @property
    def is_one_quantile(self) -> bool:
        is_median = self.estimator.questions == {"middle", "order_pair"}
        return self.slots == 1 and (self.estimator.mark == FOR_EACH or is_median)

    @property
    def sorting_cost(self) -> int:
        """What a value of one long sample may cost, out of cache and with weights."""
        return 4 * self.estimator.cost * min(self.width, 12)

    def job(
        self,
        length: int,
        omit: bool,
        least: int = 1,
        weighted: bool = False,
        tiled: bool = False,
        rows: bool = True,
    ) -> Job:
        """What a driver needs to run this on samples of up to ``length`` values.

        Without ``rows``, that address may be 0 if there is one for columns.
        """
        estimator = self.estimator
        if weighted and not estimator.runs_on(Weighted):
            raise TypeError(f"{estimator.formula.__name__} does not take weights")
        entry = on_rows(estimator, weighted_sample if weighted else plain_sample)
        spare = WEIGHTED_SPARE if weighted else estimator.spare
        columns = on_columns(estimator).address if tiled and estimator.side_by_side else 0
        room = (spare * length + SPARE_EXTRA) & -8 if spare else 0
        by_row = entry.address if rows or not columns or entry.is_loaded else 0
        return Job(by_row, columns, self.slots, room, omit, least)

    def borrows(self, length: int) -> bool:
        """Whether a sample of this length is quicker read in place than copied."""
        estimator = self.estimator
        if estimator.mark == FOR_EACH and self.width > SIFTED_RANKS:
            return False
        least = SIFTED_LENGTH if estimator.needs_order else SUMMED_LENGTH
        return length >= least and estimator.runs_on(Sifted)

    def borrowing_job(self, length: int, omit: bool) -> Job:
        rows = on_rows(self.estimator, borrowed_sample).address
        return Job(rows, 0, self.slots, length + SPARE_EXTRA, omit, 1)


_form = functools.lru_cache(256)(Form)


@dataclasses.dataclass(frozen=True, eq=False)
class Statistic:
    estimator: Estimator
    params: np.ndarray  # The parameters of fixed size, then any vector.
    width: int  # How many of the results are wanted.
    q: np.ndarray | None = None  # Quantiles, whose shape leads the result's.
    given: PerSlice | None = None
    result: Callable[..., object] | None = None  # Builds the public result from the named ones.
    function: Callable[[np.ndarray], object] | None = None  # The user's own.
    fractional_weights_error: str = ""
    quiet: int = 0  # Statuses that are no cause for a warning.
    gives: tuple[Kind, ...] = ()  # Where an argument makes these differ from the estimator's.

    form: Form = dataclasses.field(init=False)
    # The plans that are bound to it; and the latest for vectors, without and with omitting NaN.
    plans: dict[tuple, Any] = dataclasses.field(init=False, default_factory=dict)
    latest: list[Any] = dataclasses.field(init=False, default_factory=[None, None].copy)
    slots: int = dataclasses.field(init=False)
    kinds: tuple[Kind, ...] = dataclasses.field(init=False)
    is_lone: bool = dataclasses.field(init=False)  # Whether its first plane is the whole result.
    has_counts: bool = dataclasses.field(init=False)  # Then its planes are float64.

    def __post_init__(self) -> None:
        estimator, settle = self.estimator, functools.partial(object.__setattr__, self)
        settle("form", _form(estimator, self.width, len(self.params), self.given is not None))
        settle("slots", self.form.slots)
        settle("kinds", (self.gives or estimator.gives)[: max(self.width, 1)])
        settle("is_lone", self.result is None and (self.q is None or self.q.ndim == 0))
        settle("has_counts", self.result is not None and estimator.slot_of(Count) >= 0)

    def but(self, **changes: Any) -> "Statistic":
        return dataclasses.replace(self, **changes)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        given = [field.name for field in dataclasses.fields(self) if field.init]
        return Statistic, tuple(getattr(self, name) for name in given)

    def first(self) -> "Statistic":
        """Its first result alone."""
        return self.but(width=1)

    def without_warning(self, status: int) -> "Statistic":
        return self.but(quiet=self.quiet | status)

    def with_number(self, value: float | np.ndarray) -> "Statistic":
        """With one value for the parameter that could have had one for each slice."""
        params = self.params.copy()
        params[PER_SLICE_AT] = value
        return self.but(params=params, given=None)

    def report(self, status: int, nan_policy: str) -> None:
        if status:
            if status & BAD_WEIGHT:
                raise ValueError(
                    "weights must be finite, not negative and not missing, wherever x has a value"
                )
            if status & FRACTIONAL and self.fractional_weights_error:
                raise ValueError(self.fractional_weights_error)
            report(status & ~self.quiet, nan_policy)

    def job(self, length: int, omit: bool, least: int = 1) -> Job:
        """For work that has no plan."""
        return Job(*self.form.job(length, omit, least)[:-1], self.params)

    def named(self, planes: Plane) -> Any:
        """The estimator's record of results, each a plane."""
        return self.estimator.record(*[planes[slot] for slot in range(self.width)])

    def assemble(self, planes: Plane, dtype: np.dtype, label: Callable[..., Labelled]) -> Labelled:
        """The public result, from one plane of results a slot. ``dtype`` is the data's."""
        if self.result is not None:
            declared = zip(self.estimator.results.items(), self.kinds, strict=True)
            fields = {
                name: label(as_counts(planes[slot]), NUMBER)
                if annotation == Count
                else label(cast(planes[slot], dtype), kind)
                for slot, ((name, annotation), kind) in enumerate(declared)
            }
            return self.result(**fields)
        if self.q is None or self.q.ndim == 0:
            return label(planes[0], self.kinds[0])
        shape = self.q.shape + planes.shape[1:]
        return label(
            planes if planes.shape == shape else planes.reshape(shape), self.kinds[0], self.q
        )


def as_counts(plane: Plane) -> Plane:
    return np.nan_to_num(plane).astype(np.int64)


def cast(plane: Plane, dtype: np.dtype) -> Plane:
    if plane.dtype == dtype:
        return plane
    with np.errstate(over="ignore"):
        return plane.astype(dtype)


def _is_plain(value: object) -> bool:
    """Whether a float holds all that it means."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return False
    if isinstance(value, checks.INTEGERS):
        return not 2**53 < abs(int(value)) < 2**64
    return value is None or np.isscalar(value)


def bind(estimator: Estimator, **arguments: object) -> Statistic:
    """Check the arguments by the names of the formula's parameters, and pack them."""
    names = [parameter.name for parameter in estimator.parameters]
    if arguments.keys() != set(names):
        raise TypeError(f"{estimator.formula.__name__} takes {names}; got {list(arguments)}")
    fixed: list[float] = []
    vector, width, q, given = NO_FLOATS, len(estimator.results), None, None
    for name, _, check, mark in estimator.parameters:
        value = arguments[name]
        if mark == FOR_EACH:
            q = checks.fractions(name, value)
            q.flags.writeable = False  # Results are labelled with it.
            slots = q.argsort(axis=None, kind="stable")
            vector, width = np.concatenate([q.ravel()[slots], slots]), q.size
        elif mark == ARRAY:
            vector = np.asarray(value, np.float64)
        elif mark == PER_SLICE and not _is_plain(value):
            given = PerSlice(name, value)
            fixed.append(np.nan)
        else:
            fixed += flattened(check(name, value))
    return Statistic(estimator, np.concatenate([np.array(fixed, float), vector]), width, q, given)


def remembered(build: Callable[Arguments, Statistic]) -> Callable[Arguments, Statistic]:
    """Skip the checks for positional arguments that have passed them before."""

    @functools.lru_cache(64, typed=True)
    def recall(first: object, *others: object) -> Statistic:
        if not _IMMUTABLE.issuperset(
            map(type, others if type(first) is tuple else (first, *others))
        ):
            raise TypeError
        return build(first, *others)  # type: ignore[arg-type, call-arg]

    @functools.wraps(build)
    def statistic(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Statistic:
        try:
            first: Any = args[0] if args else None
            if not kwargs and type(first) not in _LISTS:
                return recall(*args)
            if not kwargs and len(first) <= _MOST_REMEMBERED:
                listed = tuple(first.tolist() if type(first) is np.ndarray else first)
                if _FLOATS.issuperset(map(type, listed)):
                    return recall(listed, *args[1:])
        except (TypeError, ValueError):  # An argument could change, or will be refused below.
            pass
        return build(*args, **kwargs)

    return statistic
