"""A number type for kernels that does the same arithmetic for `LANES` splits at once.

Small problems are too short for the compiler to vectorise, but many of them side by side fill the CPU's
vector registers. A kernel keeps one split per lane, on the last axis of its arrays, and reads like scalar
code: `load(a, (i, j))` stands for `a[i, j, :]`. Lanes never mix, so no split affects another's result.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from simstudy.jit import cpu_features, inner

#: Two vector registers. Kernels keep up to seven such numbers at hand, and more would spill into memory.
LANES = 16 if "+avx512f" in cpu_features() else 8

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Where the lanes at an index begin, in a C-contiguous array."""
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, arguments[0])
    offset = ir.Constant(ir.IntType(64), 0)
    for axis, axis_kind in enumerate(index_kind):
        index = context.cast(builder, builder.extract_value(arguments[1], axis), axis_kind, types.int64)
        offset = builder.add(builder.mul(offset, builder.extract_value(array.shape, axis)), index)
    first = builder.gep(array.data, [builder.mul(offset, offset.type(LANES))])
    return builder.bitcast(first, _VECTOR.as_pointer())


def _run_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, arguments[0])
    offset = builder.add(builder.mul(arguments[1], builder.extract_value(matrix.shape, 1)), arguments[2])
    return builder.bitcast(builder.gep(matrix.data, [offset]), _VECTOR.as_pointer())


def _holds_lanes(array: Any, index: Any) -> bool:
    return bool(array.layout == "C" and array.dtype == types.float64 and array.ndim == len(index) + 1)


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _elementwise(emit: Any) -> Any:
    """A function of lanes or plain numbers, from the instructions that `emit(builder, *vectors)` writes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(
            builder,
            *(_spread(context, builder, *each) for each in zip(arguments, signature.args, strict=True)),
        )

    typings = {
        1: lambda _, a: (_lanes(a), generate),
        2: lambda _, a, b: (_lanes(a, b), generate),
        4: lambda _, a, b, c, d: (_lanes(a, b, c, d), generate),
    }
    return intrinsic(typings[emit.__code__.co_argcount - 1])


def _llvm(builder: Any, name: str, vector: Any) -> Any:
    name = f"llvm.{name}.v{LANES}f64"
    function = builder.module.globals.get(name) or ir.Function(
        builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), name
    )
    return builder.call(function, [vector])


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return (_lanes(array, index), generate) if _holds_lanes(array, index) else None


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _spread(context, builder, arguments[2], signature.args[2])
        builder.store(vector, _address(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return (types.none(array, index, value), generate) if _holds_lanes(array, index) else None


@intrinsic  # type: ignore[untyped-decorator]
def load_run(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column:column + LANES]` of a C-contiguous matrix."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_run_address(context, builder, signature, arguments), align=8)

    return (_lanes(matrix, types.int64, types.int64), generate) if matrix.layout == "C" else None


@intrinsic  # type: ignore[untyped-decorator]
def store_run(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[3], _run_address(context, builder, signature, arguments), align=8)
        return context.get_dummy_value()

    return (types.none(matrix, types.int64, types.int64, _lanes), generate) if matrix.layout == "C" else None


@intrinsic  # type: ignore[untyped-decorator]
def any_less(_: Any, a: Any, b: Any) -> Any:
    """Whether a < b in some lane. Both must be lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *arguments), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(a, b), generate


@inner
def four_from(first: int, last: int) -> tuple[Any, Any, Any, Any]:
    """The indices of four rows that share each load. At the edge the last stands in for missing ones.

    They are unsigned, which spares the test for negative ones.
    """
    at, end, one = np.uint64(first), np.uint64(last), np.uint64(1)
    second = at + one if at < end else end
    third = second + one if second < end else end
    return at, second, third, third + one if third < end else end


#: The same number in every lane.
spread = _elementwise(lambda builder, a: a)
sqrt = _elementwise(lambda builder, a: _llvm(builder, "sqrt", a))
floor = _elementwise(lambda builder, a: _llvm(builder, "floor", a))
absolute = _elementwise(lambda builder, a: _llvm(builder, "fabs", a))
#: `if_less(a, b, c, d)` is c where a < b, else d (also where a or b is NaN).
if_less = _elementwise(lambda builder, a, b, c, d: builder.select(builder.fcmp_ordered("<", a, b), c, d))
#: 2 to a whole power between -1022 and 1023, written straight into the exponent's bits.
power_of_two = _elementwise(
    lambda builder, a: builder.bitcast(
        builder.shl(builder.bitcast(builder.fadd(a, _VECTOR(2.0**52 + 1023)), _INTEGERS), _INTEGERS(52)),
        _VECTOR,
    )
)


def _define(instruction: str, *operators: Any) -> None:
    function = _elementwise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))
    for each in operators:
        overload(each)(lambda a, b: (lambda a, b: function(a, b)) if _lanes in (a, b) else None)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv, operator.itruediv)
