"""The base of result objects."""

import html
from typing import Any

import numpy as np

_LISTED = 6  # Longer arrays are summarised.


def _describe(value: Any) -> str:
    if isinstance(value, str | Result) or value is None:
        return str(value)
    if (
        hasattr(value, "dask")
        or getattr(value, "chunks", None) is not None
        and hasattr(value, "dims")
    ):
        return f"lazy, shape {value.shape}"
    array = np.asarray(value)
    if array.size > _LISTED:
        counted = f"{np.count_nonzero(array)} true of " if array.dtype == bool else ""
        return f"{counted}{' x '.join(map(str, array.shape))} values"
    return np.array2string(
        array, separator=", ", formatter={"float_kind": "{:.6g}".format}
    ).replace("\n", "")


def describe_fields(fields: dict[str, Any]) -> dict[str, str]:
    return {name: _describe(value) for name, value in fields.items() if name[0] != "_"}


def table(caption: str, rows: dict[str, str]) -> str:
    cells = (
        f"<tr><th>{html.escape(k)}</th><td>{html.escape(v)}</td></tr>" for k, v in rows.items()
    )
    return f"<table><caption>{caption}</caption>{''.join(cells)}</table>"


class Result:
    """A frozen dataclass that prints its public fields in brief."""

    def _rows(self) -> dict[str, str]:
        return describe_fields(vars(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map('='.join, self._rows().items()))})"

    def _repr_html_(self) -> str:
        return table(type(self).__name__, self._rows())
