import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.stats
import statsmodels.api as sm
from oracles import assert_close
from processes import interrupted, posix

import robustly as rb
from robustly._regression import categories
from robustly._regression.mm import MANY_INDICATORS
from robustly.sklearn import MCDOutlierDetector, RobustRegressor, RobustScaler


def holds_zero(fit):
    low, high = fit.conf_int()[1:].T
    return (low <= 0) & (high >= 0)


def test_tests_and_intervals_are_students(rng):
    X = pd.DataFrame(rng.normal(5, 2, (40, 2)), columns=["a", "b"])
    y = X["a"] + rng.standard_t(3, 40)
    fit = rb.regress(X, y, method="huber")
    freedoms = fit.degrees_of_freedom
    assert list(freedoms.index) == ["a", "b"] and freedoms.between(8, 37).all()
    assert_close(np.diag(fit.covariance) ** 0.5, [fit.intercept_stderr, *fit.stderr])
    assert_close(fit.pvalues, 2 * scipy.stats.t.sf(abs(fit.coef / fit.stderr), freedoms), 1e-6)
    ends = scipy.stats.t.interval(0.9, freedoms, fit.coef, fit.stderr)
    assert_close(fit.conf_int(0.9)[1:], np.transpose(ends), 1e-6)
    assert abs(fit.conf_int(1 - fit.intercept_pvalue).loc["intercept"]).min() < 1e-6
    assert list(fit.conf_int().index) == list(fit.covariance) == ["intercept", "a", "b"]
    assert list(fit.pvalues.index) == ["a", "b"] and not fit.exact_fit
    assert [line.split()[0] for line in fit.summary().splitlines()[3:]] == ["intercept", "a", "b"]
    through_zero = rb.regress(X.to_numpy(), y, intercept=False, rng=0)
    assert np.isnan(through_zero.intercept_pvalue) and not through_zero.covariance[0].any()
    with pytest.raises(ValueError, match="confidence_level"):
        fit.conf_int(95)


def test_a_fit_from_the_first_release_has_intervals(rng):
    fit = rb.regress(rng.normal(size=(30, 2)), rng.normal(size=30), rng=0)
    old = pickle.loads(pickle.dumps(fit))
    for field in ("_levels", "_errors", "_correlation", "_freedom", "_freedoms", "_vector_name"):
        del vars(old)[field]
    old = pickle.loads(pickle.dumps(old))
    ends = scipy.stats.t.interval(0.95, 27, fit.coef, fit.stderr)
    assert_close(old.conf_int()[1:], np.transpose(ends))
    assert old.degrees_of_freedom.tolist() == [27, 27]
    assert_close(old.covariance.diagonal(), fit.covariance.diagonal())


def test_coverage_in_small_samples(rng):
    fits = (
        rb.regress(rng.normal(size=(30, 3)), rng.standard_t(3, 30), rng=rng) for _ in range(400)
    )
    assert 0.93 < np.mean(list(map(holds_zero, fits))) < 0.98


def test_coverage_for_rare_indicators(rng):
    X = 1.0 * (np.repeat([1, 2, 3, 5, 0], [1, 2, 3, 5, 189])[:, None] == [1, 2, 3, 5])
    held = [holds_zero(rb.regress(X, rng.normal(size=200), rng=rng)) for _ in range(250)]
    assert np.mean(held, axis=0).min() > 0.9


@pytest.mark.filterwarnings("ignore::robustly.ConvergenceWarning")
@pytest.mark.parametrize("levels", [5, 25])
def test_a_fill_value_alone_in_its_level_spoils_no_other(levels, rng):
    level = np.r_[np.arange(250) % levels, levels]
    x = rng.normal(size=251)
    y = np.r_[(x + level + rng.normal(size=251))[:-1], 1e20]
    fit = rb.regress(np.c_[x, level[:, None] == np.arange(1, levels + 1)], y, rng=0)
    assert abs(fit.coef[0] - 1) < 4 * fit.stderr[0] < 0.4 and 0.7 < fit.scale < 1.3


def test_many_rows_allow_for_unequal_variances(rng):
    x = rng.normal(size=20_000)
    y = rng.normal(size=20_000) * (0.3 + abs(x))
    fit = rb.regress(x, y, rng=0)
    X, norm, r = sm.add_constant(x), sm.robust.norms.TukeyBiweight(), fit.residuals / fit.scale
    bread = np.linalg.inv(X.T * norm.psi_deriv(r) @ X) * fit.scale
    assert fit.stderr == pytest.approx(
        (bread @ (X.T * norm.psi(r) ** 2 @ X) @ bread)[1, 1] ** 0.5, 0.03
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("levels", [10, MANY_INDICATORS - 1, MANY_INDICATORS])
@pytest.mark.parametrize("reference", [0, 1])
def test_a_rare_level_is_not_fitted_to_its_outliers(seed, levels, reference):
    rng = np.random.default_rng(seed)
    level = np.r_[np.repeat(np.arange(1, levels + 1), 10), np.zeros(2900, int)]
    slopes = rng.normal(size=(len(level), seed)) + level[:, None]
    truth = 10 * level + 100 * slopes.sum(axis=1)
    y = truth + rng.normal(size=len(level))
    y[0 : 10 * levels : 10] += 200
    y[5 : 10 * levels : 10] += 400
    X = np.c_[level[:, None] == np.delete(np.arange(levels + 1), reference), slopes]
    order = rng.permutation(len(y))
    fit = rb.regress(X[order], y[order], rng=rng)
    assert fit.converged and abs(fit.predict(X) - truth).max() < 2


def test_a_rare_interaction_and_an_evenly_split_level(rng):
    level, x = np.r_[np.repeat(np.arange(1, 7), 10), np.zeros(900, int)], rng.uniform(1, 2, 960)
    y = level * x * 10 + rng.normal(size=960)
    y[:60:5] += rng.uniform(200, 900, 12)
    fit = rb.regress((level[:, None] == np.arange(1, 7)) * x[:, None], y, rng=0)
    assert abs(fit.coef - 10 * np.arange(1, 7)).max() < 2
    level = np.r_[np.repeat(np.arange(30), 8), 30, 30]
    y = rng.normal(size=242) + 500 * (np.arange(242) == 241)
    fit = rb.regress(1.0 * (level[:, None] == np.arange(1, 31)), y, rng=0)
    assert fit.converged and abs(fit.coef).max() < 4 and fit.weights[-1] == 0


def test_many_levels_with_leverage_points(rng):
    level = np.arange(600) % 60
    X = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"]).assign(g=pd.Categorical(level))
    y = 3 * level + 1000 * X["a"] - 50 * X["b"] + rng.normal(size=600)
    X.loc[:119, "a"] += 30
    fit = rb.regress(X, y, rng=0)
    assert abs(fit.coef - np.r_[1000, -50, 3 * np.arange(1, 60)]).max() < 2.5


def test_an_exact_fit_warns():
    with pytest.warns(rb.ExactFitWarning, match="7 of 10 rows"):
        fit = rb.regress(range(10), [1, 4, 1, 1, 2, 1, 1, 5, 1, 1], rng=0)
    assert fit.exact_fit and np.isnan(fit.pvalues).all() and "exact" in fit.summary()


FRAMES = {
    "pandas": lambda table: table,
    "objects": lambda table: table.astype({"g": object}),
    "categorical": lambda table: table.astype({"g": pd.CategoricalDtype(["unused", *"abcd"])}),
    "arrow-backed": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "dask": lambda table: dd.from_pandas(table, 2),
    "polars": pl.from_pandas,
    "enum": lambda table: pl.from_pandas(table).cast({"g": pl.Enum(list("abcd"))}),
    "arrow": lambda table: pa.Table.from_pandas(table, preserve_index=False),
}


@pytest.mark.parametrize("library", FRAMES)
def test_categories_become_indicators(library, rng):
    form = FRAMES[library]
    table = pd.DataFrame({"g": rng.choice(list("cba"), 60), "x": rng.normal(size=60)})
    dummies = np.c_[table["g"] == "b", table["g"] == "c", table["x"]]
    y = dummies @ [1, 2, 3] + rng.normal(size=60)
    fit, plain = rb.regress(form(table), y, rng=0), rb.regress(dummies, y, rng=0)
    fit = pickle.loads(pickle.dumps(fit))
    assert_close(np.ravel(fit.coef), plain.coef)
    assert_close(np.ravel(fit.pvalues), plain.pvalues)
    assert_close(np.asarray(fit.covariance), plain.covariance)
    assert_close(np.asarray(fit.conf_int()["low"]), plain.conf_int()[:, 0])
    assert "g[b]" in fit.summary() and "g[a]" not in fit.summary()
    new = pd.DataFrame({"x": [0.5, 1.5], "g": ["c", "c"]})
    assert_close(np.asarray(fit.predict(form(new))), plain.predict([[0, 1, 0.5], [0, 1, 1.5]]))
    with pytest.raises(ValueError, match="column 'g' has the level 'd'"):
        fit.predict(form(new.assign(g="d")))


def test_missing_dropped_and_excessive_levels(rng, monkeypatch):
    g, y = pd.Series(["a", None, *rng.choice(["m", "z"], 38)], name="g"), rng.normal(size=40)
    y[0] = np.nan
    clean = rb.regress(g[2:], y[2:], rng=0)
    assert list(clean.coef.index) == ["g[z]"]
    assert_close(rb.regress(g, y, nan_policy="omit", rng=0).coef, clean.coef)
    assert_close(np.ravel(rb.regress(pl.Series("g", g[1:]), y[1:], rng=0).coef), clean.coef)
    ordered = g[2:].astype(pd.CategoricalDtype(["z", "m"]))
    assert_close(rb.regress(ordered, y[2:], rng=0).coef["g[m]"], -clean.coef["g[z]"], 1e-6)
    with pytest.raises(ValueError, match="row 0.*NaN"):
        rb.regress(g[1:].astype("category"), y[1:])
    declared = pa.DictionaryArray.from_arrays(np.arange(38) % 2, ["z", "m"], ordered=True)
    assert rb.regress(pa.table({"g": declared}), y[2:]).coef.column_names == ["g[m]"]
    with pytest.raises(ValueError, match="'g' needs 2 levels"):
        rb.regress(g.where(g == "m"), y)
    monkeypatch.setattr(categories, "MOST_LEVELS", 2)
    with pytest.raises(ValueError, match="'g' has 3 levels"):
        rb.regress(g, y)


@posix
@pytest.mark.parametrize("fit", ["rb.regress(X, X[:, 0] ** 3)", "rb.mcd(X)"])
def test_ctrl_c_ends_a_long_fit(fit):
    small = f"X = np.random.default_rng(0).normal(size=(99, 2)); {fit}"
    assert interrupted(f"{small}; X = np.random.default_rng(0).normal(size=(9000, 500))", fit) == ""


def test_scikit_learns_options_and_errors(rng):
    X, y = rng.normal(3, 2, (50, 2)), rng.normal(size=50)
    assert_close(RobustScaler(with_scaling=False).fit_transform(X), X - np.median(X, axis=0))
    scaler = RobustScaler(with_centering=False).fit(X)
    assert scaler.center_ is None
    assert_close(scaler.inverse_transform(X / rb.mad(X, axis=0)), X)
    model = RobustRegressor(random_state=0).fit(np.c_[X, X[:, 0]], y)
    assert_close(model.stderr_, [*rb.regress(X, y, rng=0).stderr, np.nan])


@pytest.mark.parametrize("library", FRAMES)
def test_predict_leaves_other_columns_unread(library, rng):
    table = pd.DataFrame({"g": rng.choice(list("abc"), 40), "x": rng.normal(size=40)})
    y, form = rng.normal(size=40), FRAMES[library]
    extras = {"y": y, "note": "text", "gap": np.nan, "when": pd.Timestamp("2026-01-01")}
    wide = form(table.assign(**extras)[["note", "x", "gap", "when", "g", "y"]])
    for X in (form(table), form(table)[["x"]] if library != "arrow" else table[["x"]], table["x"]):
        fit = rb.regress(X, y)
        assert_close(np.asarray(fit.predict(wide)), y - np.asarray(fit.residuals))
    with pytest.raises(ValueError, match=r"lacks the columns \['x'\]"):
        fit.predict(form(table.rename(columns={"x": "z"})))


def test_predict_picks_from_a_row_and_for_scikit_learn(rng):
    wide = pd.DataFrame(rng.normal(size=(40, 3)), columns=["y", "b", "a"])
    X = wide[["a", "b"]]
    fit, model = rb.regress(X, wide["y"]), RobustRegressor().fit(X, wide["y"])
    assert_close(fit.predict(wide.iloc[3]), fit.predict(X)[3:4])
    assert_close(model.predict(wide[["a", "y", "b"]]), fit.predict(X))
    assert_close(model.predict(wide), fit.predict(X))
    with pytest.raises(ValueError, match="must have the columns"):
        fit.predict(wide[["a", "b", "a"]])


def test_the_same_call_gives_the_same_bits(rng):
    X, y = rng.standard_t(2, (300, 8)), rng.standard_t(2, 300)
    calls = (
        lambda seed: rb.mcd(X, rng=seed).location,
        lambda seed: rb.regress(X, y, rng=seed).coef,
        lambda seed: MCDOutlierDetector(random_state=seed).fit(X).location_,
        lambda seed: RobustRegressor(random_state=seed).fit(X, y).coef_,
    )
    for call in calls:
        assert len({call(None).tobytes() for _ in range(4)}) == 1
        assert len({call(seed).tobytes() for seed in range(4)}) > 1
