"""The instruction set that kernels are compiled for. It is never a CPU's model, so that machines
of several models can share the code."""

import functools
import hashlib
import platform
import sys
from typing import NamedTuple

from numba import config
from numba.core.codegen import get_host_cpu_features

_V2 = frozenset(["cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"])
_V3 = _V2 | {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}
_V4 = _V3 | {"avx512bw", "avx512cd", "avx512dq", "avx512f", "avx512vl"}
# Loops take whole vectors, as our own instructions do. Gathers are slow on most models.
_TUNING = "-prefer-256-bit,+prefer-no-gather,+prefer-no-scatter"


class Target(NamedTuple):
    name: str
    cpu: str  # As LLVM knows it,
    options: str  # with these features.
    features: frozenset[str]

    @property
    def folder(self) -> str:
        return f"{sys.platform}-{self.name}"


# The levels of the x86-64 psABI, the best first, each with the feature that asks for it.
_LEVELS = {
    "avx512f": Target("x86-64-v4", "x86-64-v4", _TUNING, _V4),
    "avx2": Target("x86-64-v3", "x86-64-v3", _TUNING, _V3),
    "sse4.2": Target("x86-64-v2", "x86-64-v2", "", _V2),
}
_BASELINE = Target("x86-64", "x86-64", "", frozenset())
_building: set[Target] = set()  # Not a list, whose contents would count in the cache's keys.


def _enabled(features: str) -> frozenset[str]:
    return frozenset(feature[1:] for feature in features.split(",") if feature.startswith("+"))


def best_for(machine: str, present: frozenset[str], allowed: frozenset[str]) -> Target:
    """The best that a CPU with the ``present`` features can run, within the ``allowed`` ones."""
    if machine.lower() in ("x86_64", "amd64"):
        fitting = (t for key, t in _LEVELS.items() if key in allowed and t.features <= present)
        return next(fitting, _BASELINE)
    options = ",".join(f"+{feature}" for feature in sorted(present & allowed))
    digest = hashlib.sha256(options.encode()).hexdigest()[:8]
    return Target(f"{machine}-{digest}", "", options, present & allowed)


@functools.cache
def current() -> Target:
    if _building:
        return min(_building)
    present = _enabled(get_host_cpu_features())
    allowed = present if config.CPU_FEATURES is None else _enabled(config.CPU_FEATURES)
    return best_for(platform.machine(), present, allowed)


def build_for(level: str) -> None:
    """Make this process one that compiles for a level, which may be beyond its own CPU."""
    if current.cache_info().currsize:
        raise RuntimeError("the target cannot change once a kernel has been made for it")
    _building.update(own for own in _LEVELS.values() if own.name == level)


def has_feature(feature: str) -> bool:
    return feature in current().features
