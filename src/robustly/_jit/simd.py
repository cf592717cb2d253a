"""A 64-byte vector type for compiled code, and arithmetic that takes vectors or scalars.

The width is fixed, whatever the CPU's registers hold, so sums round the same way everywhere.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model

from .compile import builtin
from .memory import WORD, element_pointer

WIDTH = 8  # float64 values in a vector
INDEX = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


FLOATS = Vector(types.float64, WIDTH)


def has_feature(context: Any, feature: str) -> bool:
    return f"+{feature}" in context.codegen().magic_tuple()[2].split(",")


def call_llvm(builder: Any, name: str, returns: Any, *args: Any) -> Any:
    kind = ir.FunctionType(returns, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(INDEX, len(lanes))(lanes))


def repeat(builder: Any, value: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, INDEX(0))
    return shuffle(builder, single, single, [0] * count)


def _common(*kinds: Any) -> Any:
    vectors = [kind for kind in kinds if isinstance(kind, Vector)]
    return vectors[0] if vectors else types.float64 if types.float64 in kinds else types.int64


def _promote(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    common = _common(*kinds)

    def promoted(kind: Any, value: Any) -> Any:
        if isinstance(common, Vector) and not isinstance(kind, Vector):
            return repeat(builder, context.cast(builder, value, kind, common.dtype), common.count)
        return context.cast(builder, value, kind, common)

    return [promoted(*pair) for pair in zip(kinds, values, strict=True)]


def _is_float(value: Any) -> bool:
    return isinstance(getattr(value.type, "element", value.type), ir.DoubleType)


def _compare(builder: Any, symbol: str, left: Any, right: Any) -> Any:
    if not _is_float(left):
        return builder.icmp_signed(symbol, left, right)
    return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, left, right)


def _define_operator(operation: Any, instruction: str) -> None:
    comparison = not instruction[0].isalpha()

    @templates.infer_global(operation)
    class Template(templates.AbstractTemplate):
        def generic(self, args: Any, kws: Any) -> Any:
            common = _common(*args)
            if not isinstance(common, Vector):
                return None
            result = Vector(types.boolean, common.count) if comparison else common
            return templates.signature(result, *map(types.unliteral, args))

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = _promote(context, builder, signature.args, args)
        if comparison:
            return _compare(builder, instruction, left, right)
        return getattr(builder, "f" * _is_float(left) + instruction)(left, right)

    for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(operation, *operands)(codegen)


for _name, _instruction in {
    "add": "add", "iadd": "add", "sub": "sub", "isub": "sub", "mul": "mul", "truediv": "div",
    "and_": "and_", "or_": "or_", "ior": "or_",
    "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!=",
}.items():  # fmt: skip
    _define_operator(getattr(operator, _name), _instruction)


def _call_math(builder: Any, name: str, *args: Any) -> Any:
    suffix = "v8f64" if isinstance(args[0].type, ir.VectorType) else "f64"
    return call_llvm(builder, f"llvm.{name}.{suffix}", args[0].type, *args)


def _unary(name: str, python: Any) -> Any:
    @builtin(lambda value: value, python)
    def apply(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call_math(builder, name, args[0])

    return apply


absolute = _unary("fabs", abs)
sqrt = _unary("sqrt", np.sqrt)


@builtin(_common, np.minimum)
def minimum(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Compiled, it gives its second argument when either is NaN; so does `maximum`."""
    left, right = _promote(context, builder, signature.args, args)
    return builder.select(_compare(builder, "<", left, right), left, right)


@builtin(_common, np.maximum)
def maximum(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    left, right = _promote(context, builder, signature.args, args)
    return builder.select(_compare(builder, ">", left, right), left, right)


def _chosen_type(condition: Any, *choices: Any) -> Any:
    return FLOATS if isinstance(condition, Vector) else _common(*choices)


@builtin(_chosen_type, lambda condition, a, b: np.where(condition, a, b)[()])
def where(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kinds, values = (signature.return_type, *signature.args[1:]), (None, *args[1:])
    return builder.select(args[0], *_promote(context, builder, kinds, values)[1:])


@builtin(_common)
def fma(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """``a * b + c``, rounded once."""
    return _call_math(builder, "fma", *args)


@builtin(FLOATS)
def splat(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return repeat(builder, args[0], WIDTH)


def _vector_pointer(context: Any, builder: Any, kind: Any, args: Any, count: Any) -> Any:
    start = element_pointer(context, builder, kind, args[0], args[1], count)
    return builder.bitcast(start, context.get_value_type(_vector_of(kind)).as_pointer())


def _vector_of(array: Any, *_: Any) -> Vector:
    return Vector(array.dtype, 512 // array.dtype.bitwidth)


@builtin(_vector_of)
def load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """``load(array, index)``: the vector that starts at a flat position."""
    count = WORD(signature.return_type.count)
    return builder.load(_vector_pointer(context, builder, signature.args[0], args, count), align=1)


@builtin(types.none, lambda array, index, value: array.__setitem__(index, value))
def store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """``store(array, index, value)``: write a vector, or a scalar, at a flat position."""
    array, _, kind = signature.args
    if isinstance(kind, Vector):
        builder.store(args[2], _vector_pointer(context, builder, array, args, WORD(kind.count)), 1)
    else:
        pointer = element_pointer(context, builder, array, args[0], args[1], WORD(1))
        builder.store(context.cast(builder, args[2], kind, array.dtype), pointer)
    return context.get_dummy_value()


def lanes_below(builder: Any, limit: Any, count: int = WIDTH) -> Any:
    element = ir.IntType(512 // count)
    limit = repeat(builder, builder.trunc(limit, element), count)
    return builder.icmp_signed("<", ir.VectorType(element, count)(list(range(count))), limit)


def masked_load(builder: Any, pointer: Any, mask: Any, padding: Any) -> Any:
    name = "llvm.masked.load.v8f64.p0"
    return call_llvm(builder, name, padding.type, pointer, INDEX(1), mask, padding)


@builtin(FLOATS)
def load_padded(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """``load_padded(array, index, padding)``: `load`, with ``padding`` past the array's end."""
    size = context.make_array(signature.args[0])(context, builder, args[0]).nitems
    pointer = _vector_pointer(context, builder, signature.args[0], args, WORD(0))
    left = builder.sub(size, args[1])
    result = cgutils.alloca_once(builder, context.get_value_type(FLOATS))
    with builder.if_else(builder.icmp_signed(">=", left, WORD(WIDTH)), likely=True) as (full, tail):
        with full:
            builder.store(builder.load(pointer, align=1), result)
        with tail:
            mask, padding = lanes_below(builder, left), repeat(builder, args[2], WIDTH)
            builder.store(masked_load(builder, pointer, mask, padding), result)
    return builder.load(result)


def _fold_lanes(combine: Any) -> Any:
    @builtin(types.float64)
    def fold(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        for half in (4, 2, 1):
            low = shuffle(builder, vector, vector, range(half))
            vector = combine(builder, low, shuffle(builder, vector, vector, range(half, 2 * half)))
        return builder.extract_element(vector, INDEX(0))

    return fold


lane_sum = _fold_lanes(lambda builder, a, b: builder.fadd(a, b))
lane_min = _fold_lanes(lambda builder, a, b: builder.select(_compare(builder, "<", a, b), a, b))
lane_max = _fold_lanes(lambda builder, a, b: builder.select(_compare(builder, ">", a, b), a, b))


def mask_bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), WORD)


@builtin(types.int64)
def count_true(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.ctpop(mask_bits(builder, args[0]))


@builtin(Vector(types.int32, 16))
def step_after(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """``step_after(lane, height)``: 16 integers, 0 up to and at ``lane`` and ``height`` past it."""
    heights = repeat(builder, builder.trunc(args[1], INDEX), 16)
    untouched = lanes_below(builder, builder.add(args[0], WORD(1)), 16)
    return builder.select(untouched, heights.type(None), heights)
