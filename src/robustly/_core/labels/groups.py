"""Labels of any kind become sorted keys, and a code for each row."""

import copy
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from ..._jit.threads import lazy
from ..data.gate import is_null
from ..drivers.shards import Task, workers_for
from ..types import Keys
from . import coding, texts

DENSE_SPAN = 1 << 16  # Integers this close together, or no further apart than many, need no hash.
GLANCE = 1 << 13  # The range of integer labels is guessed from this many at each end.
FIRST_ROOM = 1 << 12  # For distinct labels; it grows until they fit.
_NO_COUNTS = np.empty((0, 0), np.int64)
_PADDING = 9  # The code of missing labels, and what keeps parts on their own cache lines.
_MOST_GROUPS = 2**31 - 2


class Grouping:
    """``codes`` index ``keys``; a missing label has the code after the last.

    The rows are cut into parts. ``starts`` has where each part's first row of each code goes, to
    be in order of the codes; ``bounds`` has where each group begins, and the last ends.
    """

    def __init__(self, keys: Keys, codes: np.ndarray, counts: np.ndarray) -> None:
        """``counts`` has how often each code occurs in each part, and becomes ``starts``."""
        self.largest = coding.add_up.call(counts, len(keys))  # The size of the largest group.
        self.keys, self.codes, self.rows = keys, codes, len(codes)
        self.starts, self.bounds = counts[:, : len(keys) + _PADDING], counts[0, : len(keys) + 1]

    def with_keys(self, keys: Keys) -> "Grouping":
        twin = copy.copy(self)
        twin.keys = keys
        return twin

    @lazy
    def sizes(self) -> np.ndarray:
        return self.bounds[1:] - self.bounds[:-1]

    def examples(self) -> np.ndarray:
        """The first row of each group."""
        rows = np.full(len(self.keys), -1)
        coding.find_examples.call(self.codes, rows)
        return rows

    @lazy
    def lie_in_order(self) -> bool:
        return bool((self.codes[:-1] <= self.codes[1:]).all())

    @lazy
    def order(self) -> np.ndarray:
        order, cursors = np.empty(len(self.codes), np.int64), self.starts.copy()
        coding.deal_positions.run(len(cursors), 0, 2 * len(order), self.codes, cursors, order)
        return order


class Runs(Grouping):
    """Groups whose rows lie together and in order, so that they need no gathering."""

    lie_in_order = True

    def __init__(self, keys: Keys, bounds: np.ndarray) -> None:
        self.keys, self.bounds, self.rows = keys, bounds, int(bounds[-1])
        self.starts, self.largest = bounds[None], int(self.sizes.max(initial=0))

    @lazy
    def codes(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.keys), dtype=np.int32), self.sizes)


class Unnamed:
    """Stands for a key whose name is not its own alone."""

    def __init__(self, name: Hashable) -> None:
        self.name = name

    def __repr__(self) -> str:
        return repr(self.name)


class Combinations:
    """Several keys at once. Group ``g`` has the key ``levels[k][codes[k][g]]`` under each name."""

    def __init__(self, names: list[Hashable], levels: list[Keys], codes: list[np.ndarray]) -> None:
        self.names, self.levels, self.codes = names, levels, codes

    def __len__(self) -> int:
        return len(self.codes[0])

    def __array__(self, dtype: object = None, copy: bool | None = None) -> np.ndarray:
        columns = [np.asarray(level)[at] for level, at in zip(self.levels, self.codes, strict=True)]
        listed = [column if column.dtype.kind in "Mm" else column.tolist() for column in columns]
        return np.fromiter(zip(*listed, strict=True), object, len(self))


def _no_counts(rows: int, bins: int, parts: int = 0) -> np.ndarray:
    if bins > _MOST_GROUPS:
        raise ValueError(f"labels must make at most {_MOST_GROUPS:,} groups; got {bins:,}")
    # With fewer rows of a group in a part, its table costs more than its thread gains.
    parts = parts or workers_for(rows // max(4 * bins, 4096), 2 * rows)
    return np.zeros((parts, bins + _PADDING), np.int64)


def room_for_codes(rows: int) -> np.ndarray:
    """Taken before a wider array that is soon freed, so that this leaves no hole in the heap."""
    return np.empty(rows, np.int32)


def _encoded(
    labels: np.ndarray, low: int, bins: int, codes: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    codes = np.empty(len(labels), np.int32) if codes is None else codes
    counts = _no_counts(len(labels), bins)
    coding.encoder(labels.dtype).run(
        len(counts), len(counts), 2 * len(codes), labels, low, bins, codes, counts
    )
    return codes, counts


def _recoded(codes: np.ndarray, maps: np.ndarray, bins: int, parts: int = 0) -> np.ndarray:
    """In place. Gives the counts."""
    counts = _no_counts(len(codes), bins, parts)
    coding.recode.run(
        len(counts), 0, 2 * len(codes), maps.astype(np.int32), len(counts), codes, counts
    )
    return counts


def _native(labels: np.ndarray) -> np.ndarray:
    own = np.ascontiguousarray(labels, labels.dtype.newbyteorder("=")).view()
    return own if own.flags.aligned else own.copy()


def _close_up(codes: np.ndarray, counts: np.ndarray, bins: int) -> np.ndarray:
    """Take the bins that no row has out of both. Gives those that are left."""
    used, ranks = np.empty(bins, np.int64), np.empty(bins + 1, np.int32)
    count = coding.drop_empty.call(counts, ranks, used)
    if count < bins:
        coding.recode.run(
            len(counts), 0, 2 * len(codes), ranks[None], len(counts), codes, _NO_COUNTS
        )
    return used[:count]


def from_codes(codes: np.ndarray, keys: Keys) -> Grouping:
    """``codes`` index the sorted ``keys``, which need not all occur; any other code is missing."""
    own, counts = _encoded(_native(codes), 0, len(keys))
    return Grouping(keys[_close_up(own, counts, len(keys))], own, counts)


def from_bins(codes: np.ndarray, keys: Keys) -> Grouping:
    """The same, but a key that no row has stays."""
    return Grouping(keys, *_encoded(_native(codes), 0, len(keys)))


def is_missing(label: object) -> bool:
    """Of several keys, one that is missing is enough."""
    if isinstance(label, tuple):
        return any(map(is_missing, label))
    return is_null(label) or bool(label != label)


def _sorted_keys(distinct: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The keys, and the code of each of ``distinct``, which may repeat or be missing."""
    if distinct.dtype.kind in "OT":
        present = np.array([not is_missing(key) for key in distinct], bool)
    else:
        present = distinct == distinct
    try:
        keys, ranks = np.unique(distinct[present], return_inverse=True)
    except TypeError as error:
        raise TypeError(f"labels must be of one sortable kind: {error}") from None
    codes = np.full(len(distinct), len(keys))
    codes[present] = ranks
    return keys, codes


def from_ranks(
    codes: np.ndarray, ranks: np.ndarray, keys: Keys, into: np.ndarray | None = None
) -> Grouping:
    """``codes`` index ``ranks``, which index ``keys``. Whatever is out of range is missing."""
    own, _ = _encoded(_native(codes), 0, len(ranks), into)
    maps = np.append(np.where(ranks < 0, len(keys), ranks), len(keys))
    counts = _recoded(own, maps[None], len(keys))
    return Grouping(keys[_close_up(own, counts, len(keys))], own, counts)


def from_dictionary(codes: np.ndarray, distinct: np.ndarray) -> Grouping:
    """``codes`` index ``distinct``, which is in any order."""
    keys, ranks = _sorted_keys(distinct)
    return from_ranks(codes, ranks, keys)


def _are_dense(span: int, rows: int) -> bool:
    return span <= max(min(DENSE_SPAN, 16 * rows), rows)


def _dense(labels: np.ndarray) -> Grouping | None:
    """None if the integers are spread too thinly to be their own codes."""
    whole = labels.view(np.uint8) if labels.dtype == bool else labels
    guessed = (
        np.concatenate([whole[:GLANCE], whole[-GLANCE:]]) if len(whole) > 4 * GLANCE else whole
    )
    for seen in (guessed, whole):
        low, high = int(np.minimum.reduce(seen)), int(np.maximum.reduce(seen))
        if not _are_dense(high - low + 1, len(whole)) or high >= 2**63:
            break
        codes, counts = _encoded(whole, low, high - low + 1)
        if seen is whole or not counts[:, high - low + 1].any():
            keys = _close_up(codes, counts, high - low + 1)
            keys += low
            return Grouping(keys.astype(labels.dtype, copy=False), codes, counts)
        del codes, counts  # Their memory serves the second try.
    return None


def _numbered(task: Task, width: int, codes: np.ndarray, *labels: object) -> list[np.ndarray]:
    """Fills in codes within each part of the rows. Gives for each the row where each first is."""
    rows, room = len(codes), FIRST_ROOM
    parts = workers_for(max(rows >> 14, 1), 5 * rows)
    while True:
        room = min(room, rows // parts + 2, _MOST_GROUPS)
        slots, found = np.full((parts, 4 * room), -1, np.int32), np.zeros(parts, np.int64)
        firsts, held = np.empty((parts, room), np.int64), np.empty((parts, room * width), np.int64)
        tables = coding.Dictionaries(slots, held, firsts, found)
        if not task.run(len(found), 0, 2 * rows, *labels, tables, codes):
            return [own[:count] for own, count in zip(firsts, found, strict=True)]
        room *= 16


def _number_words(words: np.ndarray, codes: np.ndarray) -> list[np.ndarray]:
    width = len(words) // len(codes)
    return _numbered(coding.number_distinct, width, codes, words, width)


def number_views(chunks: np.ndarray, codes: np.ndarray) -> list[np.ndarray]:
    """`_numbered`, for Arrow's string views."""
    return _numbered(texts.number_texts, texts.LABEL_WORDS, codes, chunks)


def from_parts(
    codes: np.ndarray, firsts: list[np.ndarray], keys: Keys, ranks: np.ndarray
) -> Grouping:
    """The result of `_numbered`; ``ranks`` has the final code of each of its first rows."""
    maps = np.zeros((len(firsts), max(map(len, firsts))), np.int32)
    for own, rows in zip(maps, firsts, strict=True):
        own[: len(rows)], ranks = ranks[: len(rows)], ranks[len(rows) :]
    return Grouping(keys, codes, _recoded(codes, maps, len(keys), len(firsts)))


def _words_of(labels: np.ndarray) -> np.ndarray:
    if labels.dtype.kind in "US":
        characters = max((labels.itemsize + 7) // 8, 1) * (2 if labels.dtype.kind == "U" else 8)
        return labels.astype(f"{labels.dtype.kind}{characters}", copy=False).view(np.int64)
    if labels.dtype.kind == "f":
        return labels.astype(np.float64, copy=False).view(np.int64)
    return labels.view(np.int64) if labels.itemsize == 8 else labels.astype(np.int64)


def from_labels(labels: np.ndarray, hidden: np.ndarray | np.bool_ | bool) -> Grouping:
    """``hidden`` is a mask of labels to leave out, or False."""
    if labels.dtype.kind in "cV":
        raise TypeError(
            f"labels must be integers, strings, dates or categoricals; got {labels.dtype}"
        )
    if hidden is not False and np.any(hidden):
        visible = np.logical_not(hidden)
        found, codes = from_labels(labels[visible], False), np.full(len(visible), -1, np.int32)
        codes[visible] = found.codes
        return from_codes(codes, found.keys)
    if len(labels) == 0:
        return from_codes(np.empty(0, np.int32), labels.copy())
    if labels.dtype.kind == "f" and labels.itemsize > 8:  # No word holds a long double.
        return from_dictionary(np.arange(len(labels)), labels)
    if labels.dtype.kind in "OT":
        listed = labels.tolist()
        numbers = {label: number for number, label in enumerate(dict.fromkeys(listed))}
        codes = np.fromiter(map(numbers.__getitem__, listed), np.int32, len(listed))
        return from_dictionary(codes, np.fromiter(numbers, object, len(numbers)))
    labels = labels.view()
    if not (labels.flags.c_contiguous and labels.flags.aligned and labels.dtype.isnative):
        labels = _native(labels)
    if labels.dtype.kind in "biu" and (dense := _dense(labels)):
        return dense
    codes = room_for_codes(len(labels))
    firsts = _number_words(_words_of(labels), codes)
    return from_parts(codes, firsts, *_sorted_keys(labels[np.concatenate(firsts)]))


def _pair_codes(first: Grouping, second: Grouping, spends_first: bool) -> np.ndarray:
    width = len(second.keys) + 1
    kind = np.int32 if (len(first.keys) + 1) * width < 2**31 else np.int64
    pairs: np.ndarray = first.codes.astype(kind, copy=not spends_first)
    pairs *= width
    pairs += second.codes
    return pairs


def _of_pairs(
    pairs: np.ndarray, earlier: int, latest: int
) -> tuple[Grouping, np.ndarray, np.ndarray]:
    """The two keys have this many groups."""
    span = (earlier + 1) * (latest + 1)
    if pairs.itemsize == 4 and _are_dense(span, len(pairs)):
        _, counts = _encoded(pairs, 0, span, pairs)
        found = Grouping(_close_up(pairs, counts, span), pairs, counts)
    else:
        found = from_labels(pairs, False)
    firsts, seconds = np.divmod(found.keys, latest + 1)
    whole = (firsts < earlier) & (seconds < latest)
    if not whole.all():
        ranks = np.where(whole, whole.cumsum() - 1, -1)
        found = from_ranks(found.codes, ranks, found.keys[whole], into=found.codes)
    return found, firsts[whole].astype(np.int32), seconds[whole].astype(np.int32)


def paired(first: Grouping, second: Grouping) -> tuple[Grouping, np.ndarray, np.ndarray]:
    """The pairs of codes that occur, and each pair's two parts."""
    return _of_pairs(_pair_codes(first, second, False), len(first.keys), len(second.keys))


def combined(names: Sequence[Hashable], each: Iterator[Grouping]) -> Grouping:
    """The groups of rows that agree in every key, in the order of the first, then the second...

    The first key's codes are overwritten, and no more than two keys' are held at a time.
    """
    found = next(each)
    levels, codes = [found.keys], [np.arange(len(found.keys), dtype=np.int32)]
    for other in each:
        levels.append(other.keys)
        pairs = _pair_codes(found, other, True)
        del other  # Its memory serves what comes next.
        found, earlier, latest = _of_pairs(pairs, len(found.keys), len(levels[-1]))
        codes = [*[own[earlier] for own in codes], latest]
    names = [name.name if isinstance(name, Unnamed) else name for name in names]
    return found.with_keys(Combinations(names, levels, codes))
