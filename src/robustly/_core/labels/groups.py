"""Labels of any kind become sorted keys, and a code for each row."""

import collections
import copy
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from ..._jit.threads import lazy
from ..data.gate import is_null
from ..drivers.shards import Task, workers_for
from ..types import Keys
from . import coding

Sort: TypeAlias = Callable[[list[Keys]], Sequence[Hashable]]

DENSE_SPAN = 1 << 16  # Integers this close together, or no further apart than many, need no hash.
GLANCE = 1 << 13  # The range of integer labels is guessed from this many at each end.
FIRST_ROOM = 1 << 12  # For distinct labels; it grows until they fit.
_REPEATS = 8  # With fewer rows for each object, comparing their addresses first does not pay.
_NO_COUNTS, _NO_RANKS = np.empty((0, 0), np.int64), np.empty(0, np.int32)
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
    labels: np.ndarray,
    low: int,
    bins: int,
    codes: np.ndarray | None = None,
    ranks: np.ndarray = _NO_RANKS,
) -> tuple[np.ndarray, np.ndarray]:
    """The last of any ``ranks`` is the code of what is missing."""
    codes = np.empty(len(labels), np.int32) if codes is None else codes
    counts = _no_counts(len(labels), int(ranks[-1]) if len(ranks) else bins)
    coding.encoder(labels.dtype).run(
        len(counts), len(counts), 2 * len(codes), labels, low, bins, ranks, codes, counts
    )
    return codes, counts


def _native(labels: np.ndarray) -> np.ndarray:
    own = np.ascontiguousarray(labels, labels.dtype.newbyteorder("=")).view()
    return own if own.flags.aligned else own.copy()


def _close_up(codes: np.ndarray, counts: np.ndarray, bins: int) -> np.ndarray:
    """Take the bins that no row has out of both. Gives those that are left."""
    used, ranks = np.empty(bins, np.int64), np.empty(bins + 1, np.int32)
    count = coding.drop_empty.call(counts, ranks, used)
    if count < bins:
        parts = len(counts)
        coding.recode.run(parts, parts, 2 * len(codes), ranks[None], parts, codes, _NO_COUNTS)
    return used[:count]


def _of_keys_in_use(keys: Keys, codes: np.ndarray, counts: np.ndarray) -> Grouping:
    used = _close_up(codes, counts, len(keys))
    return Grouping(keys if len(used) == len(keys) else keys[used], codes, counts)


def from_codes(codes: np.ndarray, keys: Keys) -> Grouping:
    """``codes`` index the sorted ``keys``, which need not all occur; any other code is missing."""
    return _of_keys_in_use(keys, *_encoded(_native(codes), 0, len(keys)))


def from_bins(codes: np.ndarray, keys: Keys) -> Grouping:
    """The same, but a key that no row has stays."""
    return Grouping(keys, *_encoded(_native(codes), 0, len(keys)))


def is_missing(label: object) -> bool:
    """Of several keys, one that is missing is enough."""
    if isinstance(label, tuple):
        return any(map(is_missing, label))
    return is_null(label) or bool(label != label)


def _sorted_keys(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The keys, and the code of each of the labels, which may repeat or be missing.

    ``np.unique`` would add a tenth to the time of a small table.
    """
    order = labels.argsort()  # NaN and NaT come last.
    ordered, is_new, codes = labels[order], np.empty(len(order), bool), np.empty_like(order)
    is_new[:1], is_new[1:] = True, ordered[1:] != ordered[:-1]
    keys = ordered[is_new & (ordered == ordered)]
    codes[order] = np.minimum(is_new.cumsum() - 1, len(keys))
    return keys, codes


def sorted_objects(labels: list[Hashable], sort: Sort = sorted) -> tuple[np.ndarray, np.ndarray]:
    """The same for Python's objects."""
    present = [key for key in dict.fromkeys(labels) if type(key) is str or not is_missing(key)]
    try:
        keys = sort(present)
    except TypeError as error:
        raise TypeError(f"labels must be of one sortable kind: {error}") from None
    codes = map(dict(zip(keys, itertools.count())).get, labels, itertools.repeat(len(keys)))
    return np.fromiter(keys, object, len(keys)), np.fromiter(codes, np.int32, len(labels))


def from_ranks(
    codes: np.ndarray, ranks: np.ndarray, keys: Keys, into: np.ndarray | None = None
) -> Grouping:
    """``codes`` index ``ranks``, which index ``keys``. Whatever is out of range is missing."""
    maps = np.empty(len(ranks) + 1, np.int32)
    maps[:-1], maps[-1] = ranks, -1
    maps[maps < 0] = len(keys)
    return _of_keys_in_use(keys, *_encoded(_native(codes), 0, len(ranks), into, maps))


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


def numbered(
    task: Task, width: int, codes: np.ndarray, *labels: object, repeats: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Fills in codes within each part of the rows. Gives the rows where those first are, and a
    table of which codes each part has.

    Both are empty if a part has fewer than ``repeats`` rows for each distinct label.
    """
    rows, room = len(codes), FIRST_ROOM
    parts = workers_for(max(rows >> 14, 1), 5 * rows)
    most = rows // (parts * repeats) + 2
    while True:
        room = min(room, most, _MOST_GROUPS)
        slots, found = np.full((parts, 4 * room), -1, np.int32), np.zeros(parts, np.int64)
        firsts, held = np.empty((parts, room), np.int64), np.empty((parts, room * width), np.int64)
        tables = coding.Dictionaries(slots, held, firsts, found)
        if not task.run(parts, parts, 2 * rows, *labels, tables, codes):
            in_use = np.arange(max(found.tolist())) < found[:, None]
            return firsts[:, : in_use.shape[1]][in_use], in_use
        if room == most:
            return _NO_RANKS, _NO_COUNTS
        room *= 16


def from_parts(codes: np.ndarray, in_use: np.ndarray, keys: Keys, ranks: np.ndarray) -> Grouping:
    """After `numbered`; ``ranks`` has the final code of each of its first rows."""
    maps = np.zeros(in_use.shape, np.int32)
    maps[in_use] = ranks
    counts = _no_counts(len(codes), len(keys), parts := len(maps))
    coding.recode.run(parts, parts, 2 * len(codes), maps, parts, codes, counts)
    return Grouping(keys, codes, counts)


def from_objects(labels: np.ndarray, sort: Sort = sorted) -> Grouping:
    """Labels are often a few objects over and over, which their addresses tell apart."""
    labels, codes = np.ascontiguousarray(labels).view(), room_for_codes(len(labels))
    addresses = np.frombuffer(labels, np.intp)
    firsts, in_use = numbered(coding.number_distinct, 1, codes, addresses, 1, repeats=_REPEATS)
    if len(firsts):
        return from_parts(codes, in_use, *sorted_objects(labels[firsts].tolist(), sort))
    del codes
    return _by_equality(labels, sort)


def _by_equality(labels: np.ndarray, sort: Sort = sorted) -> Grouping:
    numbers = collections.defaultdict[Hashable, int](itertools.count().__next__)
    codes = np.fromiter(map(numbers.__getitem__, labels.flat), np.int32, len(labels))
    keys, ranks = sorted_objects(list(numbers), sort)
    maps = np.append(ranks, np.int32(len(keys)))
    return Grouping(keys, *_encoded(codes, 0, len(ranks), codes, maps))


def _words_of(labels: np.ndarray) -> np.ndarray:
    if labels.dtype.kind in "US":
        characters = max((labels.itemsize + 7) // 8, 1) * (2 if labels.dtype.kind == "U" else 8)
        return labels.astype(f"{labels.dtype.kind}{characters}", copy=False).view(np.int64)
    if labels.dtype.kind == "f":
        return labels.astype(np.float64, copy=False).view(np.int64)
    return labels.view(np.int64) if labels.itemsize == 8 else labels.astype(np.int64)


def from_labels(labels: np.ndarray, hidden: np.ndarray | np.bool_ = np.False_) -> Grouping:
    """``hidden`` is a mask of labels to leave out."""
    if labels.dtype.kind in "cV":
        raise TypeError(
            f"labels must be integers, strings, dates or categoricals; got {labels.dtype}"
        )
    if hidden is not np.False_ and hidden.any():
        visible = np.logical_not(hidden)
        found, codes = from_labels(labels[visible]), np.full(len(visible), -1, np.int32)
        codes[visible] = found.codes
        return from_codes(codes, found.keys)
    if len(labels) == 0:
        return from_codes(np.empty(0, np.int32), labels.copy())
    if labels.dtype.kind == "f" and labels.itemsize > 8:  # No word holds a long double.
        keys, codes = _sorted_keys(labels)
        return from_bins(codes, keys)
    if labels.dtype.kind in "OT":
        return from_objects(labels) if labels.dtype == object else _by_equality(labels)
    labels = labels.view()
    if not (labels.flags.c_contiguous and labels.flags.aligned and labels.dtype.isnative):
        labels = _native(labels)
    if labels.dtype.kind in "biu" and (dense := _dense(labels)):
        return dense
    codes, words = room_for_codes(len(labels)), _words_of(labels)
    width = len(words) // len(codes)
    firsts, in_use = numbered(coding.number_distinct, width, codes, words, width)
    del words
    return from_parts(codes, in_use, *_sorted_keys(labels[firsts]))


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
        found = from_labels(pairs)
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
