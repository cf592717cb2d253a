"""Turns a formula with named parameters and results into one that reads and writes flat arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from ..._jit.compile import Builder, Context, Signature, Value, Values, builtin, kernel
from ..._jit.instructions.memory import WORD, rest, span
from ..._jit.instructions.records import flattened, read_record, write_record
from ..._jit.instructions.simd import INDEX, Vector, parts, store
from ..._jit.types import Floats
from ..._kernels.missing import NO_RESULT_BITS, is_no_result
from ..._kernels.protocols import Sample
from ..._kernels.status import OK, TOO_FEW, UNCONVERGED

Runner = Callable[[Any, Floats, Floats], int]  # From a sample, parameters and room for results.
Formula = Callable[..., Any]


def _status_reader(count: int, converged_at: int) -> Callable[[Any], int]:
    """``status_of(results)``, which also refuses more or fewer results than were declared."""

    def check(found: int) -> None:
        if found != count:
            raise TypeError(f"a formula declares {count} results, and returns {found}")

    def returns(results: types.Type) -> types.Type:
        check(len(results) if isinstance(results, types.BaseTuple) else 1)
        return types.int64

    def in_python(results: Any) -> int:
        numbers = np.array(list(flattened(results)), np.float64)
        check(len(numbers))
        unconverged = converged_at >= 0 and not numbers[converged_at]
        return TOO_FEW * bool(is_no_result(numbers).any()) | UNCONVERGED * unconverged

    @builtin(returns, in_python)
    def status_of(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        (kinds,), (values,), status = signature.args, args, WORD(OK)
        several = isinstance(kinds, types.BaseTuple)
        for slot, kind in enumerate(kinds if several else [kinds]):
            value = builder.extract_value(values, slot) if several else values
            if isinstance(kind, Vector):  # Where the status is used, one lane tells.
                kind, value = (
                    kind.dtype,
                    builder.extract_element(parts(builder, value)[0], INDEX(0)),
                )
            if slot == converged_at:
                status = builder.select(value, status, builder.or_(status, WORD(UNCONVERGED)))
            elif kind == types.float64:
                lacking = builder.icmp_signed(
                    "==", builder.bitcast(value, WORD), WORD(NO_RESULT_BITS)
                )
                status = builder.select(lacking, builder.or_(status, WORD(TOO_FEW)), status)
        return status

    return status_of


def _named_after(formula: Formula, run: Runner) -> Runner:
    run.__name__ = run.__qualname__ = f"run{formula.__name__}"
    return kernel(run)


def runner(formula: Formula, like: tuple[Any, ...], count: int, converged_at: int) -> Runner:
    """``like`` has a value of each parameter's type, and ``count`` is the number of results."""
    status_of = _status_reader(count, converged_at)

    def run(sample: Sample, params: Floats, out: Floats) -> int:
        results = formula(sample, *read_record(like, params, 1))
        status = status_of(results)
        write_record(out, sample.slot(1), results)
        return status

    return _named_after(formula, run)


def runner_with_array(
    formula: Formula, like: tuple[Any, ...], count: int, converged_at: int
) -> Runner:
    status_of, fixed = _status_reader(count, converged_at), len(list(flattened(like)))

    def run(sample: Sample, params: Floats, out: Floats) -> int:
        results = formula(sample, rest(params, fixed), *read_record(like, params, 1))
        status = status_of(results)
        write_record(out, sample.slot(1), results)
        return status

    return _named_after(formula, run)


def runner_for_each(formula: Formula, like: tuple[Any, ...]) -> Runner:
    """After the fixed parameters come the ascending fractions, and then the slot of each."""
    fixed = len(list(flattened(like)))

    def run(sample: Sample, params: Floats, out: Floats) -> int:
        count, others = (len(params) - fixed) >> 1, read_record(like, params, 1)
        fractions, slots = span(params, fixed, count), rest(params, fixed + count)
        ranked = sample.anticipate(fractions)
        for i in range(count):
            store(out, sample.slot(int(slots[i])), formula(ranked, fractions[i], *others))
        return OK

    return _named_after(formula, run)
