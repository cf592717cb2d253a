"""Comparisons of timings, and of whole suites read from the files that their tools write."""

import warnings
from collections.abc import Callable

from ._core import checks
from ._core.types import Container, Integer, Number, RowPolicy, Seed
from ._studies import compare as _compare
from ._studies import suites
from ._studies.bootstrapping import Block, checked_plan
from ._studies.compare_result import Comparison
from ._studies.matching import Patterns, Preferences
from ._studies.readers import gathering
from ._studies.readers.files import FilePath, read_file
from ._studies.readers.gathering import Benchmarks
from ._studies.suites_result import SuiteComparison
from .quantiles import median

__all__ = [
    "Benchmarks",
    "Comparison",
    "SuiteComparison",
    "compare",
    "compare_suites",
    "read_benchmarks",
]


def read_benchmarks(*paths: FilePath, metric: str | None = None) -> Benchmarks:
    """The runs in benchmark files, by name. Each file adds its processes, and copies count once.

    The format is told by content: pytest-benchmark, pyperf, hyperfine, Go, Google Benchmark, asv,
    JMH, BenchmarkDotNet or Criterion, whose folder may be given. A file is UTF-8, UTF-16 or UTF-32,
    plain or gzipped, and a path holds at most 256 MB once unzipped. Warm-ups, aggregates and failed
    runs are left out. A file that cannot be understood raises a ``ValueError`` that names it, and a
    stray part that looks like a result gives a warning.

    Parameters
    ----------
    metric
        The tool's name for a figure, such as ``"B/op"``, ``"cpu_time"`` or a counter. By default
        it is the time or, where a benchmark has none, its first figure.

    Returns
    -------
    Benchmarks
        A dict with a list of arrays for each benchmark, one a process. Times are in seconds, and
        rates for each second.

    Examples
    --------
    >>> suite = rb.read_benchmarks("docs/pages/sorting.json")
    >>> len(suite["sort -n numbers"]), suite.units["sort -n numbers"]
    (12, 'seconds')
    """
    if not paths:
        raise TypeError("read_benchmarks needs at least one path; got none")
    files = list(map(read_file, paths))
    gathering.check_metric(files, metric)
    for note in gathering.unread_notes(files):
        warnings.warn(note, stacklevel=2)
    return gathering.gathered(files, metric)


def compare_suites(
    baseline: Container,
    candidate: Container,
    *,
    min_effect: Number = 0.0,
    confidence_level: Number = 0.95,
    rng: Seed = None,
    higher_is_better: Patterns = (),
    lower_is_better: Patterns = (),
) -> SuiteComparison:
    """`compare` for each benchmark that two suites share, corrected for how many there are.

    NaN is skipped. A benchmark that cannot be compared is noted, and does not stop the rest.

    Parameters
    ----------
    baseline, candidate
        Mappings from names to runs, as from `read_benchmarks`, or data frames with a column a
        benchmark. Runs that are not nested count as those of one process.
    min_effect
        A regression or an improvement must be larger than this fraction. Where higher is better,
        that is of the inverse: half the rate counts as twice the time.
    confidence_level
        The chance that an unchanged suite has neither.
    rng
        A seed or a generator. Without one, the same call gives the same result each time.
    higher_is_better, lower_is_better
        Glob patterns of names, which override `Benchmarks`' ``better``. Plain mappings and frames
        are otherwise times.

    Returns
    -------
    SuiteComparison
        Each comparison, the regressions and improvements, and the geometric mean of the ratios.

    References
    ----------
    Holm (1979), "A simple sequentially rejective multiple test procedure".

    Examples
    --------
    >>> runs = np.random.default_rng(0).lognormal(0, 0.05, (4, 8, 30))
    >>> old, new = {"parse": runs[0], "print": runs[1]}, {"parse": 1.2 * runs[2], "print": runs[3]}
    >>> rb.compare_suites(old, new).regressions
    ['parse']
    """
    plan = checked_plan(9999, confidence_level, "auto", checks.steady_generator(rng))
    preferences = Preferences.of(higher_is_better, lower_is_better)
    return suites.compare_suites(baseline, candidate, median, min_effect, plan, preferences)


def compare(
    baseline: Container,
    candidate: Container,
    *,
    statistic: Callable[..., object] = median,
    min_effect: Number = 0.0,
    n_resamples: Integer = 9999,
    confidence_level: Number = 0.95,
    block: Block = "auto",
    rng: Seed = None,
    nan_policy: RowPolicy = "raise",
    paired: bool = False,
) -> Comparison:
    """statistic(candidate) / statistic(baseline), with an interval and a verdict.

    For runs, the interval is the wider of a block bootstrap's percentiles and Student's t on its
    standard error. For processes it is Student's t on the logarithms of each one's statistic, and
    the ratio is that of their geometric means, which are trimmed if that narrows the interval.

    Parameters
    ----------
    baseline, candidate
        Positive measurements, in the order they were taken. With fewer than 3 on a side, the
        interval is from 0 to infinity. A 2-D array, or a list of arrays, has a row for each
        process; with fewer than 3 processes on a side the runs are pooled, and a note says so.
    paired
        Run or process i of each side was taken together, so that drift cancels. The ratio is then
        the statistic of the pairs' ratios.
    min_effect
        The verdict is ``"higher"`` when low > 1 + min_effect, ``"lower"`` when
        high < 1 - min_effect, and otherwise ``"inconclusive"``.
    nan_policy
        ``"raise"`` or ``"omit"``.
    statistic, n_resamples, confidence_level, block
        As in `bootstrap`.
    rng
        A seed or a generator. Without one, the same call gives the same result each time.

    Returns
    -------
    Comparison
        The ratio, its interval, a verdict, each side's outliers, and notes on what is in doubt.

    References
    ----------
    Kalibera and Jones (2013), "Rigorous benchmarking in reasonable time"; Politis and White
    (2004), "Automatic block-length selection for the dependent bootstrap"; Yuen (1974), "The
    two-sample trimmed t for unequal population variances".

    Examples
    --------
    >>> old, new = np.random.default_rng(0).lognormal(0, 0.05, (2, 200))
    >>> rb.compare(old, 1.1 * new).verdict
    'higher'
    """
    plan = checked_plan(n_resamples, confidence_level, block, checks.steady_generator(rng))
    return _compare.compare(baseline, candidate, statistic, min_effect, plan, nan_policy, paired)
