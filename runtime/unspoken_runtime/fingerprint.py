"""Hashes a function with all that numba would compile into it, to key the cache of machine code.

numba itself notices edits to a kernel's own file only, and would go on running an old callee.
"""

import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher


def fingerprint(*values: Any) -> str:
    """Hash functions and constants. The result is the same in every process."""
    digest = hashlib.sha256()
    for part in _parts(values, set()):
        digest.update(part.encode(errors="backslashreplace") + b"\0")
    return digest.hexdigest()[:24]


def python_function(value: Any) -> FunctionType | None:
    """Return the function itself, or the one that numba's decorator has wrapped."""
    inner = value.py_func if isinstance(value, Dispatcher) else value
    return inner if isinstance(inner, FunctionType) else None


def names_in(code: CodeType) -> list[str]:
    """List the globals and attributes that a function's code names, comprehensions included."""
    nested = [names_in(part) for part in code.co_consts if isinstance(part, CodeType)]
    return sorted({*code.co_names}.union(*nested))


def _parts(value: Any, seen: set[Any]) -> Iterator[str]:
    if isinstance(value, tuple | list):
        yield f"{len(value)} {getattr(value, '_fields', '')}"
        for item in value:
            yield from _parts(item, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, CodeType):
        yield f"{value.co_qualname} {value.co_code.hex()} {value.co_names} {value.co_varnames}"
        yield from _parts(value.co_consts, seen)
    elif function := python_function(value) or python_function(getattr(value, "_defn", None)):
        yield function.__qualname__
        if function not in seen:
            seen.add(function)
            yield from _parts(_inputs(function), seen)
    elif isinstance(value, type):
        members = [(name, item.value) for name, item in getattr(value, "__members__", {}).items()]
        yield f"{value.__qualname__} {getattr(value, '_fields', '')} {members}"
    elif isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype | None):
        yield repr(value)
    else:
        yield str(getattr(value, "__name__", type(value).__name__))


def _inputs(function: FunctionType) -> list[Any]:
    """Its code and where that stands, and each value that it takes from outside."""
    code, names = function.__code__, names_in(function.__code__)
    inputs: list[Any] = [code, code.co_filename, code.co_firstlineno, code.co_linetable]
    if function.__module__.partition(".")[0] in ("numba", "numpy", "llvmlite"):
        return inputs
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    found += [cell.cell_contents for cell in function.__closure__ or ()]
    for value in found:  # The list grows by what `module.name` finds.
        if isinstance(value, ModuleType):
            members = [vars(value)[name] for name in names if name in vars(value)]
            found += [one for one in members if not any(one is other for other in found)]
    return [*inputs, function.__defaults__, found]
