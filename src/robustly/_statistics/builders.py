"""Which statistic each public reduction stands for."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import TypeVar

from .._core.statistic import Statistic

Function = TypeVar("Function", bound=Callable[..., object])
Builder = Callable[..., Statistic]

BUILDERS: dict[Callable[..., object], Builder] = {}
_signature = functools.cache(inspect.signature)


def reduction(statistic: Statistic | Builder) -> Callable[[Function], Function]:
    """Tell the bootstrap and `agg` a function's statistic, or how its arguments build one."""

    def register(function: Function) -> Function:
        BUILDERS[function] = statistic if callable(statistic) else lambda: statistic
        return function

    return register


def built(function: Callable[..., object], keywords: Mapping[str, object]) -> Statistic:
    """The statistic that one of the `BUILDERS` computes, given these keywords."""
    arguments = _signature(function).bind(None, **keywords)
    arguments.apply_defaults()
    build = BUILDERS[function]
    wanted = _signature(build).parameters.keys() & arguments.arguments.keys()
    return build(**{name: arguments.arguments[name] for name in wanted})
