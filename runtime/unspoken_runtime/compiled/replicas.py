"""Lays out many replicas of one compiled object in memory, for kernels and for checkpoints."""

from collections.abc import Collection, Mapping
from itertools import combinations
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numba
import numpy as np
from numba import types
from numpy.typing import NDArray

from unspoken_runtime.arrays import Ints
from unspoken_runtime.compiled.object_type import Field, ListType, ObjectType, ReplicasType
from unspoken_runtime.errors import InputError
from unspoken_runtime.stateful import Stateful
from unspoken_runtime.user_code.loading import is_ours

CACHE_LINE = 64
"""Bytes. No two replicas share a line, or the threads that play them would wait for each other."""


class Compiled:
    """The base of our own compiled classes. A user's class only says `compiled = True`."""

    compiled: ClassVar[bool] = True
    scratch: Collection[str] = ()
    """State that checkpoints leave out, since it can begin afresh without changing any move."""
    temporary: ClassVar[Collection[str]] = ()
    """Scratch that is written before it is read, in each step. A batch uses one copy for all."""
    per_replica: ClassVar[Collection[str]] = ()
    """State whose first values differ between replicas, and are given as `[replica, ...]`."""
    replica_axis: ClassVar[Mapping[str, int]] = {}
    """Where checkpoints have the replica's axis, for the arrays in which it is not the first."""
    growing: ClassVar[Mapping[str, int]] = {}
    former_names: ClassVar[Mapping[str, str]] = {}
    """These two are as in `Stateful`."""


def is_compiled(value: Any) -> bool:
    """Whether a class, or the class of an object, is written to be compiled."""
    return getattr(value, "compiled", False) is True


class Replicas[Object](Stateful):
    """Copies of a `prototype`. Each attribute of its state appears here with a `[replica]` axis.

    An attribute may also hold another compiled object, a list of like ones, or existing `Replicas`.
    """

    def __init__(
        self, prototype: Object, count: int, made: dict[int, Replicas[Any]] | None = None
    ) -> None:
        """`made` has the objects that are laid out already, so that two owners can share one."""
        declared = prototype if isinstance(prototype, Compiled) else Compiled()
        self._count, self._made = count, {} if made is None else made
        self._kept: list[Any] = [prototype]  # Whatever the table points to must stay alive.
        self._table: list[int] = []
        self._moving: dict[int, int] = {}  # The stride of each address of state, by its slot.
        self._lists: dict[int, list[Replicas[Any]]] = {}  # By where it points to their tables.
        vars(self).update(growing=declared.growing, former_names=declared.former_names)
        values = {name: _plain(value) for name, value in _attributes(prototype).items()}
        constants = {name for name in values if name[0] == "_" or name not in vars(prototype)}
        state = {
            name: np.asarray(value)
            for name, value in values.items()
            if name not in constants and isinstance(value, np.ndarray | np.generic)
        }
        _require_separate(state)
        views = _allocate(state, declared.per_replica, count)
        self._temporary, unsaved = declared.temporary, {*declared.scratch, *declared.temporary}
        self._views = [view for name, view in views.items() if name not in self._temporary]
        fields: dict[str, Field | str] = {}
        for name, value in values.items():
            fields[name], shown = self._add(name, value, views.get(name))
            if name not in constants and name not in unsaved and shown is not None:
                axis = declared.replica_axis.get(name)
                vars(self)[name] = np.moveaxis(shown, 0, axis) if axis else shown
        trusted = is_ours(type(prototype).__module__)
        self._type = ObjectType(type(prototype), fields, len(self._table), trusted)
        self._numba_type_ = ReplicasType(self._type, apart=False)
        self._address = self._keep(np.array(self._table, np.int64))

    if TYPE_CHECKING:

        def __getitem__(self, replica: int) -> Object:
            """One replica. This exists only within a kernel."""

        def __getattr__(self, name: str) -> Any: ...

    def arrays(self) -> list[NDArray[Any]]:
        """Return all state as `[replica, ...]`, that of the objects within too."""
        within = [
            array for one in self._kept if isinstance(one, Replicas) for array in one.arrays()
        ]
        return [*self._views, *within]

    def apart(self, replicas: range) -> Replicas[Object]:
        """Return some of the replicas for a kernel that stays long with each, numbered from 0.

        Each gets a table of its own, so that no access has to work out the replica's address.
        """
        kept: list[Any] = [self]
        address = _address(self._tables(np.array(replicas), kept), kept)
        kind = ReplicasType(self._type, apart=True)
        return cast(
            "Replicas[Object]", SimpleNamespace(_numba_type_=kind, _address=address, _kept=kept)
        )

    def _tables(self, replicas: Ints, kept: list[Any]) -> Ints:
        tables = np.tile(self._table, (len(replicas), 1))
        tables[:, list(self._moving)] += replicas[:, None] * np.fromiter(self._moving.values(), int)
        for slot, items in self._lists.items():
            theirs = np.stack([item._tables(replicas, kept) for item in items], axis=1)
            tables[:, slot] = _address(theirs, kept) + np.arange(len(replicas)) * theirs[0].nbytes
        return tables

    def _add(self, name: str, value: Any, view: NDArray[Any] | None) -> tuple[Field | str, Any]:
        """Enter an attribute in the table. Return its field, and what stands for it in Python."""
        slot = len(self._table)
        if view is not None:
            self._moving[slot] = view.strides[0]
            stride = 0 if name in self._temporary else view.strides[0]
            self._table += [self._keep(view), stride, *view.shape[1:]]
            kind = numba.from_dtype(view.dtype)
            kind = types.Array(kind, view.ndim - 1, "C") if view.ndim > 1 else kind
            return Field(kind, slot, False), view
        if isinstance(value, np.generic):
            self._table.append(int(value.view(np.int64) if value.itemsize == 8 else value))
            return Field(numba.from_dtype(value.dtype), slot, True), None
        if isinstance(value, np.ndarray | _Tuple):
            array = np.ascontiguousarray(value)
            self._table += [self._keep(array), 0, *array.shape]
            kind = types.Array(numba.from_dtype(array.dtype), array.ndim, "C", readonly=True)
            short = isinstance(value, _Tuple) and len(value) < 2
            return Field(kind, slot, True, len(value) if short else None), None
        if isinstance(value, Replicas) or is_compiled(value):
            child = self._child(value)
            self._include(child)
            return Field(child._type, slot, True), child
        if isinstance(value, list | tuple) and value and all(map(_is_object, value)):
            children = list(map(self._child, value))
            if len({child._type for child in children}) == 1:
                if len(children) == 1:
                    self._include(children[0])
                else:
                    tables = np.array([child._table for child in children], np.int64)
                    self._table += [self._keep(tables), len(children)]
                    self._lists[slot] = children
                return Field(ListType(children[0]._type, len(children) == 1), slot, True), children
        return (
            f"`{name}` holds a {type(value).__name__}, and compiled code can use only numbers, "
            "arrays of numbers, `briefing.rng`, and objects of compiled classes"
        ), None

    def _child(self, value: Any) -> Replicas[Any]:
        if not isinstance(value, Replicas):
            if id(value) not in self._made:
                self._made[id(value)] = Replicas(value, self._count, self._made)
            value = self._made[id(value)]
        self._kept.append(value)
        return cast("Replicas[Any]", value)

    def _include(self, child: Replicas[Any]) -> None:
        start = len(self._table)
        self._table += child._table
        self._moving |= {start + slot: stride for slot, stride in child._moving.items()}
        self._lists |= {start + slot: items for slot, items in child._lists.items()}

    def _keep(self, array: NDArray[Any]) -> int:
        return _address(array, self._kept)


def _address(array: NDArray[Any], kept: list[Any]) -> int:
    kept.append(array)
    address: int = array.__array_interface__["data"][0]
    return address


def same_type(one: Replicas[Any], other: Replicas[Any]) -> bool:
    """Whether two objects can stand in one list."""
    return bool(one._type == other._type)


class _Tuple(tuple[Any, ...]):
    """A tuple of numbers. It is a constant, whatever its name."""

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.array(list(self)) if self else np.zeros(0, np.int64)


def _is_object(value: Any) -> bool:
    return isinstance(value, Replicas) or is_compiled(value)


def _attributes(prototype: Any) -> dict[str, Any]:
    """An object's attributes, and the constants of a user's class."""
    inherited = {
        name: value
        for base in reversed(type(prototype).__mro__)
        if not issubclass(base, Compiled)
        for name, value in vars(base).items()
        if not (name.startswith("__") or callable(value))
    }
    own = dict(vars(prototype))
    if isinstance(prototype, Compiled):
        own.pop("scratch", None)
    return {**inherited, **own}


def _plain(value: Any) -> Any:
    """Turn numbers, and lists of them, into NumPy's. Leave anything else as it is."""
    if isinstance(value, np.ndarray) and value.ndim:
        return value if value.dtype.kind in "biuf" and value.dtype != np.float16 else object()
    if isinstance(value, bool | np.bool_):
        return np.bool_(value)
    if isinstance(value, float | np.floating):
        return np.float64(value)
    if isinstance(value, np.uint64):
        return value
    if isinstance(value, int | np.integer) and -(2**63) <= value < 2**63:
        return np.int64(value)
    if isinstance(value, list | tuple) and not any(map(_is_object, value)):
        try:
            array = np.array(value)
        except ValueError:  # Its rows differ in length.
            return value
        if array.dtype.kind in "biuf" and (array.size or isinstance(value, tuple)):
            return _Tuple(value) if isinstance(value, tuple) else array
    return value


def _require_separate(state: Mapping[str, NDArray[Any]]) -> None:
    for (name, array), (other_name, other) in combinations(state.items(), 2):
        if np.shares_memory(array, other):
            raise InputError(
                f"`{name}` and `{other_name}` share their memory, which the attributes of a "
                "compiled class cannot; give each its own array"
            )


def _allocate(
    state: Mapping[str, NDArray[Any]], per_replica: Collection[str], count: int
) -> dict[str, NDArray[Any]]:
    """Give each replica one block that holds all these arrays, and return views `[replica, ...]`.

    Memory that holds zeros is not touched, so the system provides it only when it is first used.
    """
    ones = {name: array[0] if name in per_replica else array for name, array in state.items()}
    offsets, size = {}, 0
    for name, one in sorted(ones.items(), key=lambda item: item[1].nbytes):
        offsets[name], size = size, size + -(-one.nbytes // 8) * 8
    size = -(-size // CACHE_LINE) * CACHE_LINE
    memory = np.zeros(count * size + 2 * CACHE_LINE, np.uint8)
    start = -memory.__array_interface__["data"][0] % CACHE_LINE
    views = {}
    for name, one in ones.items():
        strides = (size, *np.empty_like(one, order="C").strides)
        shape, offset = (count, *one.shape), start + offsets[name]
        views[name] = np.ndarray(shape, one.dtype, memory, offset, strides)
        if state[name].any():
            views[name][...] = state[name]
    return views
