"""The rivals. Each takes a workload's data, prepares it untimed, and gives the call to time."""

import atexit
import shutil
import subprocess
import tempfile
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

FIVE = [0.05, 0.25, 0.5, 0.75, 0.95]
NORMAL_MAD = 1.482602218505602


def calling(name, *args, **kwargs):
    """Rivals are imported by name when needed, to keep them out of our peak memory."""

    def prepare(x):
        function = resolve_name(name)
        return lambda: function(x, *args, **kwargs)

    return prepare


def polars(method, *args):
    def prepare(x):
        series = resolve_name("polars.Series")(x)
        return lambda: getattr(series, method)(*args)

    return prepare


def polars_mad(x):
    series = resolve_name("polars.Series")(x)
    return lambda: (series - series.median()).abs().median() * NORMAL_MAD


def polars_group_median(data):
    frame = resolve_name("polars.DataFrame")({"x": data[0], "label": data[1]})
    return lambda: frame.group_by("label").median().sort("label")["x"]


def sorted_quantiles(x, q=FIVE):
    def run():
        ordered, ranks = np.sort(x), np.multiply(q, len(x) - 1)
        low = np.minimum(ranks.astype(int), len(x) - 2)
        return ordered[low] + (ranks - low) * (ordered[low + 1] - ordered[low])

    return run


def duckdb_rolling_mad(window):
    def prepare(x):
        connection = resolve_name("duckdb.connect")()
        connection.register(
            "given", resolve_name("pyarrow.table")({"i": np.arange(len(x)), "x": x})
        )
        connection.sql("create table series as select * from given")
        query = (
            f"select mad(x) over (order by i rows {window - 1} preceding) m from series order by i"
        )
        return lambda: connection.sql(query).fetchnumpy()["m"] * NORMAL_MAD

    return prepare


def statsmodels_huber(x):
    robust = resolve_name("statsmodels.robust")

    def run():
        scale = robust.scale.mad(x)
        return robust.norms.estimate_location(x, scale, initial=np.median(x))

    return run


def rolling_medians(window):
    return {
        "bottleneck": calling("bottleneck.move_median", window),
        "polars": polars("rolling_median", window),
        "scipy.ndimage": calling("scipy.ndimage.median_filter", window, origin=(window - 1) // 2),
    }


def kll(x):
    make = resolve_name("datasketches.kll_doubles_sketch")

    def run():
        sketch = make(200)
        sketch.update(x)
        return sketch.get_quantiles(FIVE)

    return run


def computed_median(x):
    return lambda: np.median(x.compute())


def sklearn_huber(data):
    regressor = resolve_name("sklearn.linear_model.HuberRegressor")
    return lambda: regressor().fit(*data).coef_


def statsmodels_rlm(data):
    api = resolve_name("statsmodels.api")
    return lambda: api.RLM(data[1], api.add_constant(data[0])).fit().params[1:]


def scipy_bootstrap(x):
    bootstrap = resolve_name("scipy.stats.bootstrap")
    return lambda: bootstrap((x,), np.median, rng=0).confidence_interval


def robustbase(expression):
    """Runs in one R process, which has read the data as the matrix ``x`` beforehand."""

    def prepare(data):
        if not shutil.which("R"):
            raise NotImplementedError("R is not installed")  # How asv is told to skip.
        table = np.column_stack(data if isinstance(data, tuple) else [data])
        r = subprocess.Popen(
            ["R", "--no-echo", "--vanilla"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        atexit.register(r.stdin.close)

        def ask(code):
            print(f'cat(format({code}, digits = 17), "\\n")', file=r.stdin, flush=True)
            return np.array(r.stdout.readline().split(), float)

        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "x")
            table.T.tofile(path)
            read = f'matrix(readBin("{path.as_posix()}", "double", {table.size}), {len(table)})'
            ask(f"{{library(robustbase); x <- {read}; 0}}")
        return lambda: ask(expression)

    return prepare
