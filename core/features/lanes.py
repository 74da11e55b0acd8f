"""A SIMD vector type for Numba kernels. LLVM lowers it to whatever the CPU has.

Vectors support `+ - * /` with each other and with scalars. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16  # one AVX-512 register; two under AVX2, which hides latency and is faster than one
WORD = 64


class Lanes(types.Type):  # type: ignore[misc]
    """WIDTH numbers of one type."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


register_model(Lanes)(_LanesModel)
_FLOAT = ir.FloatType()
_FLOATS = Lanes(types.float32)


def _primitive(typer: Callable[..., Any]) -> Callable[..., Any]:
    primitive: Callable[..., Any] = intrinsic(typer)
    return primitive


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Lanes) -> Any:
    """A vector as it is, or a scalar copied to every lane."""
    if isinstance(given, Lanes):
        return value
    empty = context.get_value_type(wanted)(ir.Undefined)
    scalar = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(empty, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    index = [
        context.cast(builder, value, given, types.intp)
        for value, given in zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True)
    ]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, context.get_value_type(Lanes(array_type.dtype)).as_pointer())


@_primitive
def load(_: Any, array: Any, index: Any) -> Any:
    """The WIDTH elements of a C-ordered array that start at an index tuple."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=1)

    return Lanes(array.dtype)(array, index), build


@_primitive
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Overwrite the WIDTH elements that start at an index tuple."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = _spread(context, builder, args[2], value, Lanes(array.dtype))
        builder.store(vector, _address(context, builder, signature, args), align=1)

    return types.void(array, index, value), build


@_primitive
def floats(_: Any, value: Any) -> Any:
    """Float lanes from integer lanes or from one number."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if isinstance(value, Lanes):
            return builder.sitofp(args[0], context.get_value_type(_FLOATS))
        return _spread(context, builder, args[0], value, _FLOATS)

    return _FLOATS(value), build


@_primitive
def where_less(_: Any, left: Any, right: Any, value: Any) -> Any:
    """`value` in the lanes where left < right, and zero in the others."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        less = builder.fcmp_ordered("<", args[0], args[1])
        return builder.select(less, args[2], args[2].type(None))

    return _FLOATS(_FLOATS, _FLOATS, _FLOATS), build


@_primitive
def frexp(_: Any, value: Any) -> Any:
    """Mantissas in [0.5, 1) and exponents of positive, normal floats."""
    result = types.UniTuple(_FLOATS, 2)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = ir.VectorType(ir.IntType(32), WIDTH)
        bits = builder.bitcast(args[0], words)
        exponent = builder.sub(builder.lshr(bits, words(23)), words(126))
        mantissa = builder.sub(bits, builder.shl(exponent, words(23)))
        parts = [builder.bitcast(mantissa, args[0].type), builder.sitofp(exponent, args[0].type)]
        return context.make_tuple(builder, result, parts)

    return result(_FLOATS), build


@_primitive
def rising_bits(_: Any, array: Any, index: Any) -> Any:
    """One bit for each of the WORD floats from an index tuple on: set if the next is greater."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.bitcast(_address(context, builder, signature, args), _FLOAT.as_pointer())
        here, after = (
            builder.load(builder.bitcast(start, ir.VectorType(_FLOAT, WORD).as_pointer()), align=1)
            for start in (first, builder.gep(first, [ir.IntType(32)(1)]))
        )
        return builder.bitcast(builder.fcmp_ordered("<", here, after), ir.IntType(WORD))

    return types.uint64(array, index), build


@_primitive
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.uint64(types.uint64), build


def _define(operation: Any, float_instruction: str, integer_instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Lanes | None:
        return next((side for side in (left, right) if isinstance(side, Lanes)), None)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = (
            _spread(context, builder, value, given, signature.return_type)
            for value, given in zip(args, signature.args, strict=True)
        )
        if isinstance(signature.return_type.dtype, types.Float):
            return getattr(builder, float_instruction)(left, right, flags=["contract"])
        return getattr(builder, integer_instruction)(left, right)

    type_callable(operation)(lambda _: result_type)
    for sides in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(operation, *sides)(build)


_define(operator.add, "fadd", "add")
_define(operator.sub, "fsub", "sub")
_define(operator.mul, "fmul", "mul")
_define(operator.truediv, "fdiv", "udiv")
