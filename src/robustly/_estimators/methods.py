"""The methods of all statistics, and which statistic each public reduction stands for."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from .._engine.statistic import Statistic
from .._scopes.base import Results
from .applied import AppliedMethods
from .clipping import ClippingMethods
from .intervals import IntervalMethods
from .location import LocationMethods
from .moments import MomentMethods
from .order import OrderMethods
from .pairwise import PairwiseMethods
from .scale import ScaleMethods
from .scores import ScoreMethods
from .shape import ShapeMethods
from .trimming import TrimmingMethods

Function = TypeVar("Function", bound=Callable[..., object])
Builder = Callable[..., Statistic]

BUILDERS: dict[Callable[..., object], Builder] = {}
_signature = functools.cache(inspect.signature)


class Methods(
    OrderMethods[Results],
    ScaleMethods[Results],
    MomentMethods[Results],
    ShapeMethods[Results],
    TrimmingMethods[Results],
    LocationMethods[Results],
    PairwiseMethods[Results],
    IntervalMethods[Results],
    ScoreMethods[Results],
    ClippingMethods[Results],
    AppliedMethods[Results],
):
    """The base of every public scope."""


def reduction(statistic: Statistic | Builder) -> Callable[[Function], Function]:
    """Tell the bootstrap and `agg` a function's statistic, or how its arguments build one."""

    def register(function: Function) -> Function:
        BUILDERS[function] = statistic if callable(statistic) else lambda: statistic
        return function

    return register


def built(function: Callable[..., object], keywords: Mapping[str, Any]) -> Statistic:
    """The statistic that one of the `BUILDERS` computes, given these keywords."""
    arguments = _signature(function).bind(None, **keywords)
    arguments.apply_defaults()
    build = BUILDERS[function]
    wanted = _signature(build).parameters.keys() & arguments.arguments.keys()
    return build(**{name: arguments.arguments[name] for name in wanted})
