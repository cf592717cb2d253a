"""The keywords that the overloads of several public reductions share."""

from typing import TypedDict

from .._core.types import Anyhow, Container, Integer, Number, Whole


class WeightedWhole(Whole, total=False):
    weights: Container


class WeightedAnyhow(Anyhow, total=False):
    weights: Container


class _Iterated(TypedDict, total=False):
    scale: Container
    tol: Number
    max_iter: Integer


class IteratedWhole(_Iterated, Whole):
    """Those of an M-estimate that gives one number."""


class IteratedAnyhow(_Iterated, Anyhow):
    """Those of any M-estimate."""
