"""A user's calls, noted down so that they can be made again on each piece of the data."""

import functools
import inspect
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from .._core.statistic import Statistic
from .._core.types import Container, Labelled
from .._display.results import Result

Function = Callable[..., Labelled]
signature = functools.cache(inspect.signature)

_FOR_EACH_ROW = frozenset({"labels", "times", "weights", "where", "x", "y"})


class Companion(NamedTuple):
    """Stands for an argument that has a value for each row, and so is cut up with the data."""

    number: int


class Step(NamedTuple):
    function: Function | str  # A function of the data, or the name of a scope's method.
    arguments: Mapping[str, Labelled]  # All but the data.

    @property
    def name(self) -> str:
        return self.function if isinstance(self.function, str) else self.function.__name__

    def goes_by_row(self, name: str) -> bool:
        """The ``y`` of a shift is a sample of its own."""
        is_sample = (self.name, name) == ("hodges_lehmann", "y")
        return name in _FOR_EACH_ROW and not is_sample and self.name != "agg"

    @property
    def fractions(self) -> list[float] | None:
        """If it asks for a list of quantiles."""
        given = {} if self.name == "agg" else self.arguments
        q: Labelled = given["statistic"].q if "statistic" in given else given.get("q")
        if not np.ndim(q):
            return None
        fractions = np.ravel(q).astype(float).tolist()
        if not fractions or len(set(fractions)) < len(fractions):
            raise ValueError(f"q names the results here, so it must not repeat; got {fractions}")
        return fractions

    def but(self, **changes: object) -> "Step":
        return Step(self.function, {**self.arguments, **changes})

    def without_user_functions(self) -> "Step":
        """For made-up rows, which a user's function need not be able to take."""
        return Step(self.function, {k: _harmless(k, v) for k, v in self.arguments.items()})

    def on(self, subject: Container, companions: list[Container]) -> Labelled:
        arguments = {
            name: companions[value.number] if isinstance(value, Companion) else value
            for name, value in self.arguments.items()
        }
        if isinstance(self.function, str):
            return getattr(subject, self.function)(**arguments)
        return self.function(**{_data_of(self.function): subject}, **arguments)


def _harmless(name: str, value: Labelled) -> Labelled:
    if isinstance(value, Statistic) and value.function is not None:
        return value.but(function=len)
    if type(value) is tuple:
        return tuple(_harmless("", item) for item in value)
    if isinstance(value, functools.partial) and "function" in value.keywords:
        return functools.partial(value, function=len)
    return len if name == "function" and callable(value) else value


def _data_of(function: Function) -> str:
    """The name of the argument that is its data."""
    return next(name for name in signature(function).parameters if name in ("x", "y"))


def split(function: Function, given: Mapping[str, object]) -> tuple[Labelled, Step]:
    """The data of a call, and the rest. ``given`` may hold more than the arguments."""
    arguments = {name: given[name] for name in signature(function).parameters}
    return arguments.pop(_data_of(function)), Step(function, arguments)


def fields_of(result: Labelled) -> dict[str, Labelled] | None:
    """None for a lone result."""
    if not isinstance(result, tuple | Result):
        return None
    fields = result._asdict() if isinstance(result, tuple) else vars(result)  # type: ignore[attr-defined]
    return {name: value for name, value in fields.items() if name[0] != "_"}


class Query(Protocol):
    def then(self, step: Step) -> Labelled:
        """The lazy result of one more call."""


class LazyScope:
    """Groups or windows of data that is not there yet. It has the methods of their ``kind``."""

    def __init__(self, query: Query, kind: type) -> None:
        self._query, self._kind = query, kind

    def __getattr__(self, name: str) -> Function:
        method = None if name[0] == "_" else getattr(self._kind, name)
        if not inspect.isfunction(method):
            raise AttributeError(f"lazy groups and windows have no {name}; their results are lazy")

        @functools.wraps(method)
        def note(*args: object, **keywords: object) -> Labelled:
            _, *bound = signature(method).bind_partial(None, *args).arguments.items()
            signature(method).bind(None, *args, **keywords)
            return self._query.then(Step(name, dict(bound) | keywords))

        return note

    def __getitem__(self, names: Hashable | list[Hashable]) -> Labelled:
        return self._query.then(Step("__getitem__", {"names": names}))

    __iter__ = None

    def __dir__(self) -> list[str]:
        return [name for name in dir(self._kind) if name[0] != "_"]

    def __repr__(self) -> str:
        return f"{self._kind.__name__}(lazy)"


def defer(function: Function, given: Mapping[str, object]) -> Labelled:
    """For a function that is given a `LazyScope` as its data."""
    scope, step = split(function, given)
    return scope._query.then(step)
