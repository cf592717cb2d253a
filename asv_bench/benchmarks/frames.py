"""Workloads inside polars queries, and on sparse matrices."""

from functools import partial
from pkgutil import resolve_name

import numpy as np

import robustly as rb

from . import data
from .peers import NORMAL_MAD
from .workload import Workload


def _table(order="random"):
    x, labels = data.grouped(1_000_000, 10_000, order)
    return resolve_name("polars.DataFrame")({"id": labels, "x": x})


def _column():
    return resolve_name("polars.col")("x")


def _by_id(frame, expression):
    return frame.group_by("id").agg(expression).sort("id")["x"]


def _two_medians(frame):
    x = _column()
    return partial(_by_id, frame, (x - x.median()).abs().median() * NORMAL_MAD)


def _sparse(layout, order="random"):
    rows, columns = (1000, 200) if data.SMALL else (50_000, 2000)
    rng, stored = np.random.default_rng(4), rows * columns // 20
    places = np.divmod(rng.choice(rows * columns, stored, replace=False), columns)
    entries = np.ones(stored), tuple(np.int32(own) for own in places)
    matrix = resolve_name("scipy.sparse.coo_array")(entries, (rows, columns)).asformat(layout)
    matrix.data = data.sample(stored, order)
    return matrix


def _sklearn_medians(x):
    return partial(resolve_name("sklearn.utils.sparsefuncs.csc_median_axis_0"), x)


def _sklearn_variances(x):
    moments = resolve_name("sklearn.utils.sparsefuncs.mean_variance_axis")
    return lambda: moments(x, 0)[1]


def _variances(layout):
    ours, rivals = partial(rb.var, axis=0, ddof=0), {"scikit-learn": _sklearn_variances}
    return Workload(partial(_sparse, layout), ours, rivals, 1.3, 4)


def _fitted(library, x):
    return resolve_name(f"{library}.RobustScaler")(with_centering=False).fit(x).scale_


def _scaling(layout):
    """scikit-learn's scale is the raw IQR, so the answers differ."""
    rivals = {"scikit-learn": lambda x: partial(_fitted, "sklearn.preprocessing", x)}
    ours = partial(_fitted, "robustly.sklearn")
    return Workload(partial(_sparse, layout), ours, rivals, 15, 60, None)


# fmt: off
FRAMES = {
    "expression: MAD of 10,000 groups": Workload(
        _table, lambda frame: _by_id(frame, rb.mad(_column())), {"polars": _two_medians}, 1, 3),
    "expression: rolling median, window 101": Workload(
        _table, lambda frame: frame.select(rb.rolling(_column(), 101).median()),
        {"polars": lambda frame: partial(frame.select, _column().rolling_median(101))}, 3, 8),
    "sparse median of each column, CSC": Workload(
        partial(_sparse, "csc"), partial(rb.median, axis=0), {"scikit-learn": _sklearn_medians},
        3, 15),
    "sparse variance of each column, CSC": _variances("csc"),
    "sparse variance of each column, CSR": _variances("csr"),
    "sparse RobustScaler.fit, CSC": _scaling("csc"),
    "sparse RobustScaler.fit, CSR": _scaling("csr"),
}
# fmt: on
