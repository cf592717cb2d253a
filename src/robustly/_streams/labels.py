"""A pandas index as strict JSON. A label of a kind that is not listed here is stored as text."""

import datetime
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class _Kind(NamedTuple):
    type: type
    encode: Callable[[Any], list[object]]
    decode: Callable[..., Any]


def _encode_instant(instant: datetime.datetime) -> list[object]:
    """Its zone by name, or else by its offset."""
    stamp = pd.Timestamp(instant)
    return [stamp.isoformat(), stamp.unit, getattr(stamp.tz, "key", getattr(stamp.tz, "zone", ""))]


def _decode_instant(text: str, unit: Any, zone: str) -> pd.Timestamp:
    stamp = pd.Timestamp(text).as_unit(unit)
    return stamp.tz_convert(zone) if zone else stamp


def _encode_duration(duration: datetime.timedelta) -> list[object]:
    exact = pd.Timedelta(duration)
    return [int(exact.to_timedelta64().astype(np.int64)), exact.unit]


_KINDS = {
    "float": _Kind(float, lambda label: [repr(label)], float),
    "decimal": _Kind(Decimal, lambda label: [str(label)], Decimal),
    "tuple": _Kind(
        tuple, lambda label: list(map(_encode, label)), lambda *p: tuple(map(_decode, p))
    ),
    "NaT": _Kind(type(pd.NaT), lambda _: [], lambda: pd.NaT),
    "instant": _Kind(datetime.datetime, _encode_instant, _decode_instant),
    "date": _Kind(datetime.date, lambda label: [label.isoformat()], datetime.date.fromisoformat),
    "time": _Kind(datetime.time, lambda label: [label.isoformat()], datetime.time.fromisoformat),
    "duration": _Kind(
        datetime.timedelta, _encode_duration, lambda *p: pd.Timedelta(np.timedelta64(*p))
    ),
    "period": _Kind(pd.Period, lambda label: [str(label), label.freqstr], pd.Period),
    "interval": _Kind(
        pd.Interval,
        lambda label: [_encode(label.left), _encode(label.right), label.closed],
        lambda left, right, closed: pd.Interval(_decode(left), _decode(right), closed),
    ),
}


def _encode(label: object) -> object:
    label = label.item() if isinstance(label, np.number | np.bool_) else label
    if label is None or type(label) in (str, int, bool):
        return label
    for name, kind in _KINDS.items():
        if isinstance(label, kind.type):
            return [name, *kind.encode(label)]
    return str(label)


def _decode(stored: object) -> Any:
    return _KINDS[stored[0]].decode(*stored[1:]) if isinstance(stored, list) else stored


def encode_index(index: pd.Index) -> dict[str, object]:
    return {"labels": list(map(_encode, index)), "names": list(map(_encode, index.names))}


def decode_index(stored: Mapping[str, Any]) -> pd.Index:
    labels, names = list(map(_decode, stored["labels"])), list(map(_decode, stored["names"]))
    return pd.Index(labels, tupleize_cols=len(names) > 1).set_names(names)
