"""What releases stored. Run under a release, this file writes the file that it is given."""

import functools
import lzma
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import xarray as xr

import robustly as rb
from robustly import sklearn

STORED = Path(__file__).with_name("stored")
X = np.arange(60.0) * 37 % 101
TABLE, LABELS = np.ma.masked_equal(X.reshape(-1, 2), 37), np.arange(30) % 4
SECONDS = (np.arange(60) ** 1.3).astype(int).astype("M8[s]").astype("M8[us]")
LINE = X, 2 * X + np.sin(X)
COLUMNS = {"k": np.arange(60) % 3, "j": np.arange(60) % 2, "t": SECONDS, "a": X, "b": LINE[1]}
FRAMES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
SERIES, IMAGE = pd.Series(X, SECONDS, name="a"), X.reshape(6, 10)
CUBE = xr.DataArray(IMAGE.T, {"t": SECONDS[:10], "k": ("t", LABELS[:10])}, ("t", "y"), "a")
DATASET = xr.Dataset({"a": CUBE, "b": CUBE[:, 0]})


def frame(library, names):
    return FRAMES[library]({name: COLUMNS[name] for name in names})


SCOPES = {
    "masked groups": lambda: rb.groupby(TABLE, LABELS, nan_policy="omit"),
    "named groups": lambda: rb.groupby(X[:4], ["b", None, "a", "b"]),
    "listed groups": lambda: rb.groupby([1, 2, 4], [0, 1, 0]),
    "dates": lambda: rb.groupby(SECONDS[:30], LABELS),
    "large integers": lambda: rb.rolling(X.astype(int) + 2**60, 3),
    "windows": lambda: rb.rolling(TABLE, 5, min_periods=2),
    "across": lambda: rb.rolling(IMAGE, 4, center=True, axis=1),
    "left": lambda: rb.rolling(X, 4, closed="left", min_periods=0),
    "steps": lambda: rb.rolling(SERIES, 4, step=3),
    "expanding": lambda: rb.expanding(X),
    "durations": lambda: rb.rolling(X, "20s", times=SECONDS),
    "centred durations": lambda: rb.rolling(SERIES, "20s", center=True, closed="both", step=2),
    "distances": lambda: rb.rolling(X, 0.3, times=np.arange(60) / 10),
    "pandas windows": lambda: rb.rolling(SERIES, 3),
    "pandas labels": lambda: rb.groupby(SERIES[:30], pd.Series(LABELS, SECONDS[:30], name="k")),
    "pandas zoned bins": lambda: rb.resample(SERIES.tz_localize("Europe/Paris"), "1min"),
    "polars labels": lambda: rb.groupby(pl.Series("a", X[:30]), LABELS),
    "bins": lambda: rb.resample(X[::-1], "1min", times=SECONDS[::-1]),
    "expanding groups": lambda: rb.groupby(X[:30], LABELS).expanding(),
    "groups with gaps": lambda: rb.groupby(X[:6], [1, None, 2, 1, 2, 1]).rolling(2),
    "xarray labels": lambda: rb.groupby(CUBE, LABELS[:10]),
    "xarray groups": lambda: rb.groupby(CUBE, by="k"),
    "xarray windows": lambda: rb.rolling(CUBE, 3, axis="y"),
    "dataset groups": lambda: rb.groupby(DATASET, by="k"),
    "dataset bins": lambda: rb.resample(DATASET, "5s", axis="t"),
    "dataset windows": lambda: rb.rolling(DATASET, 3, axis="t"),
    "neighborhood": lambda: rb.neighborhood(IMAGE, 3, mode="constant", cval=2.0),
    "footprint": lambda: rb.neighborhood(CUBE, footprint=[1, 0, 1], axes="y", min_periods=2),
    "blocks": lambda: rb.blocks(IMAGE, (2, 4), nan_policy="omit"),
    "dataset blocks": lambda: rb.blocks(DATASET, {"t": 3}),
}
OF_FRAMES = {
    "labels": lambda own: rb.groupby(frame(own, "ab"), COLUMNS["k"]),
    "key": lambda own: rb.groupby(frame(own, "kab"), by="k"),
    "keys": lambda own: rb.groupby(frame(own, "kjab"), by=["k", "j"]),
    "column": lambda own: rb.groupby(frame(own, "ktab"), by="k")["a"],
    "columns": lambda own: rb.groupby(frame(own, "ktab"), by="k")[["t", "b"]],
    "time bins": lambda own: rb.resample(frame(own, "tab"), "1min", times="t"),
    "time windows": lambda own: rb.rolling(frame(own, "tab"), "20s", times="t")["b"],
    "windows in groups": lambda own: rb.groupby(frame(own, "kab"), by="k").rolling(3),
    "times in groups": lambda own: rb.groupby(frame(own, "kta"), by="k").rolling("30s", times="t"),
}
RESULTS = {
    "chunks": lambda: rb.Chunks(functools.partial(np.split, X, 3)),
    "losses": lambda: [rb.Huber(2), rb.Biweight(3), rb.Hampel(1, 2, 5)],
    "median_mad": lambda: rb.median_mad(X),
    "summary": lambda: rb.summarize(X),
    "series summary": lambda: rb.groupby(SERIES[:30], LABELS).summarize(),
}
for library in FRAMES:
    for name, make in OF_FRAMES.items():
        SCOPES[f"{library} {name}"] = lambda make=make, own=library: make(own)
    RESULTS[f"{library} summary"] = lambda own=library: OF_FRAMES["key"](own).summarize()
RESULTS |= {
    "interval": lambda: rb.median_interval(X),
    "line": lambda: rb.theil_sen(*LINE),
    "outliers": lambda: rb.outliers(SERIES, 1),
    "clip": lambda: rb.sigma_clip(X, 1.5),
    "hampel": lambda: rb.hampel_filter(X, 7, 1),
    "location": lambda: rb.fit_location(X),
    "bootstrap": lambda: rb.bootstrap(X, n_resamples=20, rng=0),
    "comparison": lambda: rb.compare(X + 1, X + 90, rng=0),
    "regression": lambda: rb.regress(pd.DataFrame({"a": X, "k": ["u", "v"] * 30}), LINE[1], rng=0),
    "mcd": lambda: rb.mcd(np.c_[LINE], rng=0),
    "trend": lambda: rb.trend(SERIES),
    "changepoints": lambda: rb.changepoints(SERIES + 500 * (np.arange(60) > 30)),
    "background": lambda: rb.background(IMAGE, 3),
    "scaler": lambda: sklearn.RobustScaler().fit(X[:, None]),
    "suites": lambda: rb.compare_suites({"a": X + 1}, {"a": X + 90}, rng=0),
}


def medians(scope):
    """As plain lists, which every release of every library opens."""
    found = scope.median()
    found = found["a"] if isinstance(found, xr.Dataset) else found
    table = found.to_pandas() if isinstance(found, pa.Table | pl.DataFrame) else found
    return np.asarray(table).astype(str).tolist()


if __name__ == "__main__":
    saved = {}
    for name, make in (SCOPES | RESULTS).items():
        try:
            made = make()
            saved[name] = pickle.dumps(made, 4), medians(made) if name in SCOPES else None
        except (AttributeError, TypeError, ValueError) as error:
            print(f"{name} is not in this release: {error!r}")
    versions = {library.__name__: library.__version__ for library in (pd, pl, pa, xr)}
    Path(sys.argv[1]).write_bytes(lzma.compress(pickle.dumps((saved, versions), 4)))
