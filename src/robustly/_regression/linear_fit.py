"""A fitted linear model: its predictions, its tests and intervals, and how it is shown."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._containers.unwrap import unwrap
from .._core import checks
from .._core.types import Container, Labelled, Number
from .._display import plots
from .._display.reports import Report
from .._display.results import Result
from .._kernels.missing import NO_RESULT
from .._statistics import student
from . import categories, observations

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class _Text(str):
    """It shows as it prints, at a prompt too."""

    __repr__ = str.__str__


@dataclass(frozen=True, repr=False, eq=False)
class Regression(Result):
    """The result of `regress`.

    ``stderr`` goes with ``coef``. ``weights`` are the robustness weights, from 0 to 1; they and
    ``residuals`` have a place for every row, with NaN for the incomplete. A perfect fit of most
    rows has a ``scale`` of 0, and weights of 1 on it and 0 off it.
    """

    intercept: float
    coef: Labelled
    scale: float
    stderr: Labelled
    intercept_stderr: float
    weights: Labelled
    residuals: Labelled
    iterations: int
    converged: bool
    _line: Any = None  # The intercept and coefficients in float64, which predictions need.
    _names: Any = None
    _along: Any = None  # What a plot has along its x axis: the only column, or the fitted values.
    _fitted: Any = None
    _unit: str | None = None  # Of X.
    _levels: categories.Levels | None = None
    _errors: Any = None  # Of the line, in float64.
    _correlation: Any = None
    _freedom: float = 0.0
    _has_intercept: bool = True
    _freedoms: np.ndarray | None = None  # Of each term of the line; else `_freedom` serves all.
    _vector_name: Hashable = None  # Of X, if it was one named column.

    @property
    def exact_fit(self) -> bool:
        """Whether most rows lie on the fit, so that the scale and all errors are 0."""
        return bool(self.scale == 0)

    def _terms(self) -> list[Any]:
        names = self._names or [f"x{k}" for k in range(len(self._line) - 1)]
        return ["(intercept)" if "intercept" in names else "intercept", *names]

    def _narrowed(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return values.astype(np.result_type(self.scale))

    def _t(self) -> np.ndarray:
        return self._line / np.where(self._errors > 0, self._errors, np.nan)

    def _term_freedoms(self) -> np.ndarray:
        return np.full(len(self._line), self._freedom) if self._freedoms is None else self._freedoms

    def _pvalues(self) -> np.ndarray:
        terms = zip(self._t().tolist(), self._term_freedoms().tolist(), strict=True)
        return np.array([student.pvalue(t, freedom) for t, freedom in terms])

    def _like_coef(self, values: np.ndarray) -> Labelled:
        box = unwrap(self.coef)
        return box.labeller.same_shape(self._narrowed(values[1:]).reshape(box.shape))

    @property
    def degrees_of_freedom(self) -> Labelled:
        """Of Student's t for each of ``coef``. They are few where it rests on few rows."""
        return self._like_coef(self._term_freedoms())

    @property
    def pvalues(self) -> Labelled:
        """Two-sided, for each of ``coef`` being 0. They are NaN after an exact fit."""
        return self._like_coef(self._pvalues())

    @property
    def intercept_pvalue(self) -> float:
        """The same for the intercept; NaN if there is none."""
        return student.pvalue(float(self._t()[0]), float(self._term_freedoms()[0]))

    @property
    def covariance(self) -> Labelled:
        """Of the intercept and then each coefficient."""
        with np.errstate(over="ignore", invalid="ignore"):
            values = self._narrowed(self._correlation * np.outer(self._errors, self._errors))
        return unwrap(self.coef).labeller.matrix(values, self._terms(), self._terms())

    def _ends(self, confidence_level: Number) -> np.ndarray:
        chance = 1 - checks.level("confidence_level", confidence_level)
        criticals = [student.critical(chance, each) for each in self._term_freedoms().tolist()]
        reach = np.array(criticals) * self._errors
        return np.c_[self._line - reach, self._line + reach]

    def conf_int(self, confidence_level: Number = 0.95) -> Labelled:
        """Returns a row (low, high) for the intercept and then each coefficient, by Student's t."""
        ends = self._narrowed(self._ends(confidence_level))
        return unwrap(self.coef).labeller.matrix(ends, self._terms(), ["low", "high"])

    def summary(self, confidence_level: Number = 0.95) -> str:
        """Returns a table of the coefficients, with their errors, tests and intervals."""
        low, high = self._ends(confidence_level).T
        columns = self._line, self._errors, self._t(), self._pvalues(), low, high
        level = f"{100 * confidence_level:g}%"
        rows = [["", "estimate", "stderr", "t", "p", f"{level} low", f"{level} high"]]
        for term, *numbers in zip(self._terms(), *columns, strict=True):
            digits = zip(numbers, (5, 3, 3, 2, 5, 5), strict=True)
            rows.append([str(term), *(f"{number:.{count}g}" for number, count in digits)])
        if not self._has_intercept:
            del rows[1]
        headline = (
            f"Scale {self.scale:.4g} on {self._freedom:,.0f} degrees of freedom; "
            f"{np.count_nonzero(plots.series(self.weights) < 0.1):,} of the rows weigh under 0.1."
        )
        notes = ["An exact fit: nothing can be said of its errors."] * self.exact_fit
        notes += ["The fit did not converge."] * (not self.converged)
        return _Text(Report(headline, rows, "<>>>>>>", notes).as_text())

    def _source_columns(self, given: list[Hashable]) -> list[Hashable]:
        """Those that a frame with the ``given`` ones must have, or none if it goes by position."""
        if self._names is None:
            named = self._vector_name is not None and len(given) > 1
            return [self._vector_name] if named else []
        return categories.sources(self._names, self._levels or {}, given)

    def predict(self, X: Container) -> Labelled:
        """Returns intercept + X @ coef. From a frame, the fitted columns are picked by name."""
        box, coef = unwrap(X, "X"), self._line[1:]
        box = observations.narrowed(box, self._source_columns(box.column_names or []))
        if self._levels and (frame := categories.frame_of(box, self._levels)):
            box = categories.coded(frame, self._levels, strict=True)
        box = box.converted(self._unit)
        matrix = observations.in_order_of(self._names, box, len(coef))
        fitted = self._line[0] + np.einsum("nk,k->n", matrix, coef)
        if np.isnan(fitted).any() and len(fitted) == box.data.shape[0]:
            fitted[observations.rows_with_nulls(box)] = NO_RESULT
        fitted = fitted.astype(np.result_type(self.scale, box.data.dtype), copy=False)
        return observations.by_row([box], fitted) if len(fitted) == box.data.shape[0] else fitted

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw y, coloured by weight, against the only column or the fit. Returns the axes."""
        ax, order = plots.axes(ax), np.argsort(self._along)
        observed = self._fitted + plots.series(self.residuals)
        plots.weighted_points(ax, self._along, observed, plots.series(self.weights))
        line, reach = self._fitted[order], 2.5 * self.scale
        plots.band(
            ax, self._along[order], line, line - reach, line + reach, ("fit", "± 2.5 scales")
        )
        along = "fitted value" if self._along is self._fitted else (self._names or ["x"])[0]
        return plots.finish(ax, "Robust regression", str(along), "y")
