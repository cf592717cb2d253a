"""Tells data whose calls wait in another engine's query. For any other, it costs one look-up."""

import importlib
from collections.abc import Callable, Mapping

from .._core.types import Labelled

# From a public function and its arguments by name, to the lazy result.
Engine = Callable[[Callable[..., object], Mapping[str, object]], Labelled]


class _Engines(dict[type, Engine | None]):
    """``modules`` has the adapter for each library and name of a class."""

    def __init__(self, modules: Mapping[tuple[str, str], str]) -> None:
        self.modules = modules

    def __missing__(self, kind: type) -> Engine | None:
        names = [(base.__module__.partition(".")[0], base.__name__) for base in kind.__mro__]
        module = next(filter(None, map(self.modules.get, names)), None)
        self[kind] = (
            importlib.import_module(f"robustly._queries.{module}").defer if module else None
        )
        return self[kind]


_ALWAYS = {("polars", "Expr"): "expressions", ("robustly", "LazyScope"): "calls"}

DEFERRED = _Engines(_ALWAYS)
# For what makes groups or windows. Other functions read a dask frame as an array.
DEFERRED_SCOPES = _Engines(_ALWAYS | {("dask", "FrameBase"): "dask_frames"})
