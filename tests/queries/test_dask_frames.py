"""A dask frame gives, lazily, what the same call gives for pandas."""

from functools import partial

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from oracles import REDUCTIONS

import robustly as rb

pytestmark = pytest.mark.filterwarnings("ignore::robustly.SmallSampleWarning")
CUTS = [0, 0, 90, 93, 93, 94, 200, 290, 300, 300]  # Partitions that are empty, short and long.


@pytest.fixture
def table(rng):
    times = pd.Timestamp("2026-03-27 05:00") + pd.to_timedelta(
        rng.integers(1, 99, 300).cumsum(), "min"
    )
    columns = {
        "k": np.where(rng.random(300) < 0.6, 0, rng.integers(1, 30, 300)),
        "s": pd.array(rng.choice(["b", "a", "c", None], 300), "string"),
        "v": np.where(rng.random(300) < 0.02, np.nan, rng.standard_normal(300)),
        "w": rng.integers(1, 5, 300),
        "t": times + pd.Timedelta("9h") * (np.arange(300) // 151),
    }
    return pd.DataFrame(columns, pd.Index(np.arange(300) % 70, name="row"))


def cut(table):
    pieces = [table.iloc[a:b] for a, b in zip(CUTS, CUTS[1:], strict=False)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(lambda piece: piece, pieces, meta=table.iloc[:0])


def refuse(*_, **__):
    raise AssertionError("it is not lazy")


def same(call, table, lazy=None, scheduler=refuse):
    with dask.config.set(scheduler=scheduler):
        result = call(cut(table) if lazy is None else lazy)
    found, expected = result.compute(scheduler="sync"), call(table)
    check = pd.testing.assert_frame_equal if found.ndim > 1 else pd.testing.assert_series_equal
    check(found, expected, rtol=1e-10)
    check(result._meta, expected.iloc[:0], check_index_type=False, check_freq=False)
    return result


def shuffles(result):
    return any("shuffle" in str(key).lower() for key in result.optimize().dask)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_every_reduction(name, table):
    def call(x):
        groups = rb.groupby(x, by="k", nan_policy="omit")["v"]
        result = getattr(groups, name)(*[0.3] * (name == "quantile"))
        if isinstance(result, tuple):
            return result[1]
        return result.mean if isinstance(result, rb.Summary) else result

    same(call, table)


GROUPS = {
    "a key": lambda x: rb.groupby(x[["k", "v", "w"]], by="k"),
    "two keys": lambda x: rb.groupby(x, by=["s", "k"])[["v", "w"]],
    "labels": lambda x: rb.groupby(x.v, x.w % 2 == 0),
    "a frame of labels": lambda x: rb.groupby(x.v.astype("f4"), x[["w", "s"]], nan_policy="omit"),
    "the index": lambda x: rb.groupby(x, by="row")["w"],
    "categories": lambda x: rb.groupby(x.w, x.s.astype(pd.CategoricalDtype(["c", "z", "b", "a"]))),
    "large integers": lambda x: rb.groupby(x.w + 2**60, x.k),
    "bins": lambda x: rb.resample(x, "7h", times="t")[["v", "w"]],
    "days in a zone": lambda x: rb.resample(
        x.w, "2D", times=x.t.dt.tz_localize("UTC").dt.tz_convert("Europe/Paris")
    ),
    "bins of numbers": lambda x: rb.resample(x.v, 4, times=x.k, closed="right"),
    "bins in groups": lambda x: rb.groupby(x, by="w").resample("7h", times="t")["v"],
}


@pytest.mark.parametrize("name", GROUPS)
def test_groups_and_bins(name, table):
    scope = GROUPS[name]
    assert shuffles(same(lambda x: scope(x).mad(), table))
    same(lambda x: scope(x).robust_zscores(), table)
    same(lambda x: scope(x).rolling(3, min_periods=1).median(), table)
    for method in ("count", "sum", "min", "std"):
        assert not shuffles(same(lambda x: getattr(scope(x), method)(), table))  # noqa: B023


def test_tables_and_companions(table):
    def groups(x):
        return rb.groupby(x, by="k")

    p9 = partial(rb.quantile, q=0.9)
    same(lambda x: groups(x).agg(a=("v", "median"), b=("w", p9), c=("s", "count")), table)
    assert not shuffles(
        same(lambda x: groups(x).agg(a=("v", "max"), statistic=("w", rb.var)), table)
    )
    same(lambda x: groups(x)["v"].var(ddof=0, nan_policy="omit"), table)
    same(lambda x: groups(x)["v"].median(weights=x.w, where=x.v > -1), table)
    same(lambda x: groups(x)["w"].apply(lambda values: values[0] - values[-1]), table)
    third = partial(rb.apply, function=lambda values: values[2])
    same(lambda x: rb.groupby(x, by="w").agg(x=("k", third)), table)
    same(lambda x: third(rb.groupby(x.k, x.w)), table)
    same(lambda x: groups(x)["t"].median(), table)
    same(lambda x: groups(x)[["v", "w"]].quantile([0.9, 0.1]), table)
    same(lambda x: groups(x)["v"].outliers(1.0).mask, table)
    same(lambda x: groups(x)["v"].outliers(1.0).upper, table)
    same(lambda x: groups(x)["v"].rolling("9h", times="t").mean(), table)
    same(lambda x: rb.iqr(groups(x)["w"]), table)
    same(lambda x: rb.hampel_filter(groups(x)["v"], 5).cleaned, table)
    same(lambda x: rb.groupby(x.v, table.k.to_numpy()).median(), table, scheduler="sync")
    wide = groups(cut(table))["w"].quantile([0.9, 0.1]).compute()
    pd.testing.assert_frame_equal(wide, groups(table)["w"].quantile([0.9, 0.1]).T)


@pytest.mark.parametrize("center", [False, True])
@pytest.mark.parametrize("window", [1, 4, 150, 400, "50min", "3D"])
def test_windows(window, center, table):
    options = {"center": center, "min_periods": 1, "times": "t" if type(window) is str else None}
    for closed in ("right", "both", "left"):
        same(lambda x: rb.rolling(x, window, closed=closed, **options)["v"].median(), table)  # noqa: B023
    same(lambda x: rb.rolling(x, window, step=7, **options)[["v", "w"]].std(), table)
    same(lambda x: rb.rolling(x, window, **options)["w"].rank(), table.iloc[::-1])


def test_trends_and_pairs(table):
    for field in ("slope", "intercept"):
        for trend in (
            lambda x: rb.groupby(x, by="w")["v"].trend(nan_policy="omit"),
            lambda x: rb.groupby(x.v, x.w, nan_policy="omit").trend(x.t, per="1h"),
            lambda x: rb.resample(x, "2D", times="t")["w"].trend(),
            lambda x: rb.rolling(x, "9h", times="t")["v"].trend(),
        ):
            same(lambda x: getattr(trend(x), field), table)  # noqa: B023
    same(lambda x: rb.groupby(x, by="k")["w"].corr("v", method="spearman"), table)
    same(lambda x: rb.groupby(x, by="k").agg(c=(("v", "w"), "cov")), table)
    same(lambda x: rb.groupby(x, by="k")["v"].rank(), table)
    same(lambda x: rb.rolling(x.v, 20, min_periods=3).corr(x.w), table)
    with pytest.raises(TypeError, match="needs x"):
        rb.groupby(cut(table.set_index("s")), by="k")["v"].trend()


def test_other_windows(table):
    same(lambda x: rb.expanding(x.v).mad(), table)
    same(lambda x: rb.ewm(x, halflife="2h", times="t")["v"].median(), table)
    same(lambda x: rb.groupby(x, by="k")["v"].ewm(span=4).corr("w"), table)
    same(lambda x: rb.rolling(x.v, 5).outliers().scores, table)
    same(lambda x: rb.rolling(x.v, 9).agg(a="count", b="max"), table)
    same(lambda x: rb.rolling(x.v, 9, min_periods=1).mean(where=x.w > 1), table)
    with pytest.raises(ValueError, match="times must"):
        rb.rolling(dd.concat([cut(table)] * 2), "1h", times="t")["v"].mean().compute()


def test_results_line_up_with_their_frame(table):
    timed = table.set_index("t")
    lazy = dd.from_pandas(timed, 4)
    for call in (
        lambda x: rb.groupby(x, by="k")["v"].zscores(),
        lambda x: rb.rolling(x.v, "5h").median(),
    ):
        assert call(lazy).divisions == lazy.divisions
        same(lambda x: x[["w"]].assign(found=call(x)), timed, lazy)  # noqa: B023
    same(lambda x: rb.resample(x.v, "MS").median(), timed, lazy)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: rb.groupby(x, by="k")["v"].zscores(),
        lambda x: rb.groupby(x.v, rb.rolling(x.w, 2).max()).rank(),
        lambda x: rb.groupby(x.v, np.arange(300) // 7).rank(),
        lambda x: rb.rolling(x.v, 40, center=True, min_periods=1).median(),
        lambda x: rb.hampel_filter(x.v, 7, 1.0).cleaned,
        lambda x: rb.ewm(x.v, span=9).mean(),
    ],
)
def test_results_line_up_where_the_index_repeats(call, table, tmp_path):
    for number in range(12):
        table.iloc[25 * number :][:25].to_parquet(tmp_path / f"{number:02}.parquet", index=False)
    lazy = dd.read_parquet(tmp_path)
    whole, check = lazy.compute(), partial(same, lazy=lazy, scheduler="sync")
    check(lambda x: x.assign(found=call(x)), whole)
    check(lambda x: x.assign(found=call(x))[["w", "found"]], whole)
    check(lambda x: x.w[call(x) > 0.5], whole)
    check(lambda x: x.w - call(x), whole)
    assert call(lazy).tail(3).equals(call(whole).tail(3))


def test_parquet_is_read_by_column(table, tmp_path):
    table = table.reset_index(drop=True)
    dd.from_pandas(table, 12).to_parquet(tmp_path, write_index=True)
    lazy = dd.read_parquet(tmp_path).rename_axis(None)
    same(lambda x: rb.groupby(x, by="k")["v"].zscores(), table, lazy)
    same(lambda x: rb.rolling(x, 40, center=True, min_periods=1)["v"].mad(), table, lazy)
    broken = lazy.assign(unread=lazy.w.map_partitions(refuse, meta=("w", int)))
    same(lambda x: rb.groupby(x, by="k")["v"].median(), table, broken)


def test_no_rows(table):
    empty = table.iloc[:0]
    for call in (lambda x: rb.groupby(x, by="k")["v"].mad(), lambda x: rb.rolling(x.v, 3).sum()):
        assert len(call(cut(empty)).compute()) == 0
    assert len(rb.resample(cut(empty), "1h", times="t")["v"].mean().compute()) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: rb.groupby(x, by="key"), "no column 'key'"),
        (lambda x: rb.groupby(x, by="k").median(), "'s'"),
        (lambda x: rb.groupby(x.v, [1, 2]), "each of 300 rows"),
        (lambda x: rb.rolling(x.v, 3).quantile(2), "q must"),
        (lambda x: rb.rolling(x.v, 9).outliers().episodes(), "compute"),
        (lambda x: rb.rolling(x, 3, axis=1), "along its rows"),
    ],
)
def test_mistakes_are_refused_at_once(call, message, table):
    with pytest.raises((TypeError, ValueError), match=message):
        call(cut(table))
