import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import robustly as rb
from robustly._streams.sketches import buckets

FRACTIONS = np.r_[np.linspace(0, 1, 101), 1e-4, 0.999, 0.9999]


def assert_within(sketch, x):
    exact, found = np.quantile(x, FRACTIONS, method="lower"), sketch.quantile(FRACTIONS)
    differs = found != exact
    assert (abs(found[differs] / exact[differs] - 1) <= sketch.relative_error).all()


@given(
    st.lists(st.floats(allow_nan=False), min_size=1, max_size=50),
    st.sampled_from([0.9, 0.25, 0.01, 2**-11, 2**-12, 1e-9]),
)
def test_any_floats_on_both_paths(x, error):
    one_by_one = rb.RelativeSketch(error)
    for value in reversed(x):
        one_by_one.update(value)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(buckets, "TALLIED_VALUES", 1)
        tallied = rb.RelativeSketch(error).update_many(x)
    assert_within(tallied, x)
    assert json.dumps(tallied.to_dict()) == json.dumps(one_by_one.to_dict())
    assert rb.RelativeSketch.from_dict(tallied.to_dict()).to_dict() == tallied.to_dict()


@pytest.mark.parametrize("scale", [1, -1e-3, 1e-322])
def test_far_tails_after_any_merges(scale, rng):
    x = scale * rng.pareto(1.1, 200_000)
    whole, merged = rb.RelativeSketch().update_many(x), rb.RelativeSketch()
    for part in np.split(rng.permutation(x), [1, 500, 100_000]):
        merged.merge(rb.RelativeSketch().update_many(part))
    assert_within(whole, x)
    assert whole.to_dict() == merged.to_dict() and len(pickle.dumps(whole)) < 12_000
    assert (whole.minimum, whole.maximum, whole.count) == (x.min(), x.max(), len(x))
    for point in scale * np.array([0.1, 3, 500]):
        low, high = np.sort([point / 1.011, point * 1.011])
        assert np.mean(x <= low) <= whole.cdf(point) <= np.mean(x <= high)


def test_missing_values_and_refusals():
    x = np.ma.array([1, 2, np.nan, 3, 99], mask=[0, 0, 0, 0, 1])
    assert np.isnan(rb.RelativeSketch().update_many(x).quantile([0, 0.5])).all()
    sketch = rb.RelativeSketch(nan_policy="omit").update_many(x)
    assert (sketch.median, sketch.count, sketch.cdf(2)) == (2, 3, 2 / 3)
    strict = rb.RelativeSketch(nan_policy="raise")
    with pytest.raises(ValueError, match="NaN"):
        strict.update_many(iter([np.ones(9), x]))
    with pytest.warns(rb.SmallSampleWarning):
        assert np.isnan(strict.median)
    with pytest.raises(ValueError, match="relative_error 0.01"):
        sketch.merge(rb.RelativeSketch(0.02))
    with pytest.raises(TypeError, match="must be a RelativeSketch"):
        sketch.merge(rb.QuantileSketch())


def test_threads_lose_nothing():
    sketch = rb.RelativeSketch()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: [sketch.update(1.0 * i) for i in range(5000)], range(4)))
    assert sketch.to_dict() == rb.RelativeSketch().update_many([*range(5000)] * 4).to_dict()


@pytest.mark.parametrize("policy", ["omit", "propagate"])
@pytest.mark.parametrize("dtype", ["f8", ">f4", "f2"])
def test_a_large_batch_is_read_as_it_is_held(policy, dtype, rng):
    x = rng.standard_normal((400, 400)).astype(dtype)[:, ::2]
    x[::7, 3] = np.nan
    for batch in (x, np.ma.masked_greater(x, 1), np.ma.masked_invalid(x), x * np.nan):
        whole, rows = (rb.RelativeSketch(nan_policy=policy) for _ in range(2))
        assert whole.update_many(batch).to_dict() == rows.update_many(iter(batch)).to_dict()
    strict = rb.RelativeSketch(nan_policy="raise")
    with pytest.raises(ValueError, match="NaN"):
        strict.update_many(x)
    assert strict.count == 0
