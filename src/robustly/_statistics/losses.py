"""Loss functions, shared by the location and regression M-estimators."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._containers.unwrap import unwrap
from .._core import checks
from .._core.types import Container, Labelled, Number
from .._kernels.losses import BIWEIGHT, HAMPEL, HUBER, Psi, terms


class Loss:
    """A function rho of residuals in units of the scale, its derivative psi, and psi(r) / r."""

    _kind: int
    _tuning: tuple[str, ...]

    def __post_init__(self) -> None:
        for name in self._tuning:
            object.__setattr__(self, name, checks.positive(name, getattr(self, name)))

    @property
    def _psi(self) -> Psi:
        return Psi(self._kind, *[getattr(self, name) for name in self._tuning])

    def _rho(self, size: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _apply(self, function: Callable[[np.ndarray], np.ndarray], r: Container) -> Labelled:
        box = unwrap(r, "r")
        (result,) = box.data.map(lambda r: [np.where(r == r, function(r), r)], [box.data.dtype])
        return box.labeller.same_shape(result[()], None, True)

    def rho(self, r: Container) -> Labelled:
        """Returns the loss in the shape of ``r``; about r² / 2 near 0."""
        return self._apply(lambda r: self._rho(abs(r)), r)

    def psi(self, r: Container) -> Labelled:
        """Returns the influence of each residual: the derivative of `rho`."""
        return self._apply(lambda r: terms(r, self._psi).psi, r)

    def weight(self, r: Container) -> Labelled:
        """Returns psi(r) / r for each residual, which is 1 at 0."""
        return self._apply(lambda r: terms(r, self._psi).weight, r)


@dataclass(frozen=True)
class Huber(Loss):
    """psi(r) = r clamped to [-k, k]. The default is 95% efficient on normal data.

    References
    ----------
    Huber (1964), "Robust estimation of a location parameter".

    Examples
    --------
    >>> rb.Huber(2).weight([0, 2, 8])
    array([1.  , 1.  , 0.25])
    """

    k: Number = 1.345
    _kind, _tuning = HUBER, ("k",)

    def _rho(self, size: np.ndarray) -> np.ndarray:
        inner = np.minimum(size, self.k)
        return inner * (size - inner / 2)


@dataclass(frozen=True)
class Biweight(Loss):
    """psi(r) = r (1 - (r / c)²)² within c, and 0 beyond. The default is 95% efficient.

    References
    ----------
    Beaton and Tukey (1974), "The fitting of power series".

    Examples
    --------
    >>> rb.Biweight(4).weight([0, 2, 8])
    array([1.    , 0.5625, 0.    ])
    """

    c: Number = 4.685
    _kind, _tuning = BIWEIGHT, ("c",)

    def _rho(self, size: np.ndarray) -> np.ndarray:
        square = np.minimum(size / self.c, 1) ** 2
        return self.c**2 / 6 * square * (3 + square * (square - 3))


@dataclass(frozen=True)
class Hampel(Loss):
    """psi(r) rises as r up to a, stays level up to b, and falls in a line to 0 at c.

    References
    ----------
    Andrews et al. (1972), "Robust Estimates of Location".

    Examples
    --------
    >>> rb.Hampel(2, 4, 8).psi([1, 3, 6, 9])
    array([1., 2., 1., 0.])
    """

    a: Number = 2.0
    b: Number = 4.0
    c: Number = 8.0
    _kind, _tuning = HAMPEL, ("a", "b", "c")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.a <= self.b < self.c:
            raise ValueError(
                f"a, b and c must satisfy 0 < a <= b < c; got {self.a}, {self.b}, {self.c}"
            )

    def _rho(self, size: np.ndarray) -> np.ndarray:
        fallen = np.clip(size, self.b, self.c) - self.b
        descent = self.a * fallen * (1 - fallen / (2 * (self.c - self.b)))
        return Huber(self.a)._rho(np.minimum(size, self.b)) + descent


def psi_of(loss: Loss) -> Psi:
    kind = next((kind for kind in (Huber, Biweight, Hampel) if isinstance(loss, kind)), None)
    if kind is None:
        raise TypeError(
            f"loss must be rb.Huber(), rb.Biweight() or rb.Hampel(); got {checks.brief(loss)}"
        )
    for name in ("rho", "psi", "weight"):
        if getattr(getattr(loss, name), "__func__", None) is not getattr(kind, name):
            raise TypeError(
                f"loss is a {type(loss).__name__} with its own {name}, which the compiled fit "
                "would ignore; use rb.Huber(), rb.Biweight() or rb.Hampel()"
            )
    return loss._psi
