"""Groups and bins of a dask frame, which dask's shuffle brings together."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._containers.libraries.pandas_labeller import index_of
from .._core.types import Labelled
from .replay import Ends, Replay, ends_of, field_of, hidden

_HASH, _POSITION, _INDEX = map(hidden, ("hash", "position", "index"))
_PARTITION = 1 << 40  # A row's position is this times its partition, and its place in that.


def _keys(piece: pd.DataFrame, replay: Replay, ends: Ends | None) -> list[pd.Series]:
    first = replay.steps[0]
    if first.name == "resample":
        bins = replay.first(1).run(piece, ends)._scoped.scope.groups
        return [pd.Series(np.where(bins.codes < len(bins.keys), bins.codes, np.nan))]
    given = first.arguments["labels"] if first.arguments["by"] is None else first.arguments["by"]
    several = isinstance(given, list) or (type(given) is tuple and given not in piece.columns)
    keys = [replay.values_of(piece, name) for name in (given if several else [given])]
    return [own for key in keys for _, own in pd.DataFrame(key).items()]


def _hashed(keys: Sequence[pd.Series], positions: np.ndarray) -> np.ndarray:
    """Equal for equal keys, such as 0 and -0.0. Rows with a missing one are spread evenly."""
    hashes, missing = np.zeros(len(positions), np.uint64), np.zeros(len(positions), bool)
    for key in keys:
        missing |= key.isna().to_numpy()
        if pd.api.types.is_numeric_dtype(key):
            key = pd.Series(key.to_numpy(np.float64, na_value=np.nan) + 0.0)
        hashes = hashes * np.uint64(31) + pd.util.hash_pandas_object(key, index=False).to_numpy()
    return np.where(missing, positions, (hashes >> np.uint64(12)).astype(np.int64))


def _marked(
    piece: pd.DataFrame, replay: Replay, ends: Ends | None, partition_info: dict | None = None
) -> pd.DataFrame:
    positions = np.arange(len(piece)) + _PARTITION * (partition_info or {"number": 0})["number"]
    hashes = _hashed(_keys(piece, replay, ends), positions) if len(piece) else positions
    return piece.assign(**{_POSITION: positions, _HASH: hashes})


def _in_order(piece: pd.DataFrame) -> pd.DataFrame:
    """A shuffle keeps no order, and windows and a user's function need it."""
    return piece.take(piece[_POSITION].to_numpy().argsort(kind="stable"))


def occurring(piece: pd.DataFrame, replay: Replay, ends: Ends | None) -> pd.Index | None:
    """Each piece has all the bins. These are the ones with rows in it; None for other groups."""
    if replay.steps[0].name != "resample" or [s.name for s in replay.steps].count("resample") > 1:
        return None
    scoped = replay.first(1).run(piece, ends)._scoped
    sizes = scoped.scope.groups.sizes
    return keys_of(scoped)[sizes > 0]


def keys_of(scoped: Labelled) -> pd.Index:
    """The index that the results of groups have."""
    return index_of(scoped.scope.groups.keys, scoped.scope.key_name)


def _of_groups(
    piece: pd.DataFrame, replay: Replay, ends: Ends | None, field: str | None, meta: Labelled
) -> Labelled:
    if not len(piece):
        return meta
    result = field_of(replay.run(_in_order(piece), ends), field)
    bins = occurring(piece, replay, ends)
    return result if bins is None else result[result.index.isin(bins)]


def completed(
    result: Labelled, no_rows: pd.DataFrame, replay: Replay, ends: Ends | None, field: str | None
) -> Labelled:
    """In the order of the keys, and with the bins that have no rows."""
    if occurring(no_rows, replay, ends) is None:
        return result.sort_index()
    empty = field_of(replay.run(no_rows, ends), field)
    gaps = empty[~empty.index.isin(result.index)]
    return pd.concat([result, gaps] if len(gaps) else [result]).reindex(empty.index)


def _stacked(table: pd.DataFrame) -> pd.DataFrame:
    """Several quantiles of several columns, as a pandas frame has them."""
    return pd.concat({q: table[q] for q in table.columns.unique(0)})


def _of_rows(
    piece: pd.DataFrame, replay: Replay, ends: Ends | None, field: str | None, meta: pd.DataFrame
) -> pd.DataFrame:
    if not len(piece):
        return meta
    piece = _in_order(piece)
    return _packed(field_of(replay.run(piece, ends), field), piece[_POSITION].to_numpy())


def _packed(result: Labelled, positions: np.ndarray) -> pd.DataFrame:
    """With all that must outlast the shuffle back as plain columns."""
    table = pd.DataFrame(result).reset_index(drop=True)
    table = table.set_axis([hidden(str(i)) for i in range(table.shape[1])], axis=1)
    return table.assign(**{_INDEX: result.index.to_flat_index(), _POSITION: positions})


def _unpacked(table: pd.DataFrame, meta: Labelled) -> Labelled:
    if not len(table):
        return meta
    table = table.set_index(_INDEX) if _INDEX in table else table
    if meta.index.nlevels > 1:
        table.index = pd.MultiIndex.from_tuples(table.index)
    table = table.rename_axis(meta.index.names)
    return (
        table.iloc[:, 0].rename(meta.name)
        if meta.ndim == 1
        else table.set_axis(meta.columns, axis=1)
    )


def _apply(frame: Labelled, function: Labelled, *args: object, meta: Labelled) -> Labelled:
    return frame.map_partitions(function, *args, meta=meta, enforce_metadata=False)


def _together(frame: Labelled, replay: Replay, ends: Labelled) -> Labelled:
    meta = _marked(frame._meta, replay, None)
    return _apply(frame, _marked, replay, ends, meta=meta).shuffle(_HASH)


def for_each_group(replay: Replay, field: str | None, meta: Labelled, frame: Labelled) -> Labelled:
    ends = ends_of(frame, replay)
    found = _apply(_together(frame, replay, ends), _of_groups, replay, ends, field, meta, meta=meta)
    whole = found.repartition(npartitions=1)
    whole = _apply(whole, completed, frame._meta, replay, ends, field, meta=meta)
    stacks = replay.steps[-1].fractions and meta.columns.nlevels > 1
    return _apply(whole, _stacked, meta=_stacked(meta)) if stacks else whole


def for_each_row(replay: Replay, field: str | None, meta: Labelled, frame: Labelled) -> Labelled:
    """A second shuffle takes each result back to the place of its row."""
    ends, packed = ends_of(frame, replay), _packed(meta, np.arange(0))
    arguments = replay, ends, field, packed
    found = _apply(_together(frame, replay, ends), _of_rows, *arguments, meta=packed)
    starts = [_PARTITION * number for number in range(frame.npartitions + 1)]
    back = found.set_index(_POSITION, divisions=starts)
    if frame.known_divisions:
        back = back.set_index(_INDEX, sorted=True, divisions=frame.divisions)
    else:
        back = back.clear_divisions()
    return _apply(back, _unpacked, meta, meta=meta)
