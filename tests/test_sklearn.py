import numpy as np
import pandas as pd
import pytest
from oracles import assert_close, contaminated
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import robustly as rb
from robustly.sklearn import MCDOutlierDetector, RobustRegressor, RobustScaler


@pytest.mark.filterwarnings("ignore::robustly.ExactFitWarning")
@parametrize_with_checks(
    [RobustScaler(), RobustRegressor(), RobustRegressor("huber"), MCDOutlierDetector()]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_pipeline_with_one_hot_columns(rng):
    levels = rng.integers(0, 3, 300)
    X = pd.get_dummies(levels).add_prefix("level").assign(size=rng.standard_normal(300))
    truth = 5 * levels + 2 * X["size"]
    pipeline = make_pipeline(RobustScaler(), RobustRegressor(random_state=0))
    pipeline.set_output(transform="pandas").fit(X, truth + (contaminated(rng, 300) - 3) / 10)
    assert abs(pipeline.predict(X) - truth).max() < 0.1


def test_the_detector_agrees_with_mcd(rng):
    X = contaminated(rng, (200, 3)) * [1e9, 1, 1e-9]
    detector, fit = MCDOutlierDetector(random_state=0).fit(X), rb.mcd(X, rng=0)
    assert_close(detector.mahalanobis(X), fit.distances)
    assert np.array_equal(detector.predict(X) == -1, fit.mask)


@pytest.mark.parametrize("method", ["mm", "huber"])
@pytest.mark.filterwarnings("ignore::robustly.ExactFitWarning")
def test_only_distinct_rows_of_some_weight_are_spare(method):
    x, y = np.repeat([0.0, 1, 2], [40, 40, 1])[:, None], np.repeat([1.0, 3, 90], [40, 40, 1])
    model = RobustRegressor(method, random_state=0)
    model.fit(x, y, sample_weight=y < 90)
    assert_close([model.intercept_, *model.coef_, model.weights_[-1]], [1, 2, 1])
    assert model.fit(x, y).weights_[-1] < 0.1


def test_standardize_in_a_pipeline(rng):
    X = rng.standard_normal((60, 2)) * [1, 100]
    y = X @ [1, 2]
    pipeline = make_pipeline(rb.Standardize("robust", axis=(0,)), LinearRegression())
    search = GridSearchCV(pipeline, {"standardize__method": ["standard", "robust"]}, cv=2)
    assert search.fit(X, y).predict(X) == pytest.approx(y)
    alone = make_pipeline(rb.Standardize()).fit(X)
    assert alone.transform(X) == pytest.approx(rb.zscores(X, axis=0))
    assert alone.get_feature_names_out().tolist() == ["x0", "x1"]
