"""Fast, exact robust and streaming statistics."""

from . import _overloads  # noqa: F401
from ._containers.chunks import Chunks
from ._core.diagnostics import ConvergenceWarning, SmallSampleWarning
from ._jit import fingerprint as _fingerprint
from .applied import apply
from .benchmarks import Benchmarks, SuiteComparison, compare_suites, read_benchmarks
from .comparison import Comparison, compare
from .covariance import MCD, ExactFitWarning, mcd
from .groups import GroupBy, groupby, resample
from .images import (
    Background,
    Blocks,
    Neighborhood,
    background,
    blocks,
    median_filter,
    neighborhood,
)
from .inference import Bootstrap, Interval, bootstrap, median_interval, trimmed_mean_stderr
from .location import LocationFit, biweight_location, fit_location, hampel_location, huber_location
from .losses import Biweight, Hampel, Huber, Loss
from .moments import Summary, kurtosis, mean, skew, std, summarize, var
from .online import RunningMedian, SlidingWindow, StreamScorer
from .outliers import Outliers, SigmaClip, outliers, robust_zscores, sigma_clip, zscores
from .pairwise import hodges_lehmann, qn, sn
from .quantiles import iqr, median, median_of_medians, quantile
from .regression import Line, Regression, Trend, regress, theil_sen, trend
from .rolling import HampelFilter, Rolling, expanding, hampel_filter, rolling
from .runtime import threads, warmup
from .scale import MedianMad, biweight_scale, mad, median_mad, robust_scale
from .shifts import Changepoints, changepoints
from .sketch import QuantileSketch, RelativeSketch
from .streaming import RunningStats
from .transforms import NotFittedError, Standardize
from .trimming import trimmed_mean, winsorize, winsorized_mean

_fingerprint.note_sources()

__version__ = "0.2.0"

__all__ = [
    "Background",
    "Benchmarks",
    "Biweight",
    "Blocks",
    "Bootstrap",
    "Changepoints",
    "Chunks",
    "Comparison",
    "ConvergenceWarning",
    "ExactFitWarning",
    "GroupBy",
    "Hampel",
    "HampelFilter",
    "Huber",
    "Interval",
    "Line",
    "LocationFit",
    "Loss",
    "MCD",
    "MedianMad",
    "Neighborhood",
    "NotFittedError",
    "Outliers",
    "QuantileSketch",
    "Regression",
    "RelativeSketch",
    "Rolling",
    "RunningMedian",
    "RunningStats",
    "SigmaClip",
    "SlidingWindow",
    "SmallSampleWarning",
    "Standardize",
    "StreamScorer",
    "SuiteComparison",
    "Summary",
    "Trend",
    "apply",
    "background",
    "biweight_location",
    "biweight_scale",
    "blocks",
    "bootstrap",
    "changepoints",
    "compare",
    "compare_suites",
    "expanding",
    "fit_location",
    "groupby",
    "hampel_filter",
    "hampel_location",
    "hodges_lehmann",
    "huber_location",
    "iqr",
    "kurtosis",
    "mad",
    "mcd",
    "mean",
    "median",
    "median_filter",
    "median_interval",
    "median_mad",
    "median_of_medians",
    "neighborhood",
    "outliers",
    "qn",
    "quantile",
    "read_benchmarks",
    "regress",
    "resample",
    "robust_scale",
    "robust_zscores",
    "rolling",
    "sigma_clip",
    "skew",
    "sn",
    "std",
    "summarize",
    "theil_sen",
    "threads",
    "trend",
    "trimmed_mean",
    "trimmed_mean_stderr",
    "var",
    "warmup",
    "winsorize",
    "winsorized_mean",
    "zscores",
]
