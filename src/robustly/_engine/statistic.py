"""A statistic: an estimator with its arguments, ready for any driver."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec

import numpy as np

from .._drivers.binding import (
    PER_SLICE_AT,
    SPARE_EXTRA,
    Job,
    bind_columns,
    bind_rows,
    borrowed_sample,
    plain_sample,
    weighted_sample,
)
from .._drivers.vectors import STACK_VALUES, Quick, reduce_one, reduce_one_borrowed
from .._jit.entry import Entry
from .._jit.memory import data_address
from .._jit.records import flattened, read_record
from .._jit.simd import WIDTH
from .._kernels.samples import Columns
from .._kernels.sifted import Sifted
from .._kernels.status import BAD_WEIGHT, FRACTIONAL
from .._kernels.weighted import SPARE as WEIGHTED_SPARE
from .._kernels.weighted import Weighted
from . import checks
from .diagnostics import report
from .estimator import ARRAY, FOR_EACH, PER_SLICE, Count, Estimator
from .kinds import NUMBER, Kind

Arguments = ParamSpec("Arguments")

NO_FLOATS = np.empty(0)
NO_INTS = np.empty(0, np.int64)
SIFTED_LENGTH, SIFTED_RANKS = 2500, 2  # From this length, this many ranks are found in place,
SUMMED_LENGTH = 64  # and from this one moments are.
_IMMUTABLE = frozenset({float, int, bool, str, type(None)})

_rows_entry = functools.cache(bind_rows)
_columns_entry = functools.cache(bind_columns)


class PerSlice(NamedTuple):
    """An argument that only the data can make sense of: an array, or a number with a unit."""

    name: str
    values: Any


@dataclasses.dataclass(frozen=True, eq=False)
class Statistic:
    estimator: Estimator
    params: np.ndarray  # The parameters of fixed size, then any vector.
    width: int  # How many of the results are wanted.
    q: np.ndarray | None = None  # Quantiles, whose shape leads the result's.
    given: PerSlice | None = None
    result: Callable[..., Any] | None = None  # Builds the public result from the named ones.
    function: Callable[[np.ndarray], Any] | None = None  # The user's own.
    fractional_weights_error: str = ""
    quiet: int = 0  # Statuses that are no cause for a warning.
    gives: tuple[Kind, ...] = ()  # Where an argument makes these differ from the estimator's.

    def but(self, **changes: Any) -> "Statistic":
        return dataclasses.replace(self, **changes)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        # Without what is cached, since addresses belong to one process.
        return Statistic, tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    def first(self) -> "Statistic":
        """Its first result alone."""
        return self.but(width=1)

    @functools.lru_cache(64)  # noqa: B019 (it keeps their compiled addresses too)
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

    @functools.cached_property
    def kinds(self) -> tuple[Kind, ...]:
        return (self.gives or self.estimator.gives)[: max(self.width, 1)]

    @functools.cached_property
    def slots(self) -> int:
        return max(self.width, len(self.estimator.results))

    @functools.cached_property
    def is_one_quantile(self) -> bool:
        is_median = self.estimator.questions == {"middle", "order_pair"}
        return self.slots == 1 and (self.q is not None or is_median)

    @property
    def arguments(self) -> tuple[Any, ...]:
        """Its parameters of fixed size, as the formula gets them."""
        return read_record(self.estimator.like, self.params, 1)

    @functools.cached_property
    def rows(self) -> int:
        return self.rows_address(plain_sample)

    def rows_address(self, make_sample: Callable[..., Any]) -> int:
        return _rows_entry(self.estimator.run, self.estimator.slot_of(Count), make_sample).address

    def job(
        self, length: int, omit: bool, least: int = 1, weighted: bool = False, tiled: bool = False
    ) -> Job:
        """What a driver needs to run this on samples of up to ``length`` values."""
        estimator = self.estimator
        if weighted and not estimator.runs_on(Weighted):
            raise TypeError(f"{estimator.formula.__name__} does not take weights")
        rows = self.rows_address(weighted_sample) if weighted else self.rows
        spare = WEIGHTED_SPARE if weighted else estimator.spare
        side_by_side = estimator.branch_free and estimator.runs_on(Columns)
        on_columns = estimator.run if side_by_side else estimator.across
        columns = _columns_entry(on_columns).address if tiled and on_columns else 0
        room = (spare * length + SPARE_EXTRA) & -8 if spare else 0
        return Job(rows, columns, self.params, self.slots, room, omit, least)

    @functools.cached_property
    def _borrows_from(self) -> float:
        estimator = self.estimator
        many = estimator.mark == FOR_EACH and self.width > SIFTED_RANKS
        if many or not estimator.runs_on(Sifted):
            return math.inf
        return SIFTED_LENGTH if estimator.needs_order else SUMMED_LENGTH

    def borrows(self, length: int) -> bool:
        """Whether a sample of this length is quicker read in place than copied."""
        return length >= self._borrows_from

    @functools.cached_property
    def _borrowing_rows(self) -> int:
        return self.rows_address(borrowed_sample)

    def borrowing_job(self, length: int, omit: bool) -> Job:
        return Job(self._borrowing_rows, 0, self.params, self.slots, length + SPARE_EXTRA, omit, 1)

    @functools.cached_property
    def quick_size(self) -> int:
        """The most values that `quick` takes; -1 unless the result is one plain number."""
        lone = self.width == 1 and self.slots <= WIDTH and (self.q is None or self.q.ndim == 0)
        if not lone or self.given is not None or self.function is not None:
            return -1
        return min(STACK_VALUES // (1 + self.estimator.spare), SIFTED_LENGTH - 1)

    def _quick(self, entry: Entry, rows: int, omit: bool) -> Callable[..., float | None]:
        params = data_address(self.params), len(self.params)
        handle = np.array(Quick(rows, *params, self.quick_size, omit), np.int64)
        call = functools.partial(entry.call, data_address(handle))
        vars(call)["owned"] = handle, self.params  # What the addresses point into.
        return call

    @functools.cached_property
    def quick(self) -> Callable[[np.ndarray], float | None]:
        """For a contiguous float64 vector that nobody else can reshape."""
        return self._quick(reduce_one, self.rows, omit=False)

    @functools.cached_property
    def quick_omitting(self) -> Callable[[np.ndarray], float | None]:
        return self._quick(reduce_one, self.rows, omit=True)

    @functools.cached_property
    def quick_borrowing(self) -> Callable[[np.ndarray, np.ndarray], float | None]:
        return self._quick(reduce_one_borrowed, self._borrowing_rows, omit=False)

    def plane_dtype(self, data_dtype: np.dtype) -> np.dtype:
        counts = self.result is not None and self.estimator.slot_of(Count) >= 0
        return np.dtype(np.float64) if counts else data_dtype

    def named(self, planes: Any) -> Any:
        """The estimator's record of results, each a plane."""
        return self.estimator.record(*[planes[slot] for slot in range(self.width)])

    def assemble(self, planes: Any, data_dtype: np.dtype, label: Callable[..., Any]) -> Any:
        """The public result, from one plane of results a slot."""
        if self.result is not None:
            declared = zip(self.estimator.results.items(), self.kinds, strict=True)
            fields = {
                name: label(as_counts(planes[slot]), NUMBER)
                if annotation == Count
                else label(cast(planes[slot], data_dtype), kind)
                for slot, ((name, annotation), kind) in enumerate(declared)
            }
            return self.result(**fields)
        if self.q is None or self.q.ndim == 0:
            return label(planes[0], self.kinds[0])
        shape = self.q.shape + planes.shape[1:]
        return label(
            planes if planes.shape == shape else planes.reshape(shape), self.kinds[0], self.q
        )


def as_counts(plane: Any) -> Any:
    return np.nan_to_num(plane).astype(np.int64)


def cast(plane: Any, dtype: np.dtype) -> Any:
    if plane.dtype == dtype:
        return plane
    with np.errstate(over="ignore"):
        return plane.astype(dtype)


def _is_plain(value: Any) -> bool:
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
    def recall(*args: Any) -> Statistic:
        if not _IMMUTABLE.issuperset(map(type, args)):
            raise TypeError
        return build(*args)  # type: ignore[call-arg]

    @functools.wraps(build)
    def statistic(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Statistic:
        try:
            if not kwargs:
                return recall(*args)
        except TypeError:  # An argument could change, or is wrong and will be refused below.
            pass
        return build(*args, **kwargs)

    return statistic
