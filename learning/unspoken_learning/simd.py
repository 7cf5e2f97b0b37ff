"""Lets a kernel work on eight actions at once, in the processor's vector registers.

The compiler does not vectorise loops as short as a row of ten actions, so we write them as:

    for start in range(0, len(values), WIDTH):
        store(doubled, start, 2.0 * load(values, start, 0.0))

A `Vector` supports `+ - * /` with another or with a float. Each element is rounded as a float would
be, and sums have a fixed order, so results are the same on every processor.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numba.extending
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, unpack_tuple

from unspoken_runtime.arrays import Floats
from unspoken_runtime.kernels import inlined

WIDTH = 8
Vector: TypeAlias = Any
"""`WIDTH` floats in one register. A vector exists only inside a kernel."""

_extending: Any = numba.extending
_FLOAT, _INT = types.float64, types.int64
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_LLVM_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_POSITIONS = ir.VectorType(_I64, WIDTH)(list(range(WIDTH)))
_PREFETCHED = 6 * WIDTH
"""How many floats `prefetch` asks for. Further along an array, the processor prefetches itself."""


class _VectorType(types.Type):
    """numba's name for `Vector`."""


_VECTOR = _VectorType("vector")
_extending.register_model(_VectorType)(
    lambda manager, kind: _extending.models.PrimitiveModel(manager, kind, _LLVM_VECTOR)
)


def _instruction(result: Any, *kinds: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a function for kernels from one that emits LLVM. A float may stand for a `Vector`.

    An argument of the kind `types.Array` reaches the emitter with the fields `data` and `nitems`.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            def convert(kind: Any, given: Any, value: Any) -> Any:
                if kind is types.Array:
                    if given.layout != "C" or given.dtype != _FLOAT:
                        raise TypeError(f"a vector needs contiguous floats, not {given}")
                    return context.make_array(given)(context, builder, value)
                if kind == _VECTOR != given:
                    return _broadcast(builder, context.cast(builder, value, given, _FLOAT))
                return context.cast(builder, value, given, kind)

            ready = map(convert, kinds, signature.args[0], unpack_tuple(builder, values[0]))
            return emit(builder, *ready) or context.get_dummy_value()

        def typed(_: Any, *given: Any) -> Any:
            return result(types.StarArgTuple.from_types(given)), generate

        return _extending.intrinsic(typed)

    return define


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = get_or_insert_function(builder.module, kind, f"llvm.{name}")
    # This keeps the compiler from unrolling the loop around it, which slows a short row down.
    return builder.call(function, values, attrs=("convergent",))


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, WIDTH)(order))


def _broadcast(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, _I32(0))
    return _shuffle(builder, first, [0] * WIDTH)


def _masked_access(builder: Any, array: Any, start: Any) -> tuple[Any, Any, Any]:
    """Return the address, its alignment, and a mask of the elements that lie within the array."""
    remaining = _broadcast(builder, builder.sub(array.nitems, start))
    mask = builder.icmp_signed("<", _POSITIONS, remaining)
    address = builder.bitcast(builder.gep(array.data, [start]), _LLVM_VECTOR.as_pointer())
    return address, _I32(8), mask


def _maximum(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", one, other), one, other)


def _minimum(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", one, other), one, other)


def _reduce(builder: Any, combine: Callable[..., Any], vector: Any) -> Any:
    for step in (4, 2, 1):
        swapped = _shuffle(builder, vector, [i ^ step for i in range(WIDTH)])
        vector = combine(builder, vector, swapped)
    return builder.extract_element(vector, _I32(0))


@_instruction(_VECTOR, types.Array, _INT, _VECTOR)
def load(builder: Any, values: Any, start: Any, fill: Any) -> Any:
    """`load(values, start, fill)`: elements past the array's end hold `fill`."""
    access = _masked_access(builder, values, start)
    return _call(builder, "masked.load.v8f64.p0", _LLVM_VECTOR, *access, fill)


@_instruction(types.void, types.Array, _INT, _VECTOR)
def store(builder: Any, values: Any, start: Any, vector: Any) -> None:
    """`store(values, start, vector)`: elements past the array's end are dropped."""
    access = _masked_access(builder, values, start)
    _call(builder, "masked.store.v8f64.p0", ir.VoidType(), vector, *access)


@_instruction(_INT, _VECTOR, _VECTOR)
def equal(builder: Any, one: Any, other: Any) -> Any:
    """`equal(one, other)`: a bit for each element in which they agree, the first element lowest."""
    bits = builder.bitcast(builder.fcmp_ordered("==", one, other), ir.IntType(WIDTH))
    return builder.zext(bits, _I64)


@_instruction(_VECTOR, _VECTOR, _VECTOR, _VECTOR, _VECTOR)
def if_less(builder: Any, one: Any, other: Any, then: Any, otherwise: Any) -> Any:
    """`if_less(one, other, then, otherwise)`, element by element and with no branch."""
    return builder.select(builder.fcmp_ordered("<", one, other), then, otherwise)


@_instruction(_VECTOR, _VECTOR, _INT, _VECTOR)
def replaced(builder: Any, vector: Any, at: Any, value: Any) -> Any:
    """`replaced(vector, at, value)`: unchanged if there is no such element.

    Writing one element to memory and then loading the vector would stall the processor.
    """
    is_at = builder.icmp_signed("==", _POSITIONS, _broadcast(builder, at))
    return builder.select(is_at, value, vector)


@_instruction(types.void, types.Array, _INT)
def _prefetch_line(builder: Any, values: Any, at: Any) -> None:
    address = builder.bitcast(builder.gep(values.data, [at]), ir.IntType(8).as_pointer())
    _call(builder, "prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))


# Where `one` is NaN, `maximum(one, other)` and `minimum(one, other)` give `other`.
maximum = _instruction(_VECTOR, _VECTOR, _VECTOR)(_maximum)
minimum = _instruction(_VECTOR, _VECTOR, _VECTOR)(_minimum)
broadcast = _instruction(_VECTOR, _VECTOR)(lambda _, vector: vector)
sqrt = _instruction(_VECTOR, _VECTOR)(
    lambda builder, x: _call(builder, "sqrt.v8f64", _LLVM_VECTOR, x)
)
reduce_max = _instruction(_FLOAT, _VECTOR)(lambda builder, x: _reduce(builder, _maximum, x))
reduce_sum = _instruction(_FLOAT, _VECTOR)(
    lambda builder, x: _reduce(builder, ir.IRBuilder.fadd, x)
)
element = _instruction(_FLOAT, _VECTOR, _INT)(ir.IRBuilder.extract_element)
lowest_bit = _instruction(_INT, _INT)(lambda builder, x: builder.cttz(x, ir.IntType(1)(0)))


def _overload(symbol: Callable[[Any, Any], Any], emit: Callable[..., Any]) -> None:
    apply = _instruction(_VECTOR, _VECTOR, _VECTOR)(emit)

    def for_types(one: Any, other: Any) -> Any:
        def on_vectors(one: Any, other: Any) -> Any:
            return apply(one, other)

        return on_vectors if _VECTOR in (one, other) else None

    _extending.overload(symbol, jit_options={"forceinline": True})(for_types)


_overload(operator.add, ir.IRBuilder.fadd)
_overload(operator.sub, ir.IRBuilder.fsub)
_overload(operator.mul, ir.IRBuilder.fmul)
_overload(operator.truediv, ir.IRBuilder.fdiv)


@inlined
def prefetch(values: Floats) -> None:
    """Start to load the beginning of an array into the cache, without waiting for it."""
    for at in range(0, _PREFETCHED, WIDTH):
        if at < values.size + WIDTH - 1:  # The array's end may lie in one more cache line.
            _prefetch_line(values, at)
