"""Lets a kernel work on eight actions at once, in the processor's vector registers.

The compiler does not vectorise loops as short as a row of ten actions, so they are written so:

    for start in range(0, len(values), WIDTH):
        store(doubled, start, 2.0 * load(values, start, 0.0))

`Lanes` take `+ - * /` with each other and with floats. Each lane is rounded as a float would be,
and sums have a fixed order, so results are the same on every processor.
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
Lanes: TypeAlias = Any
"""`WIDTH` floats. They exist only inside kernels."""

_extending: Any = numba.extending
_FLOAT, _INT = types.float64, types.int64
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_NUMBERS = ir.VectorType(_I64, WIDTH)(list(range(WIDTH)))
_PREFETCHED = 6 * WIDTH
"""Floats. Along a longer array the processor fetches ahead by itself."""


class _LanesType(types.Type):
    """numba's name for `Lanes`."""


_LANES = _LanesType("lanes")
_extending.register_model(_LanesType)(
    lambda manager, kind: _extending.models.PrimitiveModel(manager, kind, _VECTOR)
)


def _instruction(result: Any, *kinds: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a function for kernels from one that emits LLVM. A float may stand for `Lanes`.

    An argument of the kind `types.Array` reaches the emitter with the fields `data` and `nitems`.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            def convert(kind: Any, given: Any, value: Any) -> Any:
                if kind is types.Array:
                    if given.layout != "C" or given.dtype != _FLOAT:
                        raise TypeError(f"lanes need contiguous floats, not {given}")
                    return context.make_array(given)(context, builder, value)
                if kind == _LANES != given:
                    return _repeat(builder, context.cast(builder, value, given, _FLOAT))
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


def _shuffle(builder: Any, lanes: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(lanes, lanes, ir.VectorType(_I32, WIDTH)(order))


def _repeat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, _I32(0))
    return _shuffle(builder, first, [0] * WIDTH)


def _window(builder: Any, array: Any, start: Any) -> tuple[Any, Any, Any]:
    """Return the address, its alignment, and a mask of the lanes that lie within the array."""
    mask = builder.icmp_signed("<", _NUMBERS, _repeat(builder, builder.sub(array.nitems, start)))
    return builder.bitcast(builder.gep(array.data, [start]), _VECTOR.as_pointer()), _I32(8), mask


def _greater(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", one, other), one, other)


def _lesser(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", one, other), one, other)


def _fold(builder: Any, combine: Callable[..., Any], lanes: Any) -> Any:
    for step in (4, 2, 1):
        lanes = combine(builder, lanes, _shuffle(builder, lanes, [i ^ step for i in range(WIDTH)]))
    return builder.extract_element(lanes, _I32(0))


@_instruction(_LANES, types.Array, _INT, _LANES)
def load(builder: Any, values: Any, start: Any, fill: Any) -> Any:
    """`load(values, start, fill)`: lanes past the array's end hold `fill`."""
    return _call(builder, "masked.load.v8f64.p0", _VECTOR, *_window(builder, values, start), fill)


@_instruction(types.void, types.Array, _INT, _LANES)
def store(builder: Any, values: Any, start: Any, lanes: Any) -> None:
    """`store(values, start, lanes)`: lanes past the array's end are dropped."""
    _call(builder, "masked.store.v8f64.p0", ir.VoidType(), lanes, *_window(builder, values, start))


@_instruction(_INT, _LANES, _LANES)
def equal(builder: Any, one: Any, other: Any) -> Any:
    """`equal(one, other)`: a bit for each lane in which they agree, the first lane lowest."""
    bits = builder.bitcast(builder.fcmp_ordered("==", one, other), ir.IntType(WIDTH))
    return builder.zext(bits, _I64)


@_instruction(_LANES, _LANES, _LANES, _LANES, _LANES)
def if_less(builder: Any, one: Any, other: Any, then: Any, otherwise: Any) -> Any:
    """`if_less(one, other, then, otherwise)`, lane by lane and with no branch."""
    return builder.select(builder.fcmp_ordered("<", one, other), then, otherwise)


@_instruction(_LANES, _LANES, _INT, _LANES)
def replaced(builder: Any, lanes: Any, at: Any, value: Any) -> Any:
    """`replaced(lanes, at, value)`: unchanged if there is no such lane.

    Loading lanes of which one was just written would stall the processor; this does not.
    """
    return builder.select(builder.icmp_signed("==", _NUMBERS, _repeat(builder, at)), value, lanes)


@_instruction(types.void, types.Array, _INT)
def _fetch(builder: Any, values: Any, at: Any) -> None:
    address = builder.bitcast(builder.gep(values.data, [at]), ir.IntType(8).as_pointer())
    _call(builder, "prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))


# Where `one` is NaN, `greater(one, other)` and `lesser(one, other)` give `other`.
greater = _instruction(_LANES, _LANES, _LANES)(_greater)
lesser = _instruction(_LANES, _LANES, _LANES)(_lesser)
repeat = _instruction(_LANES, _LANES)(lambda _, lanes: lanes)
root = _instruction(_LANES, _LANES)(lambda builder, x: _call(builder, "sqrt.v8f64", _VECTOR, x))
highest = _instruction(_FLOAT, _LANES)(lambda builder, x: _fold(builder, _greater, x))
added = _instruction(_FLOAT, _LANES)(lambda builder, x: _fold(builder, ir.IRBuilder.fadd, x))
lane = _instruction(_FLOAT, _LANES, _INT)(ir.IRBuilder.extract_element)
lowest_bit = _instruction(_INT, _INT)(lambda builder, x: builder.cttz(x, ir.IntType(1)(0)))


def _overload(symbol: Callable[[Any, Any], Any], emit: Callable[..., Any]) -> None:
    apply = _instruction(_LANES, _LANES, _LANES)(emit)

    def for_types(one: Any, other: Any) -> Any:
        def on_lanes(one: Any, other: Any) -> Any:
            return apply(one, other)

        return on_lanes if _LANES in (one, other) else None

    _extending.overload(symbol, jit_options={"forceinline": True})(for_types)


_overload(operator.add, ir.IRBuilder.fadd)
_overload(operator.sub, ir.IRBuilder.fsub)
_overload(operator.mul, ir.IRBuilder.fmul)
_overload(operator.truediv, ir.IRBuilder.fdiv)


@inlined
def prefetch(values: Floats) -> None:
    """Have the start of an array brought into the cache, without waiting for it."""
    for at in range(0, _PREFETCHED, WIDTH):
        if at < values.size + WIDTH - 1:  # Its end may reach into one more line of the cache.
            _fetch(values, at)
