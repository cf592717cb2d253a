"""A declaration is all that a statistic needs, and a slip in one is a one-line error."""

from typing import Annotated, NamedTuple

import numpy as np
import pytest
from oracles import assert_close, contaminated

import robustly as rb
from robustly._core.estimator import FOR_EACH, declare
from robustly._core.statistic import bind
from robustly._jit.types import Real
from robustly._kernels.order import median_of, quantile_of, raw_mad_of
from robustly._kernels.protocols import Listed, Sample
from robustly._kernels.ranks import LINEAR
from robustly._kernels.samples.ranktree import Ranked
from robustly._passes.sample import runs_in_passes
from robustly._slices.scope import reduce
from robustly._statistics import moments, order, pairwise, scale, trimming
from robustly._windows.kernels import sliding


class Pair(NamedTuple):
    first: float
    second: float


@declare()
def _after_the_mad(sample: Sample, q: float) -> Real:
    """It needs spare room, and sums of ranks in windows, and says nothing of either."""
    spread = raw_mad_of(sample, median_of(sample))
    least, greatest = sample.order_pair(0, sample.size() - 1)
    total = sample.rank_sum(0, sample.size() - 1, least, greatest, 1.0)
    return spread + total + quantile_of(sample, q, LINEAR)


def test_what_a_formula_needs_is_derived_on_every_path(rng):
    statistic, x = bind(_after_the_mad, q=0.25), contaminated(rng, 270_000)

    def twin(values):
        return np.median(abs(values - np.median(values))) + values.sum() + np.quantile(values, 0.25)

    for n in (50, 5000, len(x)):
        assert_close(reduce(statistic, x[:n]), twin(x[:n]))
    assert_close(reduce(statistic, x.reshape(-1, 10), 1)[-1], twin(x[-10:]))
    for window in (10, 300):
        assert_close(
            reduce(statistic, rb.rolling(x[:999], window))[-1], twin(x[999 - window : 999])
        )


@pytest.mark.parametrize(
    "statistic, paths",
    [
        (order.MEDIAN, "columns ranks passes"), (order.iqr("raw"), "columns ranks passes"),
        (order.quantile(0.3, None), "columns ranks passes"), (moments.MEAN, "columns passes"),
        (scale.mad("raw", None), "columns ranks passes"), (scale.ROBUST_SCALE, "ranks passes"),
        (trimming.trimmed_mean(0.1), "columns ranks passes"), (moments.summarize(1), "passes"),
        (pairwise.qn(True), ""), (scale.biweight_scale(9), "passes"),
    ],
)  # fmt: skip
def test_the_paths_that_are_derived(statistic, paths):
    estimator = statistic.estimator
    opened = estimator.branch_free, estimator.runs_on(Ranked), runs_in_passes(estimator)
    assert opened == tuple(path in paths for path in ("columns", "ranks", "passes"))


def unannotated(sample: Sample, q) -> float:
    return q


def textual(sample: Sample, name: str) -> float:
    return 0.0


def no_sample(values: np.ndarray) -> float:
    return 0.0


def unnamed_results(sample: Sample) -> tuple[float, float]:
    return 0.0, 0.0


def no_workspace(sample: Listed) -> float:
    return sample.workspace[0]


def branching(sample: Sample) -> Real:
    return 0.0 if median_of(sample) > 0 else 1.0


def late_mark(sample: Sample, a: float, q: Annotated[float, FOR_EACH]) -> float:
    return q


def reordering(sample: Listed) -> float:
    return median_of(sample) + sample.as_given().values[0]


def other_parameters(sample: Sample, power: float) -> float:
    return sample.moments().m2


@pytest.mark.parametrize(
    "formula, options, message",
    [
        (unannotated, {}, "annotated parameters"), (textual, {}, "parameter name must"),
        (no_sample, {}, "take a Sample"), (unnamed_results, {}, "named tuple"),
        (no_workspace, {}, "workspace="), (branching, {}, "branches on a value"),
        (late_mark, {}, "first parameter"), (reordering, {}, "would reorder"),
        (other_parameters, {"sliding": sliding.SPREAD}, "same parameters"),
    ],
)  # fmt: skip
def test_slips_in_a_declaration(formula, options, message):
    with pytest.raises(TypeError, match=f"^cannot declare {formula.__name__}: .*{message}.*$"):
        declare(**options)(formula)


def test_slips_in_its_use():
    @declare()
    def too_many(sample: Sample) -> float:
        return Pair(median_of(sample), 1.0)

    with pytest.raises(TypeError, match=r"takes \['q'\]; got \[\]"):
        bind(_after_the_mad)
    with pytest.raises(TypeError, match="q must be a real number"):
        bind(_after_the_mad, q="half")
    with pytest.raises(TypeError, match="does not take weights"):
        reduce(bind(_after_the_mad, q=0), [1, 2], weights=[1, 1])
    with pytest.raises(TypeError, match="declares 1 results, and returns 2"):
        reduce(bind(too_many), [1.0, 2.0])
