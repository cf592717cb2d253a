"""Warnings and errors that are raised once a call, whatever happened in how many slices."""

import contextlib
import contextvars
import importlib
import sys
import warnings
from collections.abc import Iterator
from types import FrameType, ModuleType
from typing import NoReturn

from .._kernels.status import HAS_NAN, TOO_FEW, UNCONVERGED


class SmallSampleWarning(RuntimeWarning):
    """A sample had too few values, so its result is NaN."""


class ConvergenceWarning(RuntimeWarning):
    """An iteration reached its limit, so its result is the last iterate."""


_expects_few = contextvars.ContextVar("expects_few", default=False)


@contextlib.contextmanager
def without_small_sample_warnings() -> Iterator[None]:
    """For this thread alone, unlike a filter of `warnings`."""
    token = _expects_few.set(True)
    try:
        yield
    finally:
        _expects_few.reset(token)


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the first line outside this package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("robustly."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def refuse_nan(name: str = "x") -> NoReturn:
    raise ValueError(f"{name} contains NaN and nan_policy is 'raise'; 'omit' leaves NaN out")


def report(status: int, nan_policy: str) -> None:
    if status & HAS_NAN and nan_policy == "raise":
        refuse_nan()
    if status & TOO_FEW and not _expects_few.get():
        warn("a sample has too few values, so its result is NaN", SmallSampleWarning)
    if status & UNCONVERGED:
        warn("no convergence within max_iter; the result is the last iterate", ConvergenceWarning)


def optional_import(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"this needs {module.partition('.')[0]}: "
            f'run pip install ".[{extra}]" in a clone of robustly (the extra robustly[{extra}])'
        ) from error


class ExactFitWarning(RuntimeWarning):
    """Most rows lie on one hyperplane, so a regression's scale is 0, or a covariance singular."""
