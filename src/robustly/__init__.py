"""Fast, exact robust and streaming statistics."""

from . import _migrations, _overloads  # noqa: F401
from ._containers.chunks import Chunks
from ._core.diagnostics import ConvergenceWarning, SmallSampleWarning
from ._jit import fingerprint as _fingerprint
from ._statistics.losses import Biweight, Hampel, Huber, Loss
from ._streams.running_median import RunningMedian
from ._streams.running_stats import RunningStats
from ._streams.scoring.scorer import StreamScorer
from ._streams.sketches.relative_sketch import RelativeSketch
from ._streams.sketches.sketch import QuantileSketch
from ._streams.sliding_window import SlidingWindow
from ._streams.standardize import NotFittedError, Standardize
from .benchmarks import (
    Benchmarks,
    Comparison,
    SuiteComparison,
    compare,
    compare_suites,
    read_benchmarks,
)
from .changepoints import Changepoints, changepoints
from .covariance import MCD, ExactFitWarning, mcd
from .custom import apply
from .exponential import Ewm, ewm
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
from .location import (
    LocationFit,
    biweight_location,
    fit_location,
    hampel_location,
    hodges_lehmann,
    huber_location,
    trimmed_mean,
    winsorized_mean,
)
from .moments import Summary, kurtosis, mean, skew, std, summarize, var
from .outliers import Outliers, SigmaClip, outliers, robust_zscores, sigma_clip, winsorize, zscores
from .pairs import corr, cov, rank
from .quantiles import iqr, median, median_of_medians, quantile
from .regression import Line, Regression, Trend, regress, theil_sen, trend
from .rolling import HampelFilter, Rolling, expanding, hampel_filter, rolling
from .runtime import threads, warmup
from .scale import MedianMad, biweight_scale, mad, median_mad, qn, robust_scale, sn
from .seasons import Decomposition, decompose

_fingerprint.note_sources()

__version__ = "0.3.0"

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
    "Decomposition",
    "Ewm",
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
    "corr",
    "cov",
    "decompose",
    "ewm",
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
    "rank",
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

# Pickles name a class by its module, and this is the one that will not move.
for _export in map(globals().get, __all__):
    if isinstance(_export, type):
        _export.__module__ = __name__
_migrations.install()
