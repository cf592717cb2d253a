"""A type checker accepts good calls, knows what they give, and catches slips."""

import re
from pathlib import Path

from mypy import api

import robustly as rb

PRELUDE = """\
from typing import assert_type
import numpy as np
from numpy.typing import ArrayLike, NDArray
import robustly as rb
x: NDArray[np.float64] = np.ones((3, 3))
anything: ArrayLike = x
Floats = NDArray[np.floating]
"""
GOOD = [
    "assert_type(rb.median(x), np.floating)",
    "assert_type(rb.median([1, 2], weights=[1, 1], nan_policy='omit'), np.floating)",
    "assert_type(rb.mad(x, axis=0, scale='raw'), Floats)",
    "assert_type(rb.var(x, keepdims=True), Floats)",
    "assert_type(rb.quantile(x, 0.5), np.floating)",
    "assert_type(rb.quantile(x, [0.1, 0.9], method='lower'), Floats)",
    "assert_type(rb.median_mad(x).mad, np.floating)",
    "assert_type(rb.summarize(x, axis=(0, 1)).mean, Floats)",
    "assert_type(rb.zscores(x), Floats)",
    "assert_type(rb.outliers(x).center, np.floating)",
    "assert_type(rb.mean(rb.Chunks(lambda: [x])), np.floating)",
    "assert_type(rb.RunningStats().update(1), rb.RunningStats)",
    "assert_type(rb.QuantileSketch().quantile(0.5), np.floating)",
    "assert_type(rb.corr(x, x, method='kendall'), np.floating), assert_type(rb.corr(x), Floats)",
    "assert_type(rb.cov(x, x, axis=0), Floats), assert_type(rb.rank(x, pct=True), Floats)",
    "rb.huber_location(anything, np.float32(2), max_iter=np.int64(9))",
    "rb.rolling(x, 5).trimmed_mean((0.1, 0.2)).shape, rb.rolling(x, '1h').outliers().mask.any()",
    "rb.groupby(x, [1, 2, 3]).median(weights=x).shape, rb.median(rb.rolling(x, 3))",
    "rb.apply(x, np.ptp), rb.bootstrap(x, rb.mad, block='auto', rng=0).low + 1",
]
SLIPS = [
    "rb.rolling(x, 5).medain()",
    "rb.median(x, nan_policy='skip')",
    "rb.median(x, axes=0)",
    "rb.rolling(x, 5).corr(x, method='tau')",
    "rb.mad(x, scale='unit')",
    "rb.quantile(x, 0.5, method='cubic')",
    "rb.rolling(x, 5, closed='open')",
    "rb.rolling(x, 5).median(axis=0)",
    "rb.rolling(x, 5).median(weights=x)",
    "rb.rolling(x, 5).median().upper()",
    "rb.groupby(x, x).var(ddof='one')",
    "len(rb.median(x))",
    "rb.outliers(x).flags",
    "rb.regress(x, x, method='ols')",
    "rb.sigma_clip(x, center='mode')",
    "rb.Standardize('minmax')",
]


def test_mypy_passes_good_calls_and_catches_each_slip(tmp_path, monkeypatch):
    lines = [*PRELUDE.splitlines(), *GOOD, *SLIPS]
    (tmp_path / "calls.py").write_text("\n".join(lines))
    monkeypatch.setenv("MYPYPATH", str(Path(rb.__file__).parents[1]))
    settings = Path(__file__).parents[1] / "pyproject.toml"
    options = ["--config-file", settings, "--cache-dir", tmp_path, "--follow-imports", "silent"]
    report, errors, _ = api.run([*map(str, options), str(tmp_path / "calls.py")])
    faulted = {lines[int(number) - 1] for number in re.findall(r"calls.py:(\d+): error", report)}
    assert faulted == set(SLIPS), report + errors
