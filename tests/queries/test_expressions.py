"""An expression gives what the same call gives for each group's own Series."""

import datetime
import pickle
from functools import partial

import numpy as np
import polars as pl
import pytest
from oracles import REDUCTIONS, assert_close, quietly
from polars.testing import assert_frame_equal

import robustly as rb
from robustly._queries import expressions

V, W = pl.col("v"), pl.col("w")
ARGUMENTS = {"quantile": (0.3,)}


@pytest.fixture
def frame(rng):
    v = pl.Series(rng.standard_normal(400)).scatter(rng.choice(400, 20), None)
    times = np.cumsum(rng.integers(1, 90, 400)).astype("M8[m]").astype("M8[us]")
    keys = np.r_[rng.integers(0, 6, 399), 9]
    return pl.DataFrame({"k": keys, "v": v, "w": rng.integers(1, 4, 400), "t": times})


def collected(query):
    """The same from both engines, and as the schema said."""
    found = query.collect(engine="in-memory")
    assert found.schema == query.collect_schema()
    assert_frame_equal(query.collect(engine="streaming"), found, rel_tol=1e-12)
    return found


def floats(column):
    column = column.struct.unnest() if column.dtype == pl.Struct else column
    return column.cast(pl.Float64).to_numpy()


def numbers(result):
    return np.array(list(vars(result).values()) if hasattr(result, "to_frame") else result, float)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_every_reduction(name, frame):
    def call(x):
        return getattr(rb, name)(x, *ARGUMENTS.get(name, ()))

    query, parts = frame.lazy(), frame.sort("k", maintain_order=True).partition_by("k")
    expected = np.array([numbers(quietly(call, part["v"])) for part in parts])
    assert_close(floats(collected(query.select(call(V)))["v"])[0], numbers(call(frame["v"])))
    assert_close(floats(collected(query.group_by("k").agg(call(V)).sort("k"))["v"]), expected)
    spread = collected(query.with_columns(call(V).over("k")))["v"]
    assert_close(floats(spread), expected[frame["k"].rank("dense").to_numpy() - 1])


ROW_CALLS = {
    "zscores": lambda c: rb.zscores(c("v")),
    "robust_zscores": lambda c: rb.robust_zscores(c("v")),
    "a floor": lambda c: rb.robust_zscores(c("v"), min_scale=2.0),
    "rank": lambda c: rb.rank(c("v"), method="min", pct=True),
    "rolling corr": lambda c: rb.rolling(c("v"), 9, min_periods=3).corr(c("t")),
    "ewm": lambda c: rb.ewm(c("v"), span=5).std(),
    "ewm in time": lambda c: rb.ewm(c("v"), halflife="3h", times=c("t")).robust_zscores(),
    "winsorize": lambda c: rb.winsorize(c("v"), 0.1),
    "rolling": lambda c: rb.rolling(c("v"), 5, min_periods=2, center=True).median(),
    "in time": lambda c: rb.rolling(c("v"), "9h", times=c("t")).mad(),
    "where": lambda c: rb.rolling(c("v"), 4, min_periods=1).mean(where=c("w") > 1),
    "a function of windows": lambda c: rb.iqr(rb.rolling(c("w"), 4)),
    "expanding": lambda c: rb.expanding(c("v")).quantile(0.8),
    "apply": lambda c: rb.rolling(c("w"), 3).apply(lambda values: values[0] - values[-1]),
}
FIELD_CALLS = {
    "scores": lambda c: rb.outliers(c("v"), 1.0),
    "mask": lambda c: rb.sigma_clip(c("v"), 1.5),
    "cleaned": lambda c: rb.hampel_filter(c("v"), 7, 1.0),
    "weights": lambda c: rb.fit_location(c("v")),
    "mad": lambda c: rb.rolling(c("v"), 3).median_mad(),
}


@pytest.mark.parametrize("name", [*ROW_CALLS, *FIELD_CALLS])
def test_a_result_for_each_row(name, frame):
    call = (ROW_CALLS | FIELD_CALLS)[name]
    expression = call(pl.col) if name in ROW_CALLS else call(pl.col).struct.field(name)

    def eager(part):
        result = quietly(call, part.get_column)
        return part.select("t", found=result if name in ROW_CALLS else getattr(result, name))

    query, within = frame.lazy(), pl.concat(map(eager, frame.partition_by("k"))).sort("t")
    assert_frame_equal(collected(query.select("t", found=expression)), eager(frame))
    assert_frame_equal(collected(query.select("t", found=expression.over("k"))), within)
    lists = query.group_by("k").agg("t", found=expression).drop("k")
    assert_frame_equal(collected(lists.explode("t", "found").sort("t")), within)


def test_as_polars_own_functions(frame):
    for dtype in (pl.Float32, pl.Float64, pl.Int16):
        own = frame.lazy().with_columns((V * 9).cast(dtype))
        for some in (V, V.filter(W > 2), V.filter(W > 9)):
            for name in ("median", "mean", "std"):
                ours, theirs = getattr(rb, name)(some), getattr(some, name)()
                assert_frame_equal(collected(own.select(ours)), own.select(theirs).collect())
                ours, theirs = (own.group_by("k").agg(e).sort("k") for e in (ours, theirs))
                assert_frame_equal(collected(ours), theirs.collect())
        ours = own.select(rb.rolling(V, 5).median().over("k"))
        assert_frame_equal(collected(ours), own.select(V.rolling_median(5).over("k")).collect())


def test_other_contexts(frame):
    query, scores = frame.lazy(), rb.robust_zscores(frame["v"])
    far = query.filter(rb.robust_zscores(V).abs() > 2)
    assert_frame_equal(collected(far), frame.filter(scores.abs() > 2))
    # A later filter or slice is not pushed past it.
    late = query.with_columns(rb.robust_zscores(V)).filter(W > 1).head(9)
    assert_frame_equal(collected(late), frame.with_columns(scores).filter(W > 1).head(9))
    both = query.select(rb.median(pl.col("v", "w")).name.suffix("_50"))
    assert collected(both).row(0, named=True) == {"v_50": frame["v"].median(), "w_50": 2}
    for bins in (query.group_by_dynamic("t", every="6h"), query.rolling("t", period="3h")):
        assert_frame_equal(collected(bins.agg(rb.median(V))), bins.agg(V.median()).collect())
    ordered = query.reverse().select(rb.rolling(V, 3).median().over("k", order_by="t"))
    assert_frame_equal(collected(ordered), frame.select(V.rolling_median(3).over("k")).reverse())
    assert collected(query.clear().select(rb.rolling(V, 3).mean().over("k"))).is_empty()
    few = query.group_by("k").agg(rb.winsorize(V.filter(pl.col("k") % 2 == 1), 0)).sort("k")
    expected = frame.group_by("k").agg(V.filter(pl.col("k") % 2 == 1)).sort("k")
    assert_frame_equal(collected(few), expected)
    assert_frame_equal(pickle.loads(pickle.dumps(far)).collect(), far.collect())


def test_nan_is_not_null():
    frame = pl.DataFrame({"k": [1, 1, 2, 2, 3], "v": [1.0, np.nan, 2, None, None]})
    found = frame.group_by("k", maintain_order=True).agg(
        rb.median(V), omit=rb.median(V, nan_policy="omit")
    )
    assert str(found.rows()) == "[(1, nan, 1.0), (2, 2.0, 2.0), (3, None, None)]"


def test_times_keep_their_type(frame):
    zoned = frame.with_columns(pl.col("t").dt.cast_time_unit("ns").dt.replace_time_zone("UTC"))
    t = pl.col("t")
    found = collected(zoned.lazy().select(rb.median(t), spread=rb.iqr(t)))
    assert found.schema == {"t": zoned["t"].dtype, "spread": pl.Duration("ns")}
    assert found["t"].equals(zoned.select(t.median())["t"])
    floor = datetime.timedelta(days=99)
    assert zoned.select(rb.robust_zscores(t, min_scale=floor))["t"].abs().max() < 1


def test_seasons(frame):
    frame = frame.with_columns(k=pl.int_range(400) % 2)
    parts = rb.decompose(V, [4, 12]).over("k")
    found = collected(frame.lazy().select(parts)).unnest("v")[::2]
    expected = rb.decompose(frame["v"][::2], [4, 12])
    assert found.columns == ["trend", "seasonal", "residual", "seasonals_0", "seasonals_1"]
    assert found["residual"].equals(expected.residual)
    assert found["seasonals_1"].equals(expected.seasonals[1])


@pytest.mark.parametrize(
    "call",
    [
        lambda c: rb.trend(c("v")),
        lambda c: rb.trend(c("v"), period=4),
        lambda c: rb.trend(c("v"), c("t"), per="1h"),
        lambda c: rb.rolling(c("v"), 9, min_periods=3).trend(),
        lambda c: rb.rolling(c("v"), "2D", times=c("t")).trend(),
    ],
)
def test_a_trend_starts_with_its_group(call, frame):
    found = collected(frame.lazy().select("k", call(pl.col).over("k"))).unnest("v").filter(k=3)
    expected = quietly(call, frame.filter(k=3).get_column)
    for field in ("slope", "intercept", "pvalue"):
        assert_close(found[field], np.broadcast_to(getattr(expected, field), len(found)))


def test_pairs(frame):
    query = frame.lazy().filter(pl.col("k") < 9).drop_nulls()
    for ours, theirs in (
        (rb.corr(V, W), pl.corr(V, W)),
        (rb.corr(V, "w", method="spearman"), pl.corr(V, W, method="spearman")),
        (rb.cov(V, W, ddof=0), pl.cov(V, W, ddof=0)),
    ):
        assert_frame_equal(collected(query.select(ours)), query.select(theirs).collect())
        found, expected = (query.group_by("k").agg(own).sort("k") for own in (ours, theirs))
        assert_frame_equal(collected(found), expected.collect())


def test_companions_and_structs(frame):
    found = frame.group_by("k").agg(
        weighted=rb.median(V, weights=W),
        named=rb.mean(V, weights="w"),
        q=rb.quantile(V, [0.1, 0.9]),
        shift=rb.hodges_lehmann(V, W.filter(W > 1)),
        trend=rb.trend(V, pl.col("w")),
    )
    assert found.schema["shift"] == pl.Float64
    for key, weighted, named, q, shift, trend in found.filter(pl.col("k") < 9).rows():
        _, v, w, _ = frame.filter(k=key)
        assert_close([weighted, named], [rb.median(v, weights=w), rb.mean(v, weights=w)])
        assert_close([q["0.1"], q["0.9"]], np.quantile(v.drop_nulls(), [0.1, 0.9]))
        assert_close(
            [shift, trend["slope"]], [rb.hodges_lehmann(v, w.filter(w > 1)), rb.trend(v, w).slope]
        )
    table = frame.select(rb.rolling(V, 3).agg(y="min", b=partial(rb.quantile, q=1))).unnest("v")
    assert_frame_equal(table, frame.select(y=V.rolling_min(3), b=V.rolling_max(3)))
    assert frame.select(rb.quantile(W, [0, 1])).item() == {"0.0": 1, "1.0": 3}
    assert frame.select(rb.rolling(W, 400).quantile([0, 1]))[-1, 0] == {"0.0": 1, "1.0": 3}


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_groups_go_through_together(engine, rng, monkeypatch):
    calls, evaluate = [], expressions._evaluate
    monkeypatch.setattr(expressions, "_evaluate", lambda *a: calls.append(1) or evaluate(*a))
    query = pl.LazyFrame({"k": rng.integers(0, 5000, 300_000), "v": rng.random(300_000)})
    mad = (V - V.median()).abs().median()
    found = query.group_by("k").agg(rb.mad(V, scale="raw"), own=mad).collect(engine=engine)
    assert_close(found["v"], found["own"])
    found = query.select(rb.rolling(V, 3).median().over("k"), own=V.rolling_median(3).over("k"))
    assert_close(*found.collect(engine=engine))
    found = query.select(rb.rolling(V, 301).median(), own=V.rolling_median(301))
    assert_close(*found.collect(engine=engine))
    assert 3 <= len(calls) < 20 * pl.thread_pool_size()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rb.rolling(V, 0), "window must"),
        (lambda: rb.rolling(V, 3).quantile(7), "q must"),
        (lambda: rb.median(V, axis=1), "axis"),
        (lambda: rb.rolling(V, 3, step=2), "step"),
        (lambda: rb.groupby(V, W), "group_by"),
        (lambda: rb.outliers(V, W), "same for all groups"),
        (lambda: rb.changepoints(V), "collect it first"),
        (lambda: pl.select(v=pl.lit("a")).select(rb.mad(V)), "'v' must be numeric"),
        (lambda: pl.DataFrame({"v": [1, 2]}).select(rb.mean(V, weights=V.head(1))), "each row"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
