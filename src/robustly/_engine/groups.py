"""Labels become sorted keys, and an order that lists each group's positions together."""

from typing import Any, NamedTuple

import numpy as np

from .._drivers.grouping import deal_positions, number_distinct
from .._drivers.shards import workers_for
from .gate import is_null
from .statistic import NO_INTS

_DENSE_SPAN = (
    1 << 16
)  # Integers this close together, or no further apart than they are many, are codes.


class Groups(NamedTuple):
    keys: Any
    order: np.ndarray
    bounds: np.ndarray

    def codes(self, length: int) -> np.ndarray:
        """Each position's group, or -1."""
        codes = np.full(length, -1)
        codes[self.order] = np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))
        return codes


def is_missing(label: Any) -> bool:
    """Of several keys, one that is missing is enough."""
    if isinstance(label, tuple):
        return any(map(is_missing, label))
    return is_null(label) or bool(label != label)


def _counting_sort(codes: np.ndarray, low: int, span: int) -> tuple[np.ndarray, np.ndarray]:
    """The stable order of the codes, and how many there are of each."""
    codes, cost = np.require(codes, np.int64, ["C", "A"]), 2 * len(codes)
    workers = workers_for(max(len(codes) // max(span, 4096), 1), cost)
    part = max(-(-len(codes) // workers), 1)
    shards = -(-len(codes) // part)
    counts = np.zeros(
        (workers, span + 8), np.int64
    )  # The padding keeps rows on their own cache lines.
    deal_positions.run(shards, workers, cost, codes, low, part, counts, NO_INTS)
    sizes, order = counts.sum(axis=0), np.empty(len(codes), np.int64)
    cursors = (sizes.cumsum() - sizes) + (counts.cumsum(axis=0) - counts)
    deal_positions.run(shards, workers, cost, codes, low, part, cursors, order)
    return order, sizes[:span]


def from_codes(codes: np.ndarray, keys: Any) -> Groups:
    """``codes`` index ``keys``, which all occur; -1 is a missing label."""
    order, sizes = _counting_sort(codes, -1, len(keys) + 1)
    return Groups(keys, order[sizes[0] :], sizes.cumsum() - sizes[0])


def _number_by_bytes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if labels.dtype.kind in "US":
        characters = (labels.itemsize + 7) // 8 * (2 if labels.dtype.kind == "U" else 8)
        words = labels.astype(f"{labels.dtype.kind}{max(characters, 8)}").view(np.int64)
    elif labels.dtype.kind == "f":
        words = np.add(labels, 0.0, dtype=np.float64).view(np.int64)  # -0 is 0.
    else:
        words = labels.astype(np.int64)
    codes, room, count = np.empty(len(labels), np.int64), 256, -1
    while count < 0:
        room = min(16 * room, len(labels))
        table, firsts = np.full(4 * room, -1), np.empty(room, np.int64)
        count = number_distinct.call(words, len(words) // len(labels), table, firsts, codes)
    return codes, labels[firsts[:count]]


def _number_objects(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    numbers: dict[Any, int] = {}
    codes = np.array([numbers.setdefault(label, len(numbers)) for label in labels.tolist()])
    return codes, np.fromiter(numbers, object, len(numbers))


def from_labels(labels: np.ndarray, hidden: Any) -> Groups:
    """``hidden`` is a mask of labels to leave out, or False."""
    if labels.dtype.kind in "cV":
        raise TypeError(
            f"labels must be integers, strings, dates or categoricals; got {labels.dtype}"
        )
    labels = labels.view()  # Its own shape, which the caller could set.
    if len(labels) == 0:
        return from_codes(NO_INTS, labels)
    if np.any(hidden):
        visible = np.flatnonzero(~hidden)
        groups = from_labels(labels[visible], False)
        return groups._replace(order=visible[groups.order])
    if labels.dtype.kind in "biu":
        labels = labels.copy()  # They become indexes, so they must not change once measured.
        low, high = int(labels.min()), int(labels.max())
        if high - low < max(_DENSE_SPAN, len(labels)) and high < 2**63:
            order, sizes = _counting_sort(labels, low, high - low + 1)
            used = np.flatnonzero(sizes)
            return Groups(
                (used + low).astype(labels.dtype), order, np.append(0, sizes[used].cumsum())
            )
    if labels.dtype.kind in "OT":
        codes, distinct = _number_objects(labels)
        present = np.flatnonzero([not is_missing(key) for key in distinct])
    else:
        codes, distinct = _number_by_bytes(labels)
        present = np.flatnonzero(distinct == distinct)
    try:
        ranked = present[np.argsort(distinct[present])]
    except TypeError as error:
        raise TypeError(f"labels must be of one sortable kind: {error}") from None
    renumbered = np.full(len(distinct), -1)
    renumbered[ranked] = np.arange(len(ranked))
    return from_codes(renumbered[codes], distinct[ranked])
