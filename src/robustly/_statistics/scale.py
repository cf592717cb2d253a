"""Measures of spread that start from the median."""

from math import inf, pi
from typing import Annotated, Generic, NamedTuple

from .._core import checks
from .._core.estimator import PER_SLICE, declare
from .._core.kinds import LOCATION, SPREAD
from .._core.statistic import Statistic, bind, remembered
from .._core.types import Container, Number
from .._display.results import Value, describe_pair, pair_table
from .._jit.compile import kernel
from .._jit.instructions.simd import absolute, maximum, sqrt
from .._jit.types import Real
from .._kernels.losses import BIWEIGHT, Psi
from .._kernels.order import NORMAL_IQR, NORMAL_MAD, iqr_of, median_of, raw_mad_of
from .._kernels.protocols import Sample
from .._kernels.ranks import INVERTED_CDF

_NORMAL_MEAN_DEVIATION = (pi / 2) ** 0.5
_LEAST_UNIT = 2.0**-1000  # Its inverse is finite.


def mad_factor(name: str, scale: object) -> float:
    if not isinstance(scale, str):
        raise ValueError(
            f"{name} must be 'normal' or 'raw'; got {checks.brief(scale)}. A number is refused "
            "because SciPy divides by it and R multiplies: use 'raw' and scale the result"
        )
    return NORMAL_MAD if checks.choice(name, scale, ("normal", "raw")) == "normal" else 1.0


MadFactor = Annotated[float, mad_factor]


class MadAndMedian(NamedTuple):
    mad: Real
    median: Real


class ScaleAndCenter(NamedTuple):
    scale: float
    center: float


class MedianMad(NamedTuple, Generic[Value]):
    """The result of `median_mad`."""

    median: Value
    mad: Value

    def __repr__(self) -> str:
        return describe_pair(self)

    def _repr_html_(self) -> str:
        return pair_table(self)


@declare(gives=(SPREAD, LOCATION), cost=4)
def _median_mad(sample: Sample, scale: MadFactor) -> MadAndMedian:
    center = median_of(sample)
    return MadAndMedian(raw_mad_of(sample, center) * scale, center)


@declare(gives=SPREAD, cost=4)
def _mad_about(sample: Sample, center: Annotated[float, PER_SLICE], scale: MadFactor) -> Real:
    return raw_mad_of(sample, center) * scale


@kernel
def _mad_and_median(sample: Sample) -> ScaleAndCenter:
    center = median_of(sample)
    return ScaleAndCenter(raw_mad_of(sample, center) * NORMAL_MAD, center)


@declare(gives=(SPREAD, LOCATION), cost=4)
def _robust_scale(sample: Sample) -> ScaleAndCenter:
    """Iglewicz and Hoaglin (1993), "How to Detect and Handle Outliers"."""
    scale, center = _mad_and_median(sample)
    if scale == 0:
        scale = iqr_of(sample) / NORMAL_IQR
    if scale == 0:
        scale = sample.mean_deviation(center) * _NORMAL_MEAN_DEVIATION
    return ScaleAndCenter(scale, center)


@kernel
def scoring_scale_of(sample: Sample, inside: bool) -> ScaleAndCenter:
    """`robust_scale`, but in its mean deviation each departure counts as the middle one does.

    A lone departure may set the scale for itself, but not for a point outside the sample.
    """
    scale, center = _mad_and_median(sample)
    if scale == 0:
        tied, off, departures = sample.tied_shares(center)
        if departures > 1 or inside:
            # With two more ties than three quarters of the sample, both quartiles are among them.
            if (tied - 0.75) * departures <= 2 * off:
                scale = iqr_of(sample) / NORMAL_IQR
            if scale == 0 and departures > 0:
                middle, _, _ = sample.locate(tied + 0.5 * off, INVERTED_CDF)
                departure, _ = sample.deviation_pair(center, middle, middle)
                scale = departure * (off / (tied + off)) * _NORMAL_MEAN_DEVIATION
    return ScaleAndCenter(absolute(scale), center)  # A MAD of -0.0 would turn scores round.


@declare(gives=(SPREAD, LOCATION), cost=4)
def _scoring_scale(sample: Sample, inside: bool) -> ScaleAndCenter:
    return scoring_scale_of(sample, inside)


@declare(gives=(SPREAD, LOCATION), cost=4)
def _floored_mad(sample: Sample, floor: float) -> MadAndMedian:
    center = median_of(sample)
    return MadAndMedian(maximum(floor, raw_mad_of(sample, center) * NORMAL_MAD), center)


@declare(gives=SPREAD, cost=6)
def _biweight_scale(sample: Sample, c: Annotated[float, checks.positive]) -> float:
    """Mosteller and Tukey (1977), "Data Analysis and Regression"."""
    center = median_of(sample)
    reach = c * raw_mad_of(sample, center)
    if not 0 < reach < inf:
        return reach
    unit = maximum(reach, _LEAST_UNIT)
    sums = sample.loss_sums(Psi(int(BIWEIGHT), reach / unit, 0.0, 0.0), center, unit)
    return unit * (sqrt(sample.size() * sums.psi_squared) / absolute(sums.slope))


SCALE_AND_CENTER = bind(_scoring_scale, inside=False)
OWN_SCALE_AND_CENTER = bind(_scoring_scale, inside=True)  # For the points of the sample itself.
ROBUST_SCALE = bind(_robust_scale).first()


@remembered
def scale_and_center(floor: float, inside: bool) -> Statistic:
    """What robust scores are measured by. A floor takes the place of the MAD's fallbacks."""
    return bind(_floored_mad, floor=floor) if floor else bind(_scoring_scale, inside=inside)


@remembered
def median_mad(scale: str) -> Statistic:
    return bind(_median_mad, scale=scale).but(result=MedianMad)


@remembered
def mad(scale: str, center: Container) -> Statistic:
    if center is None:
        return bind(_median_mad, scale=scale).first()
    return bind(_mad_about, center=center, scale=scale)


@remembered
def biweight_scale(c: Number) -> Statistic:
    return bind(_biweight_scale, c=c)
