"""Lays out many replicas of one compiled object in memory, for kernels and for checkpoints."""

from collections.abc import Collection, Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, cast

import numba
import numpy as np
from numba import types
from numpy.typing import NDArray

from unspoken_runtime.arrays import Ints
from unspoken_runtime.compiled.attributes import (
    Compiled,
    as_numpy,
    attributes_of,
    is_compiled,
    is_state,
    require_separate,
)
from unspoken_runtime.compiled.object_type import Field, ListType, ObjectType, ReplicasType
from unspoken_runtime.stateful import Stateful
from unspoken_runtime.user_code.loading import is_ours

CACHE_LINE = 64
"""Bytes. No two replicas share a line, or the threads that play them would wait for each other."""
LONGEST_TUPLE = 1000
"""numba compiles no longer one."""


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
        self._trusted = is_ours(type(prototype).__module__)
        if made is None and not self._trusted:
            require_separate(prototype)
        values = {name: as_numpy(value) for name, value in attributes_of(prototype).items()}
        state = {
            name: np.asarray(value)
            for name, value in values.items()
            if is_state(prototype, name) and isinstance(value, np.ndarray | np.generic)
        }
        views = _allocate(state, declared.per_replica, count)
        self._declared, unsaved = declared, {*declared.scratch, *declared.temporary}
        self._views = [view for name, view in views.items() if name not in declared.temporary]
        fields: dict[str, Field | str] = {}
        for name, value in values.items():
            fields[name], shown = self._add(name, value, views.get(name))
            if name not in unsaved and shown is not None:
                axis = declared.replica_axis.get(name)
                # A user's name might be one of this class's own, or begin with an underscore.
                shown_as = name if self._trusted else f"self.{name}"
                vars(self)[shown_as] = np.moveaxis(shown, 0, axis) if axis else shown
        self._type = ObjectType(type(prototype), fields, len(self._table), self._trusted)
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
            stride = 0 if name in self._declared.temporary else view.strides[0]
            self._table += [self._keep(view), stride, *view.shape[1:]]
            kind = numba.from_dtype(view.dtype)
            kind = types.Array(kind, view.ndim - 1, "C") if view.ndim > 1 else kind
            return Field(kind, slot, False), view
        if isinstance(value, np.generic):
            self._table.append(_bits(value))
            known = bool(value) if name in self._declared.fixed else None
            return Field(numba.from_dtype(value.dtype), slot, True, known), None
        if isinstance(value, np.ndarray):
            return self._add_constant_array(value), None
        if isinstance(value, tuple) and len(value) <= LONGEST_TUPLE:
            items = list(map(as_numpy, value))
            if all(isinstance(item, np.generic) for item in items):
                return self._add_tuple(items), None
        if _is_object(value):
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
                f"the objects in `{name}` differ in their classes, or in the types of their "
                "attributes, such as 0 in one and 0.5 in another"
            ), None
        return (
            f"`{name}` holds a {type(value).__name__}, and compiled code can use only numbers, "
            "arrays of numbers, `briefing.rng`, and objects of compiled classes"
        ), None

    def _add_constant_array(self, values: NDArray[Any], length: int | None = None) -> Field:
        slot, array = len(self._table), np.ascontiguousarray(values)
        self._table += [self._keep(array), 0, *array.shape]
        kind = types.Array(numba.from_dtype(array.dtype), array.ndim, "C", readonly=True)
        return Field(kind, slot, True, length=length)

    def _add_tuple(self, items: list[np.generic]) -> Field:
        """Ours have an integer for each seat, and become arrays so that their length is data."""
        if self._trusted:
            length = len(items) if len(items) < 2 else None
            return self._add_constant_array(np.array(items, np.int64), length)
        slot = len(self._table)
        self._table += map(_bits, items)
        return Field(types.Tuple([numba.from_dtype(item.dtype) for item in items]), slot, True)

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


def _is_object(value: Any) -> bool:
    return isinstance(value, Replicas) or (is_compiled(value) and not isinstance(value, type))


def _bits(number: np.generic) -> int:
    return int(number.view(np.int64) if number.itemsize == 8 else number.item())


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
