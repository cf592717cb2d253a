"""The declaration of a statistic: a formula, from whose signature and body all else is derived."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Annotated, Any, NamedTuple, get_args, get_type_hints

import numpy as np

from .._jit.compile import kernel
from .._jit.entry import Entry, family
from .._jit.fingerprint import references
from .._jit.instructions.records import flattened
from .._jit.threads import lazy
from .._jit.types import Real
from .._kernels import ranks
from .._kernels.moments import Moments
from .._kernels.protocols import Accumulator, Listed, Sample
from .._kernels.samples.listed import Columns
from .._kernels.samples.sifted import Sifted
from .._kernels.samples.weighted import Weighted
from .._kernels.shape import Powers
from . import checks
from .drivers import binding
from .drivers.runners import Runner, runner, runner_for_each, runner_with_array
from .kinds import UNKNOWN, Kind

Check = Callable[[str, Any], Any]  # From an argument's name and value to the parameter.

# How a parameter may be marked, beside its check. Only the first can be, after the sample.
FOR_EACH = "for each"  # The argument is fractions, and there is a result for each.
PER_SLICE = "per slice"  # The argument may hold a value for each slice.
ARRAY = "array"  # The parameter is a vector of floats.
_MARKS = (FOR_EACH, PER_SLICE, ARRAY)

# How a result may be annotated, beside `float` and, if the formula is branch-free, `Real`.
Count = Annotated[float, "count"]  # The values used, which is known even if the rest is NaN.
Converged = Annotated[bool, "converged"]  # False gives a warning.

_QUESTIONS = {name for name in dir(Listed) if name[0] != "_"}
_DEFAULT_CHECKS: dict[type, Check] = {bool: checks.flag, float: checks.real, int: checks.natural}


class Parameter(NamedTuple):
    name: str
    example: Any  # A value of its type.
    check: Check
    mark: str | None


def example_of(kind: Any) -> Any:
    """A value of a type of number, or of a named tuple of them."""
    if kind in _DEFAULT_CHECKS:
        return kind()
    return kind(*map(example_of, get_type_hints(kind).values()))


def _parameter(name: str, annotation: Any) -> Parameter:
    kind, *notes = get_args(annotation) or [annotation]
    mark = next((note for note in notes if note in _MARKS), None)
    check = next((note for note in notes if inspect.isfunction(note)), _DEFAULT_CHECKS.get(kind))
    if mark == ARRAY:
        return Parameter(name, np.zeros(1), lambda _, values: values, mark)
    if kind not in _DEFAULT_CHECKS and not hasattr(kind, "_fields"):
        raise TypeError(f"parameter {name} must be a float, int, bool or named tuple of them")
    return Parameter(name, example_of(kind), check or (lambda _, record: record), mark)


def _reached(function: FunctionType, seen: set[FunctionType]) -> Iterator[FunctionType]:
    """A kernel, and all the kernels and instructions that it uses, except a sample's methods."""
    seen.add(function)
    yield function
    for used in references(function) if hasattr(function, "inline") else ():
        if isinstance(used, FunctionType) and used not in seen:
            yield from _reached(used, seen)


class _TwoSamples:
    """Answers with pairs of numbers, so that a formula that branches on an answer fails."""

    middle, locate = ranks.middle, ranks.locate

    def size(self) -> int:
        return 9

    def order_pair(self, *_: object) -> tuple[np.ndarray, np.ndarray]:
        return np.ones(2), np.ones(2)

    deviation_pair = order_pair

    def rank_sum(self, *_: object) -> np.ndarray:
        return np.ones(2)

    def anticipate(self, *_: object) -> "_TwoSamples":
        return self

    prepare = anticipate

    def moments(self) -> Moments:
        return Moments(*np.ones((len(Moments._fields), 2)))

    def power_sums(self, *_: object) -> Powers:
        return Powers(*np.ones((len(Powers._fields), 2)))


@dataclasses.dataclass(frozen=True, eq=False)
class Estimator:
    """Made by `declare`, which checks it."""

    formula: FunctionType
    parameters: tuple[Parameter, ...]
    results: dict[str, Any]  # Their annotations, by name.
    record: Any  # The named tuple of them; None for a lone number.
    questions: frozenset[str]
    runs_in_python: bool
    cost: int
    workspace: int
    sliding: Accumulator | None
    gives: tuple[Kind, ...]  # For each result.
    across: Runner | None
    long: Callable[..., Any] | None
    is_mean: bool

    @functools.cache  # noqa: B019 (estimators are never freed)
    def runs_on(self, sample: type) -> bool:
        needed = self.questions | ({"ascending"} if "values" in self.questions else set())
        return all(hasattr(sample, question) for question in needed)

    @lazy
    def mark(self) -> str | None:
        return self.parameters[0].mark if self.parameters else None

    @lazy
    def branch_free(self) -> bool:
        return all(kind is Real for kind in self.results.values())

    @lazy
    def needs_order(self) -> bool:
        return not self.questions <= {"moments", "power_sums", "size"} and not self.keeps_order

    @lazy
    def streams(self) -> bool:
        """Whether it needs only moments, and takes them eight samples at a time."""
        vectors = all(kind in (Real, Count) for kind in self.results.values())
        return vectors and self.questions <= {"moments", "size"}

    @lazy
    def keeps_order(self) -> bool:
        return "as_given" in self.questions

    @lazy
    def spare(self) -> int:
        """The sample lengths of working space that it needs; distances take one."""
        return max(self.workspace, "deviation_pair" in self.questions)

    @lazy
    def side_by_side(self) -> Runner | None:
        """What runs it on `Columns`, if anything does."""
        return self.run if self.branch_free and self.runs_on(Columns) else self.across

    def slot_of(self, kind: object) -> int:
        """The place of the result with this annotation, or -1."""
        kinds = list(self.results.values())
        return kinds.index(kind) if kind in kinds else -1

    @lazy
    def like(self) -> tuple[Any, ...]:
        """A value of the type of each parameter of fixed size."""
        fixed = self.parameters[self.mark in (FOR_EACH, ARRAY) :]
        return tuple(parameter.example for parameter in fixed)

    @lazy
    def run(self) -> Runner:
        """``run(sample, params, out) -> status``, for drivers to compile or for Python to call."""
        return self._runner(self.formula)

    @lazy
    def run_long(self) -> Runner:
        assert self.long is not None
        return self._runner(self.long)

    def _runner(self, formula: Callable[..., Any]) -> Runner:
        if self.mark == FOR_EACH:
            return runner_for_each(formula, self.like)
        make = runner_with_array if self.mark == ARRAY else runner
        return make(formula, self.like, len(self.results), self.slot_of(Converged))

    def __reduce__(self) -> str:
        return self.formula.__qualname__  # By name, as a function is: addresses are not portable.


ESTIMATORS: list[Estimator] = []
_SAMPLES = {Sifted: binding.borrowed_sample, Weighted: binding.weighted_sample}


def those(suits: Callable[[Estimator], object]) -> Callable[[], list[tuple[Estimator]]]:
    """The members of a family that has an entry for each estimator that ``suits``."""
    return lambda: [(estimator,) for estimator in ESTIMATORS if suits(estimator)]


def _row_bindings() -> Iterator[tuple[Estimator, Callable[..., object]]]:
    for estimator in ESTIMATORS:
        yield estimator, binding.plain_sample
        yield from ((estimator, make) for kind, make in _SAMPLES.items() if estimator.runs_on(kind))


@family(_row_bindings)
def on_rows(estimator: Estimator, make_sample: Callable[..., object]) -> Entry:
    return binding.bind_rows(estimator.run, estimator.slot_of(Count), make_sample)


@family(those(lambda estimator: estimator.side_by_side))
def on_columns(estimator: Estimator) -> Entry:
    assert estimator.side_by_side is not None
    return binding.bind_columns(estimator.side_by_side)


def _check_branch_free(estimator: Estimator) -> None:
    examples = [parameter.example for parameter in estimator.parameters]
    if not (estimator.runs_in_python and estimator.runs_on(_TwoSamples)):
        raise TypeError("its results are Real, but it uses what is not a vector; say float")
    try:
        with np.errstate(all="ignore"):
            results = estimator.formula(_TwoSamples(), *examples)
    except (TypeError, ValueError):
        raise TypeError("its results are Real, but it branches on a value; say float") from None
    if len(list(flattened(results))) != len(estimator.results):
        raise TypeError("it does not return the results that it declares")


def _declared(
    formula: Any,
    gives: Kind | tuple[Kind, ...],
    cost: int,
    workspace: int,
    sliding: Accumulator | None,
    across: Runner | None,
    long: Callable[..., Any] | None,
    is_mean: bool,
) -> Estimator:
    hints = get_type_hints(formula, include_extras=True)
    returns, names = hints.pop("return", None), list(inspect.signature(formula).parameters)
    if list(hints) != names or not names or hints[names[0]] not in (Sample, Listed):
        raise TypeError("it must take a Sample, then annotated parameters")
    record = returns if hasattr(returns, "_fields") else None
    results = get_type_hints(record, include_extras=True) if record else {"value": returns}
    if not all(kind in (float, Real, Count, Converged) for kind in results.values()):
        raise TypeError("it must return a float, a Real or a named tuple of them")
    parameters = tuple(_parameter(name, hints[name]) for name in names[1:])
    if any(parameter.mark for parameter in parameters[1:]):
        raise TypeError("only its first parameter can be marked")
    reached = list(_reached(kernel(formula), set()))
    asking = [used for used in reached if {Sample, Listed} & set(used.__annotations__.values())]
    questions = _QUESTIONS & {name for used in asking for name in used.__code__.co_names}
    if hints[names[0]] is Sample and not questions <= set(dir(Sample)):
        raise TypeError("it asks what only a Listed sample answers")
    if ("workspace" in questions) != (workspace > 0):
        raise TypeError("workspace= must be given exactly when it calls sample.workspace")
    if "as_given" in questions and not questions <= {"as_given", "values", "size"}:
        raise TypeError("it asks for sample.as_given() beside what would reorder the values")
    if sliding and list(inspect.signature(sliding.finish).parameters)[2:] != names[1:]:
        raise TypeError("its sliding accumulator must finish with the same parameters")
    if long and list(inspect.signature(long).parameters) != names:
        raise TypeError("its long equivalent must take the same parameters")
    kinds = gives if isinstance(gives, tuple) else (gives,) * len(results)
    if len(kinds) != len(results):
        raise TypeError("gives= must have one kind, or one for each result")
    in_python = all(getattr(used, "python", used) is not None for used in reached)
    estimator = Estimator(
        formula,
        parameters,
        results,
        record,
        frozenset(questions),
        in_python,
        cost,
        workspace,
        sliding,
        kinds,
        across,
        long,
        is_mean,
    )
    vars(estimator)["__module__"] = formula.__module__  # Where pickle looks for it.
    if estimator.mark == FOR_EACH and record:
        raise TypeError("it must return one number for each fraction")
    if estimator.branch_free or estimator.streams:
        _check_branch_free(estimator)
    ESTIMATORS.append(estimator)
    return estimator


def declare(
    *,
    gives: Kind | tuple[Kind, ...] = UNKNOWN,
    cost: int = 2,
    workspace: int = 0,
    sliding: Accumulator | None = None,
    across: Runner | None = None,
    long: Callable[..., Any] | None = None,
    is_mean: bool = False,
) -> Callable[[Callable[..., object]], Estimator]:
    """Declare ``formula(sample, *parameters) -> results``.

    ``gives`` says how the results follow the data's unit; without it, times are refused. ``cost``
    is about the nanoseconds that it takes a value. ``workspace`` is the sample lengths that it
    uses of ``sample.workspace``. ``sliding`` is an equivalent for windows, and ``across`` one for
    `Columns`, of a formula that branches. ``long`` is one in plain Python, which shares among
    threads the work on one long sample that is sorted already. ``is_mean`` says that totals alone
    give its result.
    """

    def decorate(formula: Callable[..., object]) -> Estimator:
        try:
            return _declared(formula, gives, cost, workspace, sliding, across, long, is_mean)
        except TypeError as error:
            raise TypeError(f"cannot declare {formula.__name__}: {error}") from None

    return decorate
