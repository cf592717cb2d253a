"""A 64-byte vector type for compiled code, and arithmetic that takes vectors or scalars.

The width is fixed, whatever the CPU's registers hold, so sums round the same way everywhere.
"""

import functools
import inspect
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model

from ..compile import Builder, Context, Signature, Value, Values, builtin
from ..target import has_feature
from .memory import WORD, element_pointer

WIDTH = 8  # float64 values in a vector
INDEX = ir.IntType(32)


@functools.cache
def part_count() -> int:
    """On AVX2 a vector is two parts; left to split it, LLVM repacks every mask."""
    return 2 if has_feature("avx2") and not has_feature("avx512f") else 1


class Vector(types.Type):
    def __init__(self, dtype: types.Type, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        part = ir.VectorType(
            manager.lookup(kind.dtype).get_value_type(), kind.count // part_count()
        )
        super().__init__(manager, kind, ir.ArrayType(part, part_count()))


FLOATS = Vector(types.float64, WIDTH)


def parts(builder: Builder, vector: Value) -> list[Value]:
    return cgutils.unpack_tuple(builder, vector)


def each_part(builder: Builder, operation: Callable[..., Any], *values: Any) -> Any:
    """Apply an operation to scalars, or to vectors part by part."""
    if not isinstance(values[0].type, ir.ArrayType):
        return operation(*values)
    columns = zip(*(parts(builder, value) for value in values), strict=True)
    return cgutils.pack_array(builder, [operation(*column) for column in columns])


def call_llvm(builder: Builder, name: str, returns: Any, *args: Any) -> Any:
    kind = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def fenced(builder: Builder, value: Value) -> Any:
    """The same float, or part of floats, which LLVM may not rewrite together with its uses."""
    kind = value.type
    suffix = f"v{kind.count}f64" if isinstance(kind, ir.VectorType) else "f64"
    return call_llvm(builder, f"llvm.arithmetic.fence.{suffix}", kind, value)


def shuffle(builder: Builder, first: Value, second: Value, lanes: Iterable[int]) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(INDEX, len(lanes))(lanes))


def repeat(builder: Builder, value: Value, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, INDEX(0))
    return shuffle(builder, single, single, [0] * count)


def _broadcast(builder: Builder, value: Value, count: int) -> Any:
    return cgutils.pack_array(
        builder, [repeat(builder, value, count // part_count())] * part_count()
    )


def _common(*kinds: Any) -> Any:
    vectors = [kind for kind in kinds if isinstance(kind, Vector)]
    return vectors[0] if vectors else types.float64 if types.float64 in kinds else types.int64


def _promote(
    context: Context, builder: Builder, common: types.Type, kinds: Any, values: Any
) -> list[Value]:
    def promoted(kind: types.Type, value: Value) -> Any:
        if not isinstance(common, Vector):
            return context.cast(builder, value, kind, common)
        if not isinstance(kind, Vector):
            return _broadcast(
                builder, context.cast(builder, value, kind, common.dtype), common.count
            )
        if kind == common:
            return value
        part = context.get_value_type(common).element  # A mask that is added to counts.
        return each_part(builder, lambda mask: builder.zext(mask, part), value)

    return [promoted(*pair) for pair in zip(kinds, values, strict=True)]


def _is_float(value: Value) -> bool:
    return isinstance(getattr(value.type, "element", value.type), ir.DoubleType | ir.FloatType)


def _operate(builder: Builder, instruction: str, left: Value, right: Value) -> Any:
    """One instruction, comparison, "min" or "max" on two scalars or two parts."""
    if instruction in ("min", "max"):
        first = _operate(builder, "<" if instruction == "min" else ">", left, right)
        return builder.select(first, left, right)
    if instruction[0].isalpha():
        return getattr(builder, "f" * _is_float(left) + instruction)(left, right)
    if not _is_float(left):
        return builder.icmp_signed(instruction, left, right)
    compare = builder.fcmp_unordered if instruction == "!=" else builder.fcmp_ordered
    return compare(instruction, left, right)


def _binary(instruction: str) -> Any:
    def codegen(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        common = _common(*signature.args)
        if isinstance(common, Vector) and not instruction[0].isalpha():
            # LLVM makes one test of class out of 0 < x < inf, which takes ten instructions.
            args = [fenced(builder, a) if a.type == ir.DoubleType() else a for a in args]
        operands = _promote(context, builder, common, signature.args, args)
        return each_part(builder, functools.partial(_operate, builder, instruction), *operands)

    return codegen


def _define_operator(operation: Any, instruction: str) -> None:
    @templates.infer_global(operation)
    class Template(templates.AbstractTemplate):
        def generic(self, args: Any, kws: Any) -> Any:
            common = _common(*args)
            if not isinstance(common, Vector):
                return None
            result = common if instruction[0].isalpha() else Vector(types.boolean, common.count)
            return templates.signature(result, *map(types.unliteral, args))

    for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(operation, *operands)(_binary(instruction))


_ARITHMETIC = (("add", "add"), ("sub", "sub"), ("mul", "mul"), ("truediv", "div"))
_IN_PLACE = (("iadd", "add"), ("isub", "sub"), ("ior", "or_"))
_LOGIC = (("and_", "and_"), ("or_", "or_"), ("xor", "xor"))
_COMPARISONS = (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "=="), ("ne", "!="))
for _name, _instruction in _ARITHMETIC + _IN_PLACE + _LOGIC + _COMPARISONS:
    _define_operator(getattr(operator, _name), _instruction)

# Compiled, each gives its second argument when either is NaN.
minimum = builtin(_common, np.minimum)(_binary("min"))
maximum = builtin(_common, np.maximum)(_binary("max"))


def _math(name: str, python: Any = None) -> Any:
    @builtin(_common, python)
    def apply(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        def call(*values: Any) -> Any:
            kind = values[0].type
            suffix = f"v{kind.count}f64" if isinstance(kind, ir.VectorType) else "f64"
            return call_llvm(builder, f"llvm.{name}.{suffix}", kind, *values)

        operands = _promote(context, builder, signature.return_type, signature.args, args)
        return each_part(builder, call, *operands)

    return apply


absolute = _math("fabs", abs)
sqrt = _math("sqrt", np.sqrt)
floored = _math("floor")
fma = _math("fma")  # a * b + c, rounded once


@builtin(_common, operator.sub)
def difference(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """The same bits as a - b, from the multipliers: AMD's stand idle in a loop of additions."""
    a, b = _promote(context, builder, signature.return_type, signature.args, args)
    if not has_feature("fma"):
        return each_part(builder, builder.fsub, a, b)
    factor = fenced(builder, ir.DoubleType()(-1.0))  # Or LLVM would make a subtraction again.
    kinds = signature.return_type, types.float64, signature.return_type
    return inspect.unwrap(fma)(context, builder, signature.return_type(*kinds), [b, factor, a])


@builtin(lambda mask: mask)
def negated(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    return each_part(builder, lambda m: builder.xor(m, m.type([1] * m.type.count)), args[0])


def _chosen_type(condition: Any, *choices: Any) -> Any:
    common = _common(*choices)
    return FLOATS if isinstance(condition, Vector) and not isinstance(common, Vector) else common


def _choose(condition: Any, a: Value, b: Value) -> Any:
    return np.where(condition, a, b) if type(condition) is np.ndarray else a if condition else b


@builtin(_chosen_type, _choose)
def where(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    choices = _promote(context, builder, signature.return_type, signature.args[1:], args[1:])
    if isinstance(signature.args[0], Vector):
        return each_part(builder, builder.select, args[0], *choices)
    return builder.select(args[0], *choices)


@builtin(lambda value: Vector(value, WIDTH))
def splat(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """A vector of one float, or of one integer; adding a mask to integers counts its lanes."""
    return _broadcast(builder, args[0], WIDTH)


@builtin(types.int64)
def lanes_of(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    return WORD(signature.args[0].count)


class _WholeStore(ir.StoreInstr):
    def descr(self, buf: list[str]) -> None:
        super().descr(buf)
        buf[-1] = buf[-1].replace("store", "store volatile", 1)


def store_part(builder: Builder, part: Value, pointer: Value) -> None:
    """Volatile, or LLVM turns a stored choice into a masked store, which is very slow on AMD."""
    instruction = _WholeStore(builder.block, part, pointer)
    instruction.align = 1
    builder._insert(instruction)


def _vector_of(array: Any, *_: Any) -> Vector:
    return Vector(array.dtype, 512 // array.dtype.bitwidth)


def _part_pointers(
    context: Context, builder: Builder, kind: types.Type, args: Any, count: int
) -> list[Value]:
    start = element_pointer(context, builder, kind, args[0], args[1], WORD(count))
    start = builder.bitcast(start, context.get_value_type(_vector_of(kind)).element.as_pointer())
    return [builder.gep(start, [WORD(i)]) for i in range(part_count())]


@builtin(_vector_of)
def load(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``load(array, index)``: the vector that starts at a flat position."""
    pointers = _part_pointers(
        context, builder, signature.args[0], args, signature.return_type.count
    )
    return cgutils.pack_array(builder, [builder.load(pointer, align=1) for pointer in pointers])


@builtin(types.none, lambda array, index, value: array.__setitem__(index, value))
def store(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``store(array, index, value)``: write a vector, or a scalar, at a flat position."""
    array, _, kind = signature.args
    if isinstance(kind, Vector):
        pointers = _part_pointers(context, builder, array, args, kind.count)
        for part, pointer in zip(parts(builder, args[2]), pointers, strict=True):
            store_part(builder, part, pointer)
    else:
        pointer = element_pointer(context, builder, array, args[0], args[1], WORD(1))
        builder.store(context.cast(builder, args[2], kind, array.dtype), pointer)
    return context.get_dummy_value()


def load_up_to(builder: Builder, pointer: Value, first: int, limit: Value, padding: Value) -> Any:
    """Load lanes numbered from ``first``, touching only those below ``limit``."""
    count = pointer.type.pointee.count
    numbers = ir.VectorType(WORD, count)(list(range(first, first + count)))
    mask = builder.icmp_signed("<", numbers, repeat(builder, limit, count))
    name, padding = f"llvm.masked.load.v{count}f64.p0", repeat(builder, padding, count)
    return call_llvm(builder, name, padding.type, pointer, INDEX(1), mask, padding)


@builtin(FLOATS)
def load_padded(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``load_padded(array, index, padding)``: `load`, with ``padding`` past the array's end."""
    size = context.make_array(signature.args[0])(context, builder, args[0]).nitems
    pointers = _part_pointers(context, builder, signature.args[0], args, 0)
    left, step = builder.sub(size, args[1]), WIDTH // len(pointers)
    slots = [cgutils.alloca_once(builder, pointer.type.pointee) for pointer in pointers]
    with builder.if_else(builder.icmp_signed(">=", left, WORD(WIDTH)), likely=True) as (full, tail):
        with full:
            for pointer, slot in zip(pointers, slots, strict=True):
                builder.store(builder.load(pointer, align=1), slot)
        with tail:
            for i, slot in enumerate(slots):
                builder.store(load_up_to(builder, pointers[i], i * step, left, args[2]), slot)
    return cgutils.pack_array(builder, [builder.load(slot) for slot in slots])


def _fold_lanes(instruction: str) -> Any:
    @builtin(lambda vector: vector.dtype)
    def fold(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
        combine = functools.partial(_operate, builder, instruction)
        vector = functools.reduce(combine, parts(builder, args[0]))
        while half := vector.type.count // 2:
            halves = range(half), range(half, 2 * half)
            vector = combine(*(shuffle(builder, vector, vector, lanes) for lanes in halves))
        return builder.extract_element(vector, INDEX(0))

    return fold


lane_sum, lane_min, lane_max = map(_fold_lanes, ("add", "min", "max"))


def mask_bits(builder: Builder, mask: Value) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), WORD)


@builtin(types.int64)
def count_true(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    counts = (builder.ctpop(mask_bits(builder, mask)) for mask in parts(builder, args[0]))
    return functools.reduce(builder.add, counts)


@builtin(types.int64)
def true_lanes(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """A bit for each, from the lowest."""
    masks = enumerate(parts(builder, args[0]))
    bits = (builder.shl(mask_bits(builder, mask), WORD(i * mask.type.count)) for i, mask in masks)
    return functools.reduce(builder.or_, bits)


def constant_table(builder: Builder, name: str, contents: Callable[[], bytes], element: Any) -> Any:
    """A pointer to read-only data, which is defined on first use."""
    if name not in builder.module.globals:
        data = bytearray(contents())
        table = ir.GlobalVariable(builder.module, ir.ArrayType(ir.IntType(8), len(data)), name)
        table.initializer, table.align = table.value_type(data), 64
        table.linkage, table.global_constant = "linkonce_odr", True
    return builder.bitcast(builder.module.globals[name], element.as_pointer())


@builtin(Vector(types.int32, 16))
def step_after(context: Context, builder: Builder, signature: Signature, args: Values) -> Value:
    """``step_after(lane)``: 16 integers, 0 up to and at ``lane`` and 1 past it."""
    ramp = constant_table(
        builder, "robustly_step", np.arange(2, dtype="i4").repeat(16).tobytes, INDEX
    )
    start = builder.gep(ramp, [builder.sub(WORD(15), args[0])])
    start = builder.bitcast(start, context.get_value_type(signature.return_type).as_pointer())
    return builder.load(start, align=4)
