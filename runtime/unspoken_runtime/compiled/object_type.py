"""Teaches numba to use one replica of a compiled object: to reach its attributes and call it.

In compiled code, `self` is a replica's number and the address of the object's *table*. That is a
row of integers which says where each attribute lies and what shape it has. Sizes and settings are
thus data, and no part of the type, so that one compilation serves them all.

    a constant number    its bits, and a user's tuple those of each item
    a number of state    its address in replica 0, and the bytes from one replica to the next
    an array             the same two, then its shape
    another object       that object's whole table, as has a list of one
    a list of objects    the address of their tables, which follow one another, and their count
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, imputils
from numba.core.errors import TypingError
from numba.core.typing import templates
from numba.np.arrayobj import populate_array

from unspoken_runtime.compiled import checked
from unspoken_runtime.compiled.compile_errors import compiling
from unspoken_runtime.fingerprint import fingerprint
from unspoken_runtime.kernels import METHOD, renamed

_WORD = ir.IntType(64)
_TABLE = _WORD.as_pointer()
_OWN_SOURCE = fingerprint([Path(file).read_bytes() for file in (__file__, checked.__file__)])
_by_name: dict[str, ObjectType] = {}


@dataclass(frozen=True)
class Field:
    """One attribute."""

    type: Any
    slot: int
    """Where its entries begin in the table."""
    constant: bool
    value: bool | None = None
    """The value of a flag that is compiled in."""
    length: int | None = None
    """In our own classes a tuple is an array. This is its length if that is 0 or 1,
    which lets the compiler drop a loop over it."""


class ObjectType(types.Type):  # type: ignore[misc]
    """A class, with the types of one object's attributes. Its name is a hash of all that."""

    def __init__(
        self, cls: type, fields: Mapping[str, Field | str], words: int, trusted: bool
    ) -> None:
        """A text in place of a field says why compiled code cannot use that attribute."""
        self.fields, self.words, self.trusted = fields, words, trusted
        self.methods, code = (_our_methods if trusted else _methods)(cls)
        self._compiled: dict[str, Any] = {}
        digest = fingerprint(_OWN_SOURCE, repr(fields), trusted, code)
        super().__init__(f"{cls.__name__}_{digest}")
        self.class_name = cls.__name__
        self.all_trusted = trusted and all(
            getattr(field.type, "all_trusted", True)
            for field in fields.values()
            if isinstance(field, Field)
        )
        _by_name.setdefault(self.name, self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)

    def compiled(self, method: str) -> Any:
        """Return a method as a numba function, which takes `self` first."""
        if method not in self._compiled:
            function = renamed(self.methods[method], f"{self.name}_{method}")
            options = METHOD | getattr(self.methods[method], "options", {})
            jit = numba.njit(**options) if self.trusted else checked.checked
            self._compiled[method] = jit(function)
        return types.Dispatcher(self._compiled[method])


class ReplicasType(types.Type):  # type: ignore[misc]
    """All replicas of an object, as a kernel takes them. An index picks one."""

    def __init__(self, item: ObjectType, apart: bool) -> None:
        """Replicas that are `apart` have a table each, in which each is replica 0."""
        self.item, self.apart, self.all_trusted = item, apart, item.all_trusted
        super().__init__(f"{'Apart' if apart else 'Replicas'}_{item.name}")


class ListType(types.SimpleIterableType):  # type: ignore[misc]
    """Objects of one type, in one replica. They can be indexed and looped over."""

    def __init__(self, item: ObjectType, single: bool) -> None:
        self.item, self.single, self.all_trusted = item, single, item.all_trusted
        name = f"{'One' if single else 'List'}_{item.name}"
        super().__init__(name, _ListIterator(f"Iterator_{name}", item))


class _ListIterator(types.SimpleIteratorType):  # type: ignore[misc]
    pass


def _methods(cls: type) -> tuple[dict[str, FunctionType], str]:
    """Return a class's methods by name, and their fingerprint."""
    methods = {
        name: value
        for base in reversed(cls.__mro__)
        for name, value in vars(base).items()
        if isinstance(value, FunctionType) and not name.startswith("__")
    }
    return methods, fingerprint(list(methods.items()))


_our_methods = cache(_methods)


def _named(name: str) -> ObjectType:
    return _by_name[name]


def _model(kind: type, *members: tuple[str, Any]) -> None:
    extending.register_model(kind)(
        lambda manager, fe_type: extending.models.StructModel(manager, fe_type, members)
    )


_TABLE_MEMBER = "table", types.CPointer(types.int64)
_model(ReplicasType, _TABLE_MEMBER)
_model(ObjectType, _TABLE_MEMBER, ("replica", types.int64))
_model(ListType, _TABLE_MEMBER, ("replica", types.int64), ("count", types.int64))
_model(
    _ListIterator,
    _TABLE_MEMBER,
    ("replica", types.int64),
    ("count", types.int64),
    ("index", types.EphemeralPointer(types.int64)),
)


@extending.unbox(ReplicasType)  # type: ignore[untyped-decorator]
def _unbox(kind: ReplicasType, replicas: Any, c: Any) -> Any:
    address = c.pyapi.object_getattr_string(replicas, "_address")
    table = c.builder.inttoptr(c.pyapi.long_as_longlong(address), _TABLE)
    c.pyapi.decref(address)
    return extending.NativeValue(cgutils.make_anonymous_struct(c.builder, [table]))


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = ObjectType

    def generic_resolve(self, kind: ObjectType, name: str) -> Any:
        if isinstance(field := kind.fields.get(name), Field):
            return field.type
        if field is None and name in kind.methods:
            return types.BoundFunction(_method_template(name), kind)
        known = ", ".join(one for one in (*kind.fields, *kind.methods) if one != "compiled")
        raise TypingError(field or f"{kind.class_name} has no attribute `{name}`, only {known}")


_templates: dict[str, type] = {}


def _method_template(name: str) -> type:
    """Type a call of the method of that name, in whichever class, by compiling the method."""
    if name in _templates:
        return _templates[name]

    class Method(templates.AbstractTemplate):  # type: ignore[misc]
        key = ObjectType, name
        this: ObjectType

        def generic(self, args: Any, keywords: Any) -> Any:
            args = (self.this, *map(types.unliteral, args))
            given = [*map(str, args[1:]), *(f"{key}={kind}" for key, kind in keywords.items())]
            call = f"{self.this.class_name}.{name}({', '.join(given)})"
            with compiling(call, self.this.trusted):
                found = self.this.compiled(name).get_call_type(self.context, args, keywords)
            return found.as_method()

    @imputils.lower_builtin(Method.key, ObjectType, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def call(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        method = context.get_function(signature.args[0].compiled(name), signature)
        return method(builder, args)

    return _templates.setdefault(name, Method)


def _word(builder: Any, table: Any, slot: int) -> Any:
    """Read an entry. A table never changes, so the compiler may take the read out of any loop."""
    word = builder.load(builder.gep(table, [_WORD(slot)]))
    word.set_metadata("invariant.load", builder.module.add_metadata([]))
    return word


def _pointer(context: Any, builder: Any, this: Any, field: Field, element: Any) -> Any:
    table, replica = cgutils.unpack_tuple(builder, this, 2)
    start = builder.inttoptr(_word(builder, table, field.slot), cgutils.voidptr_t)
    if not field.constant:
        start = builder.gep(start, [builder.mul(replica, _word(builder, table, field.slot + 1))])
    return builder.bitcast(start, context.get_data_type(element).as_pointer())


def _size(builder: Any, table: Any, slot: int) -> Any:
    size = _word(builder, table, slot)
    size.set_metadata("range", builder.module.add_metadata([_WORD(0), _WORD(2**48)]))
    return size


@imputils.lower_getattr_generic(ObjectType)  # type: ignore[untyped-decorator]
def _get(context: Any, builder: Any, kind: ObjectType, this: Any, name: str) -> Any:
    field = kind.fields[name]
    assert isinstance(field, Field)
    table, replica = cgutils.unpack_tuple(builder, this, 2)
    if isinstance(field.type, ObjectType):
        inner = builder.gep(table, [_WORD(field.slot)])
        return cgutils.make_anonymous_struct(builder, [inner, replica])
    if isinstance(field.type, ListType):
        if field.type.single:
            tables, count = builder.gep(table, [_WORD(field.slot)]), _WORD(1)
        else:
            tables = builder.inttoptr(_word(builder, table, field.slot), _TABLE)
            count = _size(builder, table, field.slot + 1)
        return cgutils.make_anonymous_struct(builder, [tables, replica, count])
    if isinstance(field.type, types.Array):
        return _get_array(context, builder, this, field)
    if not field.constant:
        pointer = _pointer(context, builder, this, field, field.type)
        return context.unpack_value(builder, field.type, pointer)
    if field.value is not None:
        return cgutils.bool_t(field.value)
    if isinstance(field.type, types.BaseTuple):
        slots = enumerate(field.type, field.slot)
        items = [_constant(context, builder, table, slot, item) for slot, item in slots]
        return context.make_tuple(builder, field.type, items)
    return _constant(context, builder, table, field.slot, field.type)


def _constant(context: Any, builder: Any, table: Any, slot: int, kind: Any) -> Any:
    bits = _word(builder, table, slot)
    if kind == types.boolean:
        return builder.icmp_signed("!=", bits, _WORD(0))
    return builder.bitcast(bits, context.get_value_type(kind))


def _get_array(context: Any, builder: Any, this: Any, field: Field) -> Any:
    table, element = builder.extract_value(this, 0), field.type.dtype
    shape = [_size(builder, table, field.slot + 2 + axis) for axis in range(field.type.ndim)]
    if field.length is not None:
        shape[0] = _WORD(field.length)
    strides = [_WORD(context.get_abi_sizeof(context.get_data_type(element)))]
    for size in reversed(shape[1:]):
        strides.insert(0, builder.mul(size, strides[0]))
    array = context.make_array(field.type)(context, builder)
    data = _pointer(context, builder, this, field, element)
    populate_array(array, data, shape, strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


@imputils.lower_setattr_generic(ObjectType)  # type: ignore[untyped-decorator]
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    """Assign to a number. An array is only ever assigned itself, after `+=` or the like."""
    (kind, given), (this, value) = signature.args, args
    field = kind.fields[name]
    if not isinstance(field.type, types.Array):
        pointer = _pointer(context, builder, this, field, field.type)
        value = context.cast(builder, value, given, field.type)
        context.pack_value(builder, field.type, value, pointer)


def _typed(function: Any, kind: type, result: Callable[[Any], Any]) -> Any:
    """Declare `function(value of that kind, any integers)`, and return a decorator to emit it."""

    class Template(templates.AbstractTemplate):  # type: ignore[misc]
        def generic(self, args: Any, keywords: Any) -> Any:
            if isinstance(args[0], kind) and all(isinstance(a, types.Integer) for a in args[1:]):
                return result(args[0])(args[0], *[types.int64 for _ in args[1:]])
            return None

    templates.infer_global(function)(Template)
    return imputils.lower_builtin(function, kind, types.VarArg(types.int64))


@_typed(operator.getitem, ReplicasType, lambda kind: kind.item)  # type: ignore[untyped-decorator]
def _replica(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind, table, replica = signature.args[0], builder.extract_value(args[0], 0), args[1]
    if kind.apart:
        table, replica = (
            builder.gep(table, [builder.mul(replica, _WORD(kind.item.words))]),
            _WORD(0),
        )
    return cgutils.make_anonymous_struct(builder, [table, replica])


def _item(builder: Any, item: ObjectType, items: Any, index: Any) -> Any:
    tables, replica = builder.extract_value(items, 0), builder.extract_value(items, 1)
    table = builder.gep(tables, [builder.mul(index, _WORD(item.words))])
    return cgutils.make_anonymous_struct(builder, [table, replica])


@_typed(operator.getitem, ListType, lambda kind: kind.item)  # type: ignore[untyped-decorator]
def _get_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    (items, index), count = args, builder.extract_value(args[0], 2)
    if context.enable_boundscheck:
        index = builder.select(cgutils.is_neg_int(builder, index), builder.add(index, count), index)
        cgutils.do_boundscheck(context, builder, index, count)
    kind = signature.args[0]
    return _item(builder, kind.item, items, _WORD(0) if kind.single else index)


@_typed(len, ListType, lambda _: types.int64)  # type: ignore[untyped-decorator]
def _length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 2)


@imputils.lower_builtin("getiter", ListType)  # type: ignore[untyped-decorator]
def _iterate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    index = cgutils.alloca_once_value(builder, _WORD(0))
    members = [*cgutils.unpack_tuple(builder, args[0], 3), index]
    return cgutils.make_anonymous_struct(builder, members)


@imputils.lower_builtin("iternext", _ListIterator)  # type: ignore[untyped-decorator]
@imputils.iternext_impl(imputils.RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _next(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    _, _, count, place = cgutils.unpack_tuple(builder, args[0], 4)
    index = builder.load(place)
    result.set_valid(builder.icmp_signed("<", index, count))
    result.yield_(_item(builder, signature.args[0].yield_type, args[0], index))
    builder.store(builder.add(index, _WORD(1)), place)
