"""The methods of all statistics, and which statistic each public reduction stands for."""

from collections.abc import Callable
from typing import TypeVar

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
from .trimming import TrimmingMethods

Function = TypeVar("Function", bound=Callable[..., object])
Builder = Callable[..., Statistic]

BUILDERS: dict[Callable[..., object], Builder] = {}


class Methods(
    OrderMethods[Results],
    ScaleMethods[Results],
    MomentMethods[Results],
    TrimmingMethods[Results],
    LocationMethods[Results],
    PairwiseMethods[Results],
    IntervalMethods[Results],
    ScoreMethods[Results],
    ClippingMethods[Results],
    AppliedMethods[Results],
):
    """The base of `GroupBy` and `Rolling`."""


def reduction(statistic: Statistic | Builder) -> Callable[[Function], Function]:
    """Tell the bootstrap a public function's statistic, or how its arguments build one."""

    def register(function: Function) -> Function:
        BUILDERS[function] = statistic if callable(statistic) else lambda: statistic
        return function

    return register
