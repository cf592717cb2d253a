"""The main functions over sizes, dtypes and containers, each beside every peer that offers it."""

from functools import partial
from pkgutil import resolve_name
from typing import NamedTuple

import robustly as rb

from . import data, measure
from .peers import NORMAL_MAD

SIZES = [10, 100] if data.SMALL else [10**power for power in range(1, 8)]
WINDOW = 9
DTYPES = ["float64", "float32", "int64", "uint16"]
CONTAINERS = {"pandas": "pandas.Series", "polars": "polars.Series", "Arrow": "pyarrow.array"}
WITH_NULLS = "polars, 2% null"


def _scores(x):
    return (x - x.mean()) / x.std()


def _mad(x):
    return (x - x.median()).abs().median() * NORMAL_MAD


def _call(name, *args, **kwargs):
    return lambda: partial(_with, resolve_name(name), args, kwargs)


def _with(function, args, kwargs, x):
    return function(x, *args, **kwargs)


def _given(function):
    return lambda: function


class Function(NamedTuple):
    """``peers`` has, by library, a way to get its call. Those not in `CONTAINERS` take arrays."""

    ours: object
    peers: dict


def _reduction(name, numpy, bottleneck, arrow=None, **options):
    peers = {
        "NumPy": _call(f"numpy.{numpy}", **options),
        "bottleneck": _call(f"bottleneck.{bottleneck}", **options),
        "reducers": _call(f"reducers.{numpy}", **options),
        "pandas": _call(f"pandas.Series.{name}"),
        "polars": _call(f"polars.Series.{name}"),
        "Arrow": _call(f"pyarrow.compute.{arrow or name}", **options),
    }
    return Function(getattr(rb, name), peers)


def _moving(move, x):
    """bottleneck has no kernels for narrow integers, and would loop in Python."""
    return move(x if x.itemsize >= 4 else x.astype("f4"), WINDOW)


def _rolling(name):
    peers = {
        "bottleneck": lambda: partial(_moving, resolve_name(f"bottleneck.move_{name}")),
        "pandas": _given(lambda x: getattr(x.rolling(WINDOW), name)()),
        "polars": _call(f"polars.Series.rolling_{name}", WINDOW),
    }
    return Function(lambda x: getattr(rb.rolling(x, WINDOW), name)(), peers)


FUNCTIONS = {
    "median": _reduction("median", "median", "median", "quantile"),
    "mean": _reduction("mean", "mean", "nanmean"),
    "var": _reduction("var", "var", "nanvar", "variance", ddof=1),
    "quantile": Function(
        lambda x: rb.quantile(x, 0.9),
        {
            "NumPy": _call("numpy.quantile", 0.9),
            "reducers": _call("reducers.quantile", 0.9),
            "pandas": _call("pandas.Series.quantile", 0.9),
            "polars": _call("polars.Series.quantile", 0.9, "linear"),
            "Arrow": _call("pyarrow.compute.quantile", 0.9),
        },
    ),
    "mad": Function(
        rb.mad,
        {
            "SciPy": _call("scipy.stats.median_abs_deviation"),
            "pandas": _given(_mad),
            "polars": _given(_mad),
        },
    ),
    "zscores": Function(rb.zscores, dict.fromkeys(["NumPy", "pandas", "polars"], _given(_scores))),
    "rolling median": _rolling("median"),
    "rolling mean": _rolling("mean"),
}
ROWS = [(name, holding) for name in FUNCTIONS for holding in [*DTYPES, *CONTAINERS, WITH_NULLS]]


class Cell(NamedTuple):
    ratio: float
    peer: str
    milliseconds: float


def _hold(library, values):
    if library == WITH_NULLS:
        return data.with_nulls(values)
    return resolve_name(CONTAINERS[library])(values) if library in CONTAINERS else values


def measure_cell(name, holding, size):
    """An array is set against every peer, each given its own container for free.

    A container is set against its own library, or against all where that has no such function.
    """
    ours, peers = FUNCTIONS[name]
    values = (1000 + 10 * data.contaminated(size)).astype(holding if holding in DTYPES else float)
    library = holding.partition(",")[0]
    rivals = {holding: peers[library]} if library in peers else peers
    calls = {peer: partial(get(), _hold(peer, values)) for peer, get in rivals.items()}
    calls["ours"] = partial(ours, _hold(holding, values))
    if size > 100_000:  # Only the contenders are worth the long runs.
        once = measure.race(calls, rounds=1, length=0)
        least = min(once[peer] for peer in rivals)
        calls = {key: call for key, call in calls.items() if key == "ours" or once[key] < 2 * least}
    times = measure.race(calls, rounds=min(measure.ROUNDS, 3), length=measure.BURST_SECONDS / 10)
    own = times.pop("ours")
    best = min(times, key=times.get)
    return Cell(times[best] / own, best, own)
