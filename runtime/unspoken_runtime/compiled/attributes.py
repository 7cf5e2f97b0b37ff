"""What a compiled object may hold, and which of its attributes are state."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import combinations
from typing import Any, ClassVar

import numpy as np

from unspoken_runtime.errors import InputError


class Compiled:
    """The base of our own compiled classes. A user's class only says `compiled = True`."""

    compiled: ClassVar[bool] = True
    scratch: Collection[str] = ()
    """State that checkpoints leave out, since it can begin afresh without changing any move."""
    temporary: ClassVar[Collection[str]] = ()
    """Scratch that is written before it is read, in each step. A batch uses one copy for all."""
    fixed: ClassVar[Collection[str]] = ()
    """Flags that are compiled in, so that what they rule out costs nothing, and each value of
    them a compilation."""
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


def attributes_of(prototype: Any) -> dict[str, Any]:
    """An object's attributes, and the constants of a user's class."""
    if not hasattr(prototype, "__dict__"):
        raise InputError(f"{type(prototype).__name__} is compiled, so it cannot have `__slots__`")
    inherited = {
        name: value
        for base in reversed(type(prototype).__mro__)
        if not issubclass(base, Compiled)
        for name, value in vars(base).items()
        if not name.startswith("__") and (isinstance(value, staticmethod) or not callable(value))
    }
    own = dict(vars(prototype))
    if isinstance(prototype, Compiled):
        own.pop("scratch", None)
    return {**inherited, **own}


def is_state(prototype: Any, name: str) -> bool:
    """Whether an attribute can change, given that it holds a number, a list or an array."""
    return not name.startswith("_") and name in vars(prototype)


def as_numpy(value: Any) -> Any:
    """Turn a number, or a list of them, into NumPy's. Leave anything else as it is."""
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
    if isinstance(value, list) and value and not any(map(is_compiled, value)):
        try:
            array = np.array(value)
        except ValueError:  # Its rows differ in length.
            return value
        return array if array.dtype.kind in "biuf" else value
    return value


def require_separate(prototype: Any) -> None:
    """Refuse state that two attributes share, in any parts, since each would get a copy."""
    by_owner = defaultdict(list)
    for name, value, changes in _containers(prototype, (), set()):
        owner = value
        while getattr(owner, "base", None) is not None:
            owner = owner.base
        by_owner[id(owner)].append((name, value, changes))
    for group in by_owner.values():
        if any(changes for _, _, changes in group):
            for (name, one, changes), (other_name, other, also) in combinations(group, 2):
                if (changes or also) and (one is other or np.shares_memory(one, other)):
                    raise InputError(
                        f"`{name}` and `{other_name}` share their memory, which attributes of "
                        "compiled classes cannot; keep it in one, and pass it to the other's calls"
                    )


def _containers(
    part: Any, owners: tuple[int, ...], seen: set[int]
) -> Iterator[tuple[str, Any, bool]]:
    """Yield the name of each list and array within a part, its value, and whether it is state."""
    kind = type(part).__name__
    if id(part) in owners:
        raise InputError(
            f"a part of {kind} refers back to it; hand it to the part's methods instead"
        )
    if id(part) in seen:
        return
    seen.add(id(part))
    for name, value in attributes_of(part).items():
        items = value if isinstance(value, list | tuple) else [value]
        if parts := list(filter(is_compiled, items)):
            for one in parts:
                yield from _containers(one, (*owners, id(part)), seen)
        elif isinstance(value, list | np.ndarray):
            yield f"{kind}.{name}", value, is_state(part, name)
