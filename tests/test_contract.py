"""The rules that every function follows."""

import inspect
import types
from pathlib import Path

import numpy as np
import pytest
from oracles import REDUCTIONS, SAME_SHAPE, along, assert_close, call, contaminated, expected

import robustly as rb

reductions = pytest.mark.parametrize("name", REDUCTIONS)
same_shape = pytest.mark.parametrize("name", SAME_SHAPE)

OWN_ORACLES = {
    "test_mestimators": "fit_location", "test_groups": "groupby",
    "test_rolling": "rolling hampel_filter", "test_chunks": "median_of_medians",
    "test_regression": "regress theil_sen", "test_mcd": "mcd",
    "test_inference": "bootstrap compare", "test_processes": "threads",
    "test_warming": "warmup", "test_ranks": "rank", "test_correlations": "corr cov",
    "test_apply": "apply", "test_resample": "resample", "test_windows": "expanding",
    "test_filters": "median_filter neighborhood", "test_images": "blocks background",
    "test_trend_dependence": "trend", "test_changepoints": "changepoints",
    "test_suites": "compare_suites", "test_benchmark_files": "read_benchmarks",
    "test_ewm": "ewm", "test_decompose": "decompose",
}  # fmt: skip


def test_every_exported_function_has_an_oracle():
    covered = {*REDUCTIONS, *SAME_SHAPE}
    for module, names in OWN_ORACLES.items():
        source = next(Path(__file__).parent.rglob(f"{module}.py")).read_text()
        covered |= {name for name in names.split() if f"rb.{name}(" in source}
    assert covered == {n for n in rb.__all__ if isinstance(getattr(rb, n), types.FunctionType)}


@reductions
def test_common_keywords_are_written_out(name):
    parameters = inspect.signature(getattr(rb, name)).parameters
    defaults = {"axis": None, "keepdims": False, "nan_policy": "propagate", "where": None}
    for keyword, default in defaults.items():
        assert parameters[keyword].default == default
        assert parameters[keyword].kind is inspect.Parameter.KEYWORD_ONLY


@reductions
@pytest.mark.parametrize(
    "dtype",
    [
        "?",
        "i1",
        "u1",
        "i2",
        ">u2",
        "i4",
        ">i4",
        "u4",
        "i8",
        "u8",
        "f2",
        ">f2",
        "f4",
        ">f4",
        "f8",
        ">f8",
        "g",
    ],
)
def test_dtypes(name, dtype, rng):
    single = dtype[-2:] in ("f2", "f4")
    x = (rng.random((40, 13)) < 0.5 if dtype == "?" else rng.random((40, 13)) * 120).astype(dtype)
    for ours, theirs in [
        (call(name, x[0]), expected(name, x[0])),
        (call(name, x, axis=1)[..., :3], along(name, x[:3], 1)),
        (call(name, x, axis=0)[..., :3], along(name, x[:, :3], 0)),
    ]:
        assert_close(ours, theirs, 1e-6 if single else 1e-8)
        assert name == "summarize" or ours.dtype == ("f4" if single else "f8")


@reductions
def test_layouts_give_one_result_and_stay_untouched(name, rng, tmp_path):
    x = contaminated(rng, (12, 35))
    unaligned = np.zeros(x.nbytes + 1, "u1")[1:].view("f8").reshape(x.shape)
    unaligned[:] = x
    record = np.zeros(x.shape, "u1,f8")
    record["f1"] = x
    np.save(tmp_path / "x.npy", x)
    layouts = [
        x, np.asfortranarray(x), x[::-1, ::-1].copy()[::-1, ::-1], np.repeat(x, 2, 1)[:, ::2],
        unaligned, record["f1"], np.load(tmp_path / "x.npy", "r"), x.tolist(), np.ma.array(x),
    ]  # fmt: skip
    original = x.copy()
    for axis in (None, 0, -1):
        theirs = expected(name, x) if axis is None else along(name, x, axis)
        for held in layouts:
            assert_close(call(name, held, axis=axis), theirs)
            assert np.array_equal(held, original)


@reductions
def test_sequences(name):
    for held in ([3, 4, 5, 6], (3.0, 4, 5, 6), range(3, 7)):
        assert_close(call(name, held), expected(name, np.arange(3, 7)))


@reductions
def test_tuple_axes_and_keepdims(name, rng):
    x = contaminated(rng, (4, 3, 5))
    theirs = along(name, x.transpose(1, 0, 2).reshape(3, 20), 1)
    assert_close(call(name, x, axis=(2, 0)), theirs)
    assert_close(call(name, x, axis=(0, -1), keepdims=True), theirs[..., None, :, None])
    assert call(name, x, keepdims=True).shape[-3:] == (1, 1, 1)


@reductions
def test_missing_values(name, rng):
    x = contaminated(rng, (40, 30), missing=0.1)
    x[0] = np.arange(30)
    missing, theirs = np.isnan(x), along(name, x, 1)
    filled = np.where(missing, -999, x)
    assert_close(call(name, x, axis=1, nan_policy="omit"), theirs)
    assert_close(call(name, x, axis=1, where=~missing, nan_policy="raise"), theirs)
    assert_close(call(name, np.ma.array(filled, mask=missing), axis=1), theirs)
    propagated = np.where(missing.any(axis=1), np.nan, theirs)
    if name == "summarize":
        propagated[0] = 30
    assert_close(call(name, x, axis=1), propagated)
    with pytest.raises(ValueError, match="contains NaN"):
        call(name, x, nan_policy="raise")


@reductions
@pytest.mark.parametrize(
    "x, axis", [([], None), (np.empty((50, 0)), 1), (np.full((50, 4), np.nan), 1), ([np.nan], 0)]
)
def test_no_values_give_nan_and_one_warning(name, x, axis):
    with pytest.warns(rb.SmallSampleWarning) as caught:
        result = call(name, x, axis=axis, nan_policy="omit")
    assert [warning.filename.endswith("oracles.py") for warning in caught] == [True]
    assert np.isnan(result[1:] if name == "summarize" else result).all()


@reductions
def test_no_slices_give_an_empty_result(name):
    assert call(name, np.empty((0, 5)), axis=1).shape[-1] == 0


@pytest.mark.parametrize("name", [*REDUCTIONS, *SAME_SHAPE])
@pytest.mark.parametrize(
    "x, options, error, message",
    [
        (["a", "b"], {}, TypeError, "x must"),
        ([1j], {}, TypeError, "complex"),
        ([1, 2], {"axis": 1}, np.exceptions.AxisError, "axis 1"),
        ([1, 2], {"axis": 0.0}, TypeError, "axis must"),
        ([[1, 2]], {"axis": (0, -2)}, ValueError, "repeat"),
        ([1, 2], {"nan_policy": "skip"}, ValueError, "nan_policy must be one of.*'omit'.*'skip'"),
    ],
)
def test_bad_input_is_named(name, x, options, error, message):
    with pytest.raises(error, match=message):
        getattr(rb, name)(x, **REDUCTIONS.get(name, [{}])[0], **options)


@pytest.mark.parametrize(
    "function, argument, value",
    [
        (rb.quantile, "q", 50), (rb.quantile, "q", np.nan), (rb.quantile, "q", "a"),
        (rb.mad, "scale", 1.4826), (rb.iqr, "scale", "unit"), (rb.var, "ddof", -1),
        (rb.trimmed_mean, "proportion", 0.5), (rb.winsorize, "proportion", (0.6, 0.4)),
        (rb.huber_location, "k", 0), (rb.huber_location, "max_iter", 1.5),
        (rb.huber_location, "scale", -1), (rb.outliers, "threshold", -1),
        (rb.median, "where", [1, 0, 1]), (rb.median, "where", [True, False]),
        (rb.median, "keepdims", "yes"), (rb.sigma_clip, "center", "mode"),
        (rb.qn, "correction", "no"), (rb.median_interval, "confidence_level", 95),
    ],
)  # fmt: skip
def test_bad_arguments_are_named(function, argument, value):
    with pytest.raises((ValueError, TypeError), match=argument):
        function([1.0, 2.0, 3.0], **{argument: value})


def shaped(name, x, **options):
    result, part = getattr(rb, name)(x, **options), SAME_SHAPE[name][0]
    return getattr(result, part) if part else result


@same_shape
@pytest.mark.parametrize("dtype", ["f8", ">f4", "i2"])
def test_same_shape_functions(name, dtype, rng):
    x = (10 * contaminated(rng, (60, 7))).astype(dtype)
    original, oracle = x.copy(), SAME_SHAPE[name][1]
    assert_close(shaped(name, x), oracle(x.ravel().astype(float)).reshape(x.shape), 1e-6)
    assert_close(shaped(name, x, axis=0), np.apply_along_axis(oracle, 0, x.astype(float)), 1e-6)
    assert np.array_equal(x, original)


@same_shape
def test_missing_values_keep_their_place(name, rng):
    x = contaminated(rng, 200, missing=0.1)
    missing, blank = np.isnan(x), False if SAME_SHAPE[name][0] else np.nan
    theirs = np.full(200, blank)
    theirs[~missing] = SAME_SHAPE[name][1](x[~missing])
    assert_close(shaped(name, x), theirs)
    masked = shaped(name, np.ma.array(np.where(missing, 1e9, x), mask=missing))
    assert_close(np.ma.filled(masked, blank), theirs)
    assert_close(shaped(name, x, nan_policy="propagate"), np.full(200, blank))


def test_full_reductions_are_numpy_scalars():
    assert type(rb.median([1, 2])) is np.float64
    assert type(rb.mad(np.ones((2, 2), "f4"))) is np.float32


def test_winsorize_in_place():
    x = np.array([1.0, 2, 3, 4, 100])
    assert rb.winsorize(x, out=x) is x
    assert x.tolist() == [2, 2, 3, 4, 4]
    whole = np.arange(5)
    with pytest.raises((TypeError, ValueError), match="out"):
        rb.winsorize(whole, out=whole)
