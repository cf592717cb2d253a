"""A slow, independent twin of every estimator, on one clean vector of float64."""

import math
import warnings
from fractions import Fraction
from functools import partial

import astropy.stats
import numpy as np
import scipy.stats
from statsmodels.robust import norms

import robustly as rb

NORMAL_MAD, NORMAL_IQR = 1.482602218505602, 1.3489795003921634


def mad(x):
    return np.median(abs(x - np.median(x))) * NORMAL_MAD


def robust_scale(x):
    fallback = math.sqrt(math.pi / 2) * abs(x - np.median(x)).mean()
    return mad(x) or scipy.stats.iqr(x) / NORMAL_IQR or fallback


def scoring_scale(x, inside=True):
    off = np.sort(abs(x - np.median(x))[x != np.median(x)])
    if len(off) == 1 and not inside:
        return 0
    flat = math.sqrt(math.pi / 2) * off[(len(off) - 1) // 2] * len(off) / len(x) if len(off) else 0
    return mad(x) or scipy.stats.iqr(x) / NORMAL_IQR or flat


def student_mask(x, low=3, high=3, rounds=5):
    """Rejects the farthest value, as long as it is outside the others' prediction interval."""
    kept = np.isfinite(x)
    for _ in range(rounds):
        if kept.sum() < 3:
            break
        farthest = np.argmax(np.where(kept, abs(x - x[kept].mean()), -1))
        others = np.delete(x, farthest)[np.delete(kept, farthest)]
        t = (x[farthest] - others.mean()) / others.std(ddof=1) / math.sqrt(1 + 1 / len(others))
        if scipy.stats.t.sf(abs(t), len(others) - 1) >= scipy.stats.norm.sf(high if t > 0 else low):
            break
        kept[farthest] = False
    return ~kept & (x == x)


def clip_mask(x):
    if np.isfinite(x).sum() < 8:
        return student_mask(x)
    return np.ma.getmaskarray(astropy.stats.sigma_clip(x))


def variance(x):
    return np.var(x - x[0], ddof=1) if len(x) > 1 else np.nan


def exact_variance(x):
    values = list(map(Fraction, x))
    mean = sum(values) / len(values)
    return float(sum((value - mean) ** 2 for value in values) / (len(values) - 1))


def shape(function, least, x):
    return function(x - x[0], bias=False) if len(x) >= least and np.ptp(x) else np.nan


def winsorize(x):
    ordered = np.sort(x)
    return np.clip(x, ordered[len(x) // 5], ordered[-1 - len(x) // 5])


def location(norm, x):
    center, scale = np.median(x), mad(x)
    for _ in range(5000 if scale else 0):
        r = (x - center) / scale
        step = norm.psi(r).sum() / norm.weights(r).sum()
        center += scale * step
        if abs(step) < 1e-12:
            break
    return center


def qn(x):
    half = len(x) // 2 + 1
    gaps = np.sort(abs(x[:, None] - x)[np.triu_indices(len(x), 1)])
    return 2.21914 * gaps[half * (half - 1) // 2 - 1] if len(x) > 1 else 0.0


def sn(x):
    return 1.1926 * np.sort(np.sort(abs(x[:, None] - x))[:, len(x) // 2])[(len(x) - 1) // 2]


def hodges_lehmann(x):
    return np.median((x[:, None] + x)[np.triu_indices(len(x))]) / 2


def median_interval(x):
    k = np.sum(scipy.stats.binom.cdf(np.arange(len(x)), len(x), 0.5) <= 0.025)
    return np.sort(x)[[k - 1, -k]] if k else [-np.inf, np.inf]


def summary(x):
    return len(x), x.mean(), variance(x), variance(x) ** 0.5, x.min(), x.max(), np.median(x)


QUANTILES = [0.9, 0.0, 0.25, 1.0, 0.37]

# name: (keyword arguments, oracle)
REDUCTIONS = {
    "median": ({}, np.median),
    "quantile": ({"q": QUANTILES}, partial(np.quantile, q=QUANTILES)),
    "iqr": ({}, lambda x: np.subtract(*np.quantile(x, [0.75, 0.25]))),
    "mad": ({}, mad),
    "median_mad": ({}, lambda x: (np.median(x), mad(x))),
    "robust_scale": ({}, robust_scale),
    "biweight_scale": ({}, astropy.stats.biweight_scale),
    "trimmed_mean": ({}, lambda x: np.sort(x)[len(x) // 5 : len(x) - len(x) // 5].mean()),
    "winsorized_mean": ({}, lambda x: winsorize(x).mean()),
    "mean": ({}, np.mean),
    "var": ({}, variance),
    "std": ({}, lambda x: variance(x) ** 0.5),
    "summarize": ({}, summary),
    "skew": ({}, partial(shape, scipy.stats.skew, 3)),
    "kurtosis": ({}, partial(shape, scipy.stats.kurtosis, 4)),
    "huber_location": ({}, partial(location, norms.HuberT())),
    "biweight_location": ({}, partial(location, norms.TukeyBiweight())),
    "hampel_location": ({}, partial(location, norms.Hampel())),
    "qn": ({"correction": False}, qn),
    "sn": ({"correction": False}, sn),
    "hodges_lehmann": ({}, hodges_lehmann),
    "median_interval": ({}, median_interval),
    "trimmed_mean_stderr": ({}, lambda x: (variance(winsorize(x)) / len(x)) ** 0.5 / 0.6),
}
QUADRATIC = ("qn", "sn", "hodges_lehmann")
SCALABLE = [name for name in REDUCTIONS if name not in QUADRATIC]

# name: (the part of the result that has the shape of the data, oracle)
SAME_SHAPE = {
    "zscores": (None, lambda x: scipy.stats.zscore(x, ddof=1)),
    "robust_zscores": (None, lambda x: (x - np.median(x)) / scoring_scale(x)),
    "winsorize": (None, winsorize),
    "outliers": ("mask", lambda x: abs(x - np.median(x)) > 3 * scoring_scale(x)),
    "sigma_clip": ("mask", clip_mask),
}


def call(name, x, **options):
    """Our reduction, with the parts of a compound result stacked in front."""
    result = getattr(rb, name)(x, **REDUCTIONS[name][0], **options)
    if name == "summarize":
        result = tuple(vars(result).values())
    return np.asarray(result)


def expected(name, x, least=1):
    """The oracle on what is neither masked nor NaN."""
    x = np.ma.compressed(x).astype(np.float64)
    x, oracle = x[~np.isnan(x)], REDUCTIONS[name][1]
    if len(x) >= least:
        return np.asarray(oracle(x), np.float64)
    nothing = np.full(np.shape(oracle(np.arange(3.0))), np.nan)
    if name == "summarize":
        nothing[0] = len(x)
    return nothing


def along(name, x, axis):
    lanes = np.moveaxis(x, axis, -1)
    results = np.array([expected(name, lanes[at]) for at in np.ndindex(lanes.shape[:-1])])
    return results.T.reshape(results.shape[1:] + lanes.shape[:-1])


def assert_close(ours, theirs, tolerance=1e-8):
    assert np.shape(ours) == np.shape(theirs)
    np.testing.assert_allclose(np.asarray(ours, float), theirs, tolerance, tolerance)


def quietly(function, *args, **kwargs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rb.SmallSampleWarning)
        return function(*args, **kwargs)


def contaminated(rng, shape, missing=0.0):
    x = rng.standard_normal(shape) * np.where(rng.random(shape) < 0.05, 30, 1) + 3
    return np.where(rng.random(shape) < missing, np.nan, x)


def awkward_orders(rng, n):
    x = contaminated(rng, n)
    return {
        "random": x,
        "sorted": np.sort(x),
        "reversed": np.sort(x)[::-1],
        "rotated": np.roll(np.arange(float(n)), -1),
        "organ-pipe": np.r_[np.sort(x[::2]), np.sort(x[1::2])[::-1]],
        "periodic": np.resize(x[:17], n),
        "constant": np.full(n, 0.75),
        "two-valued": np.resize([1.0, 2.0], n),
        "mostly zero": np.where(rng.random(n) < 0.9, 0, x),
        "rounded": x.round(),
        "heavy-tailed": rng.standard_cauchy(n),
    }
