"""The base of result objects, and how their fields are shown."""

import html
import importlib
from typing import Any, TypeVar

import numpy as np

from .._containers.unwrap import unwrap

Value = TypeVar("Value")  # A field with a value for each slice, group or window.
Shaped = TypeVar("Shaped")  # A field in the shape of the data.

_LISTED = 6  # Longer arrays are summarised.


def _numbers(array: np.ndarray) -> str:
    text = np.array2string(array, separator=", ", formatter={"float_kind": "{:.6g}".format})
    return text.replace("\n", "")


def _labels(value: Any, array: np.ndarray) -> list[Any] | None:
    """The name of each value of a labelled vector, or of a table with one row."""
    box = unwrap(value)
    one_row = array.ndim == 2 and len(array) == 1
    labels = box.labels_along(int(one_row)) if one_row or array.ndim == 1 else None
    return None if labels is None or type(labels).__name__ == "RangeIndex" else list(labels)


def describe_many(shape: tuple[int, ...], flagged: int | None) -> str:
    counted = "" if flagged is None else f"{flagged} true of "
    return f"{counted}{' x '.join(map(str, shape))} values"


def _describe(value: Any) -> str:
    if isinstance(value, str | Result) or value is None:
        return str(value)
    if getattr(value, "__dask_graph__", lambda: None)() is not None:
        return "lazy" if hasattr(value, "divisions") else f"lazy, shape {value.shape}"
    array = np.asarray(value)
    labels = _labels(value, array) if array.size else None
    if labels is not None and (array.size <= _LISTED or all(type(a) is str for a in labels)):
        pairs = zip(labels[:_LISTED], array.flat, strict=False)
        shown = [f"{label}: {_numbers(np.asarray(number))}" for label, number in pairs]
        return "{" + ", ".join(shown + [f"... {array.size} in all"] * (array.size > _LISTED)) + "}"
    if array.size > _LISTED:
        flagged = int(np.count_nonzero(array)) if array.dtype == bool else None
        return describe_many(array.shape, flagged)
    return _numbers(array)


def describe_fields(fields: dict[str, Any]) -> dict[str, str]:
    return {name: _describe(value) for name, value in fields.items() if name[0] != "_"}


def _line(caption: str, rows: dict[str, str]) -> str:
    return f"{caption}({', '.join(map('='.join, rows.items()))})"


def _table(caption: str, rows: dict[str, str]) -> str:
    cells = (
        f"<tr><th>{html.escape(k)}</th><td>{html.escape(v)}</td></tr>" for k, v in rows.items()
    )
    return f"<table><caption>{caption}</caption>{''.join(cells)}</table>"


def describe_pair(pair: Any) -> str:
    """For results that are named tuples, which cannot inherit from `Result`."""
    return _line(type(pair).__name__, describe_fields(pair._asdict()))


def pair_table(pair: Any) -> str:
    return _table(type(pair).__name__, describe_fields(pair._asdict()))


class Result:
    """A frozen dataclass that prints its public fields in brief."""

    def _rows(self) -> dict[str, str]:
        return describe_fields(vars(self))

    def __repr__(self) -> str:
        return _line(type(self).__name__, self._rows())

    def _repr_html_(self) -> str:
        return _table(type(self).__name__, self._rows())


class Tabular(Result):
    """A result whose fields line up as the columns of a table."""

    __slots__ = ("_framing",)  # Not a field, so that the fields stay all that `vars` lists.

    def _columns(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name[0] != "_"}

    def _framed_by(self, framing: tuple[object, ...] | None) -> None:
        """A library's name, and the first arguments of its labeller's ``to_frame``."""
        object.__setattr__(self, "_framing", framing)

    def to_frame(self) -> Any:
        """Returns the statistics as a table in the library that the data came from.

        It has a column for each statistic, and a row for each group, window or column. For the
        groups or windows of a data frame, each of its columns has its own set.
        """
        library, *options = getattr(self, "_framing", None) or [None]
        if library not in ("pandas", "polars", "pyarrow"):
            raise TypeError("to_frame needs a result of pandas, polars or Arrow data")
        module = importlib.import_module(f"robustly._containers.libraries.{library}")
        return getattr(module, f"{library.title()}Labeller").to_frame(*options, self._columns())

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_framing": getattr(self, "_framing", None)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        fields = dict(state)
        self._framed_by(fields.pop("_framing", None))
        vars(self).update(fields)
