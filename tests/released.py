"""What release 0.1.0 offered and stored. Running this file under that release wrote ``stored/``."""

import importlib
import inspect
import json
import pickle
from pathlib import Path

import numpy as np

import robustly as rb
from robustly import sklearn

STORED = Path(__file__).with_name("stored")
X = np.arange(60.0) * 37 % 101
TABLE, LABELS = np.ma.masked_equal(X.reshape(-1, 2), 37), np.arange(30) % 4
SECONDS = (np.arange(60) ** 1.3).astype(int).astype("M8[s]")
LINE = X, 2 * X + np.sin(X)


def chunks():
    return np.split(X, 3)


def fields(result):
    return [value for name, value in vars(result).items() if name[0] != "_"]


# name: (how the object was made, what it says once opened)
OBJECTS = {
    "groups": (
        lambda: rb.groupby(TABLE, LABELS, nan_policy="omit"),
        lambda g: [g.keys, g.median(), g.var(), g.count(), g.robust_zscores()],
    ),
    "named groups": (lambda: rb.groupby(X[:4], ["b", None, "a", "b"]), lambda g: [g.mean()]),
    "windows": (lambda: rb.rolling(TABLE, 5, min_periods=2), lambda w: [w.mad(), w.zscores()]),
    "durations": (lambda: rb.rolling(X, "20s", times=SECONDS), lambda w: [w.median(), w.mean()]),
    "chunks": (lambda: rb.Chunks(chunks), lambda c: [rb.median(c)]),
    "losses": (
        lambda: [rb.Huber(2), rb.Biweight(3), rb.Hampel(1, 2, 5)],
        lambda losses: [rb.fit_location(X, loss).location for loss in losses],
    ),
    "pairs": (lambda: [rb.median_mad(X), rb.median_interval(X), rb.theil_sen(*LINE)], list),
    "summary": (lambda: rb.summarize(X), fields),
    "outliers": (lambda: rb.outliers(X, 1), fields),
    "clip": (lambda: rb.sigma_clip(X, 1.5), fields),
    "hampel": (lambda: rb.hampel_filter(X, 7, 1), fields),
    "location": (lambda: rb.fit_location(X), fields),
    "bootstrap": (lambda: rb.bootstrap(X, n_resamples=20, rng=0), lambda b: [b.low, b.high]),
    "comparison": (lambda: rb.compare(X + 1, X + 90, rng=0), lambda c: [c.ratio, len(str(c)) > 0]),
    "regression": (lambda: rb.regress(*LINE, rng=0), lambda fit: [fit.predict(X), fit.stderr]),
    "mcd": (lambda: rb.mcd(np.c_[LINE], rng=0), lambda fit: [fit.covariance, fit.mask]),
    "scaler": (lambda: sklearn.RobustScaler().fit(X[:, None]), lambda s: [s.transform([[1]])]),
    "regressor": (
        lambda: sklearn.RobustRegressor(random_state=0).fit(X[:, None], LINE[1]),
        lambda model: [model.predict([[1]]), model.get_params()["method"] == "mm"],
    ),
    "detector": (
        lambda: sklearn.MCDOutlierDetector(random_state=0).fit(np.c_[LINE]),
        lambda model: [model.decision_function([[1, 9]])],
    ),
    "wide spread": (
        lambda: rb.RunningStats().update_many(X * 1e140),
        lambda stats: [stats.update(0).std / 1e140],
    ),
}


def parameters(function, method=False):
    described = [
        [p.name, p.kind.name, None if p.default is p.empty else shown(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]
    return described[method:]


def shown(default):
    return getattr(default, "__name__", None) or repr(default)


def resolve(path):
    module, _, name = path.partition(":")
    found = importlib.import_module(module)
    for part in name.split("."):
        found = getattr(found, part)
    return found


def interface():
    """Each public path, with its parameters if it is called."""
    refused = {"GroupBy": "axis keepdims", "Rolling": "axis keepdims nan_policy weights"}
    paths = {}
    for package in (rb, sklearn):
        for name in package.__all__:
            export = getattr(package, name)
            is_error = isinstance(export, type) and issubclass(export, Exception)
            for module in (package.__name__, export.__module__):
                paths[f"{module}:{name}"] = None if is_error else parameters(export)
            for owner in getattr(export, "__mro__", ()):
                for key, member in vars(owner).items() if "robustly" in owner.__module__ else ():
                    if key[0] != "_":
                        called = parameters(member, True) if inspect.isfunction(member) else None
                        unusable = refused.get(name, "").split()
                        kept = called and [p for p in called if p[0] not in unusable]
                        paths.setdefault(f"{package.__name__}:{name}.{key}", kept)
    return paths


if __name__ == "__main__":
    lines = [f"{json.dumps(path)}: {json.dumps(called)}" for path, called in interface().items()]
    (STORED / "interface-0.1.0.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    saved = {name: pickle.dumps(make(), 4) for name, (make, _) in OBJECTS.items()}
    said = {name: OBJECTS[name][1](pickle.loads(data)) for name, data in saved.items()}
    plain = {name: [np.ma.filled(part, np.nan) for part in parts] for name, parts in said.items()}
    (STORED / "objects-0.1.0.pickle").write_bytes(pickle.dumps((saved, plain), 4))
