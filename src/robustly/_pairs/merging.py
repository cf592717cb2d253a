"""Formulas of `Products` on samples in pieces: each piece's co-moments, merged, then finished."""

import numpy as np

from .._jit.entry import Entry, family
from .._jit.instructions.memory import rest
from .._jit.instructions.records import read_record, write_record
from .._jit.types import Floats, FloatTable
from .._kernels.missing import NO_RESULT, is_no_result
from .._kernels.status import OK, TOO_FEW
from .declaration import PairFormula, PairStatistic, declare_pairs, of_products
from .kernels.comoments import (
    FIELDS,
    Comoments,
    comoments_of,
    merged,
    no_comoments,
    products_of,
    read_comoments,
)
from .kernels.formulas import Pairs


@declare_pairs()
def _comoments(pairs: Pairs) -> Comoments:
    return comoments_of(pairs.x, pairs.y)


COMOMENTS = _comoments()


@Entry
def _merge_pieces(pieces: Floats, each: int, totals: FloatTable) -> int:
    """Both have a plane for each field. Each sample has ``each`` pieces in a row."""
    samples = totals.shape[1]
    for sample in range(samples):
        total = no_comoments()
        for at in range(sample * each, (sample + 1) * each):
            total = merged(total, read_comoments(rest(pieces, at), samples * each))
        write_record(rest(totals, sample), samples, total)
    return 0


def merge_last_axis(pieces: np.ndarray) -> np.ndarray:
    """Of planes of co-moments."""
    totals = np.empty(pieces.shape[:-1])
    flat = np.ascontiguousarray(pieces).reshape(-1)
    _merge_pieces.call(flat, pieces.shape[-1], totals.reshape(FIELDS, totals.size // FIELDS))
    return totals


@family(of_products)
def _finishing(declared: PairFormula) -> Entry:
    formula, like = declared.formula, declared.like

    def finish(totals: Floats, params: Floats, least: int, results: Floats) -> int:
        for i in range(len(results)):
            sums = read_comoments(rest(totals, i), len(results))
            result = formula(products_of(sums), *read_record(like, params, 1))
            results[i] = result if sums.x.size >= least else NO_RESULT
        return 0

    return Entry(finish, formula.__name__)


def finished(statistic: PairStatistic, totals: np.ndarray) -> tuple[np.ndarray, int]:
    """The plane of results from planes of co-moments, and its status."""
    results, flat = np.empty(totals.shape[1:]), np.ascontiguousarray(totals).reshape(-1)
    _finishing(statistic.declared).call(
        flat, statistic.params, statistic.least, results.reshape(-1)
    )
    return results, TOO_FEW if is_no_result(results).any() else OK
