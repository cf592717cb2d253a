"""The bootstrap of one sample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .._containers.unwrap import unwrap
from .._core import checks
from .._core.diagnostics import report
from .._core.statistic import cast
from .._core.types import Container, Float, FloatArray, Integer, Number, Seed
from .._display import plots
from .._display.results import Result
from .._kernels.status import HAS_NAN, TOO_FEW
from .._slices.scope import reduce
from .._statistics import moments, order
from .dependence import dependence_of
from .replicates import bca_levels
from .samples import replicator_of, sample_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Block: TypeAlias = Integer | Literal["auto"] | None


class Plan(NamedTuple):
    """How to resample."""

    resamples: int
    confidence_level: float
    block: Block
    rng: np.random.Generator

    @property
    def tail(self) -> float:
        return (1 - self.confidence_level) / 2

    def block_length(self, values: np.ndarray) -> int:
        block = self.block
        if isinstance(block, str):
            checks.choice("block", block, ("auto",))
            return dependence_of(values).block
        if block is not None and checks.integer("block", block, 1) > max(len(values) - 1, 1):
            raise ValueError(
                f"block must be shorter than the {len(values)} values; got {checks.brief(block)}"
            )
        return int(block or 1)


def checked_plan(n_resamples: Integer, confidence_level: Number, block: Block, rng: Seed) -> Plan:
    level = checks.level("confidence_level", confidence_level)
    return Plan(checks.resamples(n_resamples), level, block, checks.generator(rng))


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap(Result):
    """The result of `bootstrap`, with the ``method`` and ``block`` length that were used."""

    estimate: Float
    low: Float
    high: Float
    stderr: Float
    distribution: FloatArray
    confidence_level: float
    method: str
    block: int
    _values: Any = None

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the replicates, the interval, and the data as ticks. Returns the axes."""
        ax = plots.axes(ax)
        ax.hist(
            self.distribution[np.isfinite(self.distribution)],
            40,
            color=plots.KEPT,
            label="resamples",
        )
        label = f"{100 * self.confidence_level:g}% interval"
        ax.axvspan(self.low, self.high, color=plots.ESTIMATE, alpha=0.12, linewidth=0, label=label)
        ax.axvline(self.estimate, color=plots.ESTIMATE, label="estimate")
        left, right = ax.get_xlim()
        seen = self._values[(left <= self._values) & (self._values <= right)]
        label = f"data ({len(seen)} of {len(self._values)} in view)"
        ax.plot(seen, 0 * seen, "|", color=plots.FLAGGED, markersize=14, label=label, scalex=False)
        return plots.finish(ax, "Bootstrap", "statistic", "resamples")


def bootstrap(
    x: Container,
    statistic: Callable[..., object],
    plan: Plan,
    method: str,
    nan_policy: str,
    progress: bool,
) -> Bootstrap:
    checks.choice("method", method, ("bca", "percentile"))
    checks.choice("nan_policy", nan_policy, checks.NAN_POLICIES)
    box = unwrap(x)
    values, method = sample_of(box), method if plan.block is None else "percentile"
    if nan_policy == "omit":
        values = values[~np.isnan(values)]
    status = HAS_NAN if np.isnan(values).any() else TOO_FEW if len(values) < 2 else 0
    report(status, nan_policy)
    length, replicates = plan.block_length(values), np.full(plan.resamples, np.nan)
    estimate = low = high = stderr = np.nan
    if len(values) and status != HAS_NAN:
        estimate, replicator = replicator_of(values, statistic, checks.flag("progress", progress))
    if not status:
        replicates = replicator.bootstrap(plan.resamples, length, plan.rng)
        levels = [plan.tail, 1 - plan.tail]
        if method == "bca":
            levels = bca_levels(estimate, replicates, replicator.jackknife(), plan.tail)
        low, high = reduce(order.quantile(levels, "linear"), replicates)
        stderr = reduce(moments.std(1), replicates)
    point, lower, upper, error = cast(np.array([estimate, low, high, stderr]), box.data.dtype)
    replicates, level = cast(replicates, box.data.dtype), plan.confidence_level
    return Bootstrap(point, lower, upper, error, replicates, level, method, length, values)
