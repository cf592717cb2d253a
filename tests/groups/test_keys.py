"""Several keys, columns by name, and tables of statistics."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import REDUCTIONS, assert_close, call, mad, quietly
from pandas.testing import assert_frame_equal, assert_series_equal

import robustly as rb

p99 = partial(rb.quantile, q=0.99)
rows = st.lists(
    st.tuples(
        st.sampled_from(["b", "a", "é", None]),
        st.sampled_from([-5, 0, 7, 2**62]),
        st.sampled_from([0.5, -1.0, np.nan]),
        st.integers(-9, 9),
    ),
    min_size=1,
    max_size=40,
)


@pytest.fixture
def frame(rng):
    return pd.DataFrame(
        {
            "shop": rng.choice(["north", "south", "east"], 600),
            "till": rng.integers(0, 5, 600),
            "price": rng.lognormal(size=600),
            "items": rng.integers(1, 9, 600),
            "note": "text",
        }
    )


@given(rows, st.permutations(["s", "i", "f"]), st.integers(1, 3))
def test_keys_agree_with_pandas(records, names, count):
    by = names[:count]
    frame = pd.DataFrame(records, columns=["s", "i", "f", "x"]).astype({"s": "str"})[[*by, "x"]]
    theirs = frame.groupby(by).median()
    assert_frame_equal(rb.groupby(frame, by=by).median(), theirs, check_index_type=len(theirs) > 0)
    for held in (pl.from_pandas(frame), pa.Table.from_pandas(frame)):
        ours = rb.groupby(held, by=by).median()
        assert type(ours) is type(held)
        assert (
            ours.to_pandas().values.tolist() == theirs.reset_index().astype(object).values.tolist()
        )


def test_every_way_of_giving_two_keys(frame):
    keys, theirs = frame[["shop", "till"]], frame.groupby(["shop", "till"]).price.median()
    columns = pl.from_pandas(keys)
    for labels in (keys, pd.MultiIndex.from_frame(keys), columns, columns.to_struct()):
        assert_series_equal(
            rb.groupby(frame.price, labels).median(), theirs, check_index_type=False
        )
    for labels in (columns.to_arrow(), columns.to_arrow().to_struct_array()):
        groups = rb.groupby(frame.price.to_numpy(), labels)
        assert groups.keys.tolist() == theirs.index.tolist()
        assert_close(groups.median(), theirs)
    indexed = frame.set_index("shop")[["till", "price"]]
    assert_series_equal(rb.groupby(indexed, by=["shop", "till"]).median().price, theirs)
    assert_series_equal(
        rb.groupby(frame, "shop")["price"].median(), frame.groupby("shop").price.median()
    )
    several = rb.groupby(frame.price, keys).quantile([0.5, 0.9])
    assert_series_equal(several.loc[0.5], theirs, check_names=False)


def test_unnamed_levels_are_separate_keys():
    index = pd.MultiIndex.from_arrays([[1, 1, 2], ["a", "b", "a"]])
    assert rb.groupby(pd.Series([1, 2, 3]), index).median().index.equals(index)


def test_more_combinations_than_32_bits_hold(rng):
    keys = pd.DataFrame(rng.integers(0, 2**40, (60_000, 3)))
    x = pd.Series(rng.random(len(keys)))
    assert_series_equal(rb.groupby(x, keys).max(), x.groupby([keys[c] for c in keys]).max())


def test_key_columns_keep_their_types():
    frame = pl.DataFrame(
        {
            "when": pl.Series([5, 5, 1], dtype=pl.Datetime("ns", "Asia/Tokyo")),
            "size": pl.Series(["l", "s", "s"], dtype=pl.Enum(["s", "l"])),
            "id": pl.Series([1, 1, 1], dtype=pl.UInt8),
            "x": [1.0, None, 3.0],
        }
    )
    by = ["when", "size", "id"]
    assert quietly(rb.groupby(frame, by=by).median).equals(frame.sort(by))
    table = frame.to_arrow()
    assert quietly(rb.groupby(table, by=by).median).schema.types == table.schema.types
    assert quietly(rb.groupby(frame, by=by).robust_zscores).columns == ["x"]


@pytest.mark.parametrize("hold", [lambda x: x, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("missing", [False, True])
def test_agg_agrees_with_pandas(frame, hold, missing):
    frame.loc[:: 7 if missing else 10**6, "price"] = np.nan if missing else 1.0
    ours = rb.groupby(hold(frame), by=["shop", "till"], nan_policy="omit").agg(
        middle=("price", "median"),
        n=("price", "count"),
        most=("items", "max"),
        spread=("price", rb.mad),
        top=("price", p99),
        total=("items", "sum"),
        mean=("price", rb.mean),
        own=("price", partial(rb.apply, function=lambda x: x[0])),
    )
    theirs = frame.groupby(["shop", "till"]).agg(
        middle=("price", "median"),
        n=("price", "count"),
        most=("items", "max"),
        spread=("price", lambda x: mad(x.dropna())),
        top=("price", lambda x: x.quantile(0.99)),
        total=("items", "sum"),
        mean=("price", "mean"),
        own=("price", "first"),
    )
    if not isinstance(ours, pd.DataFrame):
        ours = ours.to_pandas().set_index(["shop", "till"])
    assert_frame_equal(ours, theirs.astype({"most": float, "total": float}))


def test_agg_gives_what_each_reduction_gives(frame):
    x, labels = frame.price.to_numpy(), frame.till.to_numpy()
    names = [n for n in REDUCTIONS if np.ndim(call(n, x)) == 0]
    wanted = {n: partial(getattr(rb, n), **REDUCTIONS[n][0]) for n in names}
    for scope in (rb.groupby(x, labels), rb.rolling(x, 20), rb.groupby(np.c_[x, x], labels)):
        table = scope.agg(**wanted)
        assert list(table) == names
        for name in names:
            assert_close(table[name], call(name, scope))


def test_agg_of_windows(frame):
    ours = rb.rolling(frame, 5).agg(m=("price", "median"), r=pd.NamedAgg("items", "rank"))
    assert_series_equal(ours.m, frame.price.rolling(5).median(), check_names=False)
    assert_series_equal(ours.r, frame["items"].rolling(5).rank(), check_names=False)


@pytest.mark.parametrize(
    "named, error, message",
    [
        ({}, TypeError, "at least one"),
        ({"a": ("prize", "median")}, ValueError, "no column 'prize'.*price"),
        ({"a": ("price", "medain")}, ValueError, "a: .*'medain'"),
        ({"a": ("note", "median")}, TypeError, "column 'note' must be numeric"),
        ({"a": "median"}, TypeError, "a must be a pair"),
        ({"a": ("price", np.median)}, TypeError, "rb.apply"),
        ({"a": ("price", "quantile")}, TypeError, "a: .*'q'"),
        ({"a": ("price", "summarize")}, ValueError, "a gives several"),
        ({"a": ("price", "robust_zscores")}, ValueError, "a gives .* each row"),
        ({"a": ("price", partial(rb.quantile, q=[0.1, 0.9]))}, ValueError, "a gives several"),
    ],
)
def test_bad_aggregates_are_named(frame, named, error, message):
    for held in (frame, pl.from_pandas(frame)):
        with pytest.raises(error, match=message):
            rb.groupby(held, by="shop").agg(**named)


def test_bad_keys_are_named(frame):
    for held in (frame, pl.from_pandas(frame), pa.Table.from_pandas(frame)):
        with pytest.raises(ValueError, match="no column 'shpo'"):
            rb.groupby(held, by=["till", "shpo"])
    with pytest.raises(ValueError, match=r"key 'shop' must have shape \(600,\)"):
        rb.groupby(frame.price, frame[["shop", "till"]][:10])
    with pytest.raises(TypeError, match="either labels or by"):
        rb.groupby(frame, frame.shop, by="shop")
    with pytest.raises(TypeError, match="pass values as labels"):
        rb.groupby(frame, by=frame.shop)
    with pytest.raises(TypeError, match="cannot name a part"):
        rb.groupby(np.ones(3), by="shop")
    with pytest.raises(ValueError, match="name of a key column"):
        rb.groupby(pl.from_pandas(frame), by="shop").agg(shop=("price", "median"))


def test_groups_outlast_changes_to_their_frame(frame):
    theirs = frame.groupby("shop").price.median()
    groups, windows = rb.groupby(frame, frame.shop), rb.rolling(frame, 3)
    frame.drop(index=range(300), inplace=True)
    assert_series_equal(groups["price"].median(), theirs)
    assert len(windows["price"].median()) == 600


def test_scopes_with_several_keys_pickle(frame):
    groups = rb.groupby(pl.from_pandas(frame).drop("note"), by=["shop", "till"])
    for scope in (groups, groups.rolling(3)):
        assert pickle.loads(pickle.dumps(scope)).median().equals(scope.median())


def test_to_frame(frame):
    fields = ["count", "mean", "variance", "std", "minimum", "maximum", "median"]
    data, medians = frame[["shop", "price", "items"]], frame.groupby("shop").price.median()
    assert_close(rb.groupby(frame.price, frame.shop).summarize().to_frame()["median"], medians)
    assert_close(rb.groupby(data, by="shop").summarize().to_frame()["price", "median"], medians)
    assert rb.summarize(frame.price).to_frame().index.tolist() == ["price"]
    assert rb.summarize(data.iloc[:, 1:]).to_frame().shape == (2, 7)
    assert "mask" not in rb.sigma_clip(data.iloc[:, 1:]).to_frame()
    for held in (pl.from_pandas(data), pa.Table.from_pandas(data)):
        groups = rb.groupby(held, by="shop")
        summary = pickle.loads(pickle.dumps(groups[["price"]].summarize()))
        assert list(summary.to_frame().to_pandas()) == ["shop", *fields]
        assert_close(groups.sigma_clip(100).to_frame()["price_median"], medians)
        by_column = rb.summarize(held.select(["price", "items"])).to_frame()
        assert type(by_column) is type(held)
        assert list(by_column.to_pandas()) == ["column", *fields]
        assert rb.summarize(held["price"]).to_frame().shape == (1, 7)
    with pytest.raises(TypeError, match="pandas, polars or Arrow"):
        rb.summarize([1, 2]).to_frame()


@pytest.mark.parametrize("hold", [lambda x: x, pl.from_pandas])
def test_taxi_trips(reference_data, hold):
    trips = pd.read_csv(reference_data / "taxis.csv", parse_dates=["pickup", "dropoff"])
    trips = trips.assign(duration=trips.dropoff - trips.pickup).sort_values("pickup", kind="stable")
    trips = trips.reset_index(drop=True)

    def as_pandas(result, index=()):
        table = result if isinstance(result, pd.DataFrame) else result.to_pandas()
        return table.set_index(list(index)) if index and table is not result else table

    by = ["pickup_borough", "payment"]
    ours = rb.groupby(hold(trips), by=by).agg(duration=("duration", "median"))
    assert_frame_equal(as_pandas(ours, by), trips.groupby(by)[["duration"]].median())

    ours = rb.resample(hold(trips), "1h", times="pickup").agg(
        p50=("fare", "median"), p99=("fare", p99)
    )
    hourly = trips.resample("1h", on="pickup").fare
    theirs = pd.DataFrame({"p50": hourly.median(), "p99": hourly.quantile(0.99)})
    assert_frame_equal(as_pandas(ours, ["pickup"]), theirs, check_freq=False)

    zones = trips[["pickup_zone", "fare"]]
    ours = rb.groupby(hold(zones), by="pickup_zone").rolling(10).mad()
    theirs = zones.groupby("pickup_zone").fare.transform(
        lambda x: x.rolling(10).apply(mad, raw=True)
    )
    assert_series_equal(as_pandas(ours).fare, theirs)


@pytest.mark.parametrize("rows", [24, 500, 70_000])
@pytest.mark.parametrize("dtype", [object, "string[python]"])
@pytest.mark.parametrize("hold", [pd.Series, pd.Index, pd.array])
def test_python_strings_that_differ_after_a_nul(hold, dtype, rows):
    rng = np.random.default_rng(rows)
    names = ["a", "a\0b", "a\0c", "b", "only at the end"]
    codes, x = np.append(rng.permutation(rows - 1) % 5 - 1, 4), rng.normal(size=rows)
    groups = rb.groupby(x, hold([names[c] if c >= 0 else None for c in codes], dtype=dtype))
    assert list(groups.keys) == names
    assert groups.median().tolist() == [np.median(x[codes == code]) for code in range(5)]


def test_an_extension_array_of_mixed_objects_is_as_a_series():
    keys = [2, "a", 2, None]
    groups = rb.groupby([1, 2, 4, 8], pd.array(keys, dtype=object))
    assert (list(groups.keys), groups.sum().tolist()) == ([2, "a"], [5, 2])


def test_windows_within_groups_neither_copy_the_frame_nor_share_its_index():
    frame = pd.DataFrame({"k": [0, 0, 1, 1], "x": [1.0, 2, 3, 4]})
    windows = rb.groupby(frame, by="k").rolling(2)
    assert np.shares_memory(windows._scoped.data.values, frame["x"].to_numpy())
    windows.mean().index.name = "result"
    assert frame.index.name is None


@pytest.mark.parametrize("kind", [pa.string_view(), pa.binary_view()])
@pytest.mark.parametrize("rows", [0, 5])
def test_arrows_views_are_keys_like_any_text(kind, rows):
    keys = pa.array(["b", "a", None, "b", "a"][:rows], pa.string()).cast(kind)
    x, times = np.arange(float(rows)), np.arange(rows).astype("M8[s]")
    wanted = {"k": keys.to_pylist()[1::-1], "x": [2.5, 1.5][:rows]}
    assert rb.groupby(pa.table({"k": keys, "x": x}), by="k").median().to_pydict() == wanted
    timed = rb.groupby(pa.table({"k": keys, "t": times, "x": x}), by="k")
    assert timed.resample("1min", times="t").median().select(["k", "x"]).to_pydict() == wanted
    frame = pd.DataFrame({"k": pd.arrays.ArrowExtensionArray(keys), "x": x})
    assert rb.groupby(frame, by="k").median().reset_index().to_dict("list") == wanted
