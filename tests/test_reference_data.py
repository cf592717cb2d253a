"""NIST's certified values, R's values, and real series from the Numenta Anomaly Benchmark."""

import json

import numpy as np
import pandas as pd
import pytest
from oracles import assert_close, call, expected, mad, scoring_scale

import robustly as rb

nab = pytest.mark.parametrize(
    "series",
    ["ec2_disk_write_bytes_1ef3de", "ec2_request_latency_system_failure",
     "machine_temperature_system_failure", "speed_7578"],
    indirect=True,
)  # fmt: skip


@pytest.fixture
def series(request, reference_data):
    path = reference_data / "nab" / f"{request.param}.csv"
    return pd.read_csv(path, index_col=0, parse_dates=True)["value"].astype(float)


@pytest.fixture
def classic(reference_data):
    values = json.loads((reference_data / "classic" / "reference.json").read_text())

    def read(name):
        table = pd.read_csv(reference_data / "classic" / f"{name}.csv").to_numpy(float)
        return table, next(value for key, value in values.items() if key.startswith(name))

    return read


@pytest.mark.parametrize(
    "name",
    ["Lew", "Lottery", "Mavro", "Michelso", "NumAcc1", "NumAcc2", "NumAcc3", "NumAcc4", "PiDigits"],
)
def test_nist(name, reference_data):
    x = np.loadtxt(reference_data / "nist" / f"{name}.txt")
    certified = json.loads((reference_data / "nist" / "certified.json").read_text())[name]
    one_by_one = rb.RunningStats()
    for value in x:
        one_by_one.update(value)
    # Reading the decimals as float64 already costs the hardest two sets these digits.
    tolerance = {"NumAcc3": 1e-9, "NumAcc4": 1e-8}.get(name, 1e-13)
    for stats in (rb.summarize(x), one_by_one):
        assert stats.mean == pytest.approx(float(certified["mean"]), rel=1e-14)
        assert stats.std == pytest.approx(float(certified["std"]), rel=tolerance, abs=0)


@nab
@pytest.mark.parametrize("copies", [1, 70])
def test_real_series(series, copies):
    x = np.tile(series, copies)
    for name in ("median", "mad", "huber_location", "summarize"):
        assert_close(call(name, x), expected(name, x))
    assert np.array_equal(rb.outliers(x).mask, abs(x - np.median(x)) > 3 * scoring_scale(x))


@nab
def test_real_windows(series):
    for size in (12, 289):
        windows, ours = (
            np.lib.stride_tricks.sliding_window_view(series, size),
            rb.rolling(series, size),
        )
        medians = np.median(windows, axis=1)
        assert_close(ours.median()[size - 1 :], medians, 1e-14)
        assert_close(ours.mad(scale="raw")[size - 1 :], np.median(abs(windows.T - medians), axis=0))
        assert_close(ours.var()[size - 1 :], windows.var(axis=1, ddof=1))
    if not series.index.is_monotonic_increasing:
        with pytest.raises(ValueError, match="position 10149 steps backwards"):
            rb.rolling(series, "6h")
        series = series.sort_index(kind="stable")
    assert_close(rb.rolling(series, "6h").mad(), series.rolling("6h").apply(mad, raw=True))


@pytest.mark.parametrize("name", ["chem", "newcomb"])
def test_r_on_one_variable(name, classic):
    x, r = classic(name)
    ours = {
        "median": rb.median(x), "mad": rb.mad(x), "trimmed_mean_0.2": rb.trimmed_mean(x),
        "huber_1.345": rb.huber_location(x), "biweight_4.685": rb.biweight_location(x),
        "hampel_2_4_8": rb.hampel_location(x), "qn": rb.qn(x), "sn": rb.sn(x),
        "qn_uncorrected": rb.qn(x, correction=False), "sn_uncorrected": rb.sn(x, correction=False),
        "hodges_lehmann": rb.hodges_lehmann(x),
    }  # fmt: skip
    assert_close(list(ours.values()), [r[key] for key in ours], 2e-6)  # R rounds the MAD's factor.
    assert np.isfinite(rb.bootstrap(x, rng=0).low)


@pytest.mark.parametrize("name", ["stackloss", "starsCYG"])
def test_lmrob(name, classic):
    table, r = classic(name)
    fit = rb.regress(table[:, :-1], table[:, -1], rng=0)
    theirs = [*r["mm_intercept_then_coef"], r["mm_scale"]]
    assert_close([fit.intercept, *fit.coef, fit.scale], theirs, 2e-5)


def test_only_mm_resists_the_giant_stars(classic):
    x, y = classic("starsCYG")[0].T
    assert rb.regress(x, y, method="huber").coef[0] < 0 < 2 < rb.regress(x, y, rng=0).coef[0]


@pytest.mark.parametrize("seed", range(5))
def test_covmcd(seed, classic):
    table, r = classic("hbk")
    fit = rb.mcd(table[:, :3], rng=seed)
    assert_close(
        np.linalg.slogdet(np.cov(table[fit.support, :3].T))[1], r["log_det_of_best_subset"]
    )
    assert np.flatnonzero(fit.mask).tolist() == r["flagged_rows_from_0"]
    assert_close(fit.covariance.diagonal(), [1.22688941, 1.248801745, 1.159808053])  # In 0.99.7.
