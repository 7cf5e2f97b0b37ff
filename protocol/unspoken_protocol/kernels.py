"""Compiles the functions that run once for each replica and step.

A kernel allocates nothing: its caller hands it every array, results and scratch space included.
That lets numba drop reference counting, which would otherwise cost more than the arithmetic.
Call a kernel with one set of argument types only, since numba's cache has no lock between
signatures. Indices are not checked, so wire data is validated before it gets here.
"""

import hashlib
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from platformdirs import user_cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "nogil": True}
_config: Any = numba.config
_fingerprints: dict[str, str] = {}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code between runs."""
    compiled: Any = numba.njit(**_OPTIONS)(function)
    users_choice = _config.CACHE_DIR
    root = Path(users_choice or user_cache_dir("unspoken"))
    _config.CACHE_DIR = str(root / _fingerprint(function))
    try:
        compiled._cache = cast(Any, _QuickCache)(function)
    finally:
        _config.CACHE_DIR = users_choice
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a function that kernels call, into each of them."""
    _fingerprint(function)
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


class _QuickCache(FunctionCache):
    """Loads machine code without readying the compiler, which takes each process 0.3 s."""

    def load_overload(self: Any, sig: Any, target_context: Any) -> Any:
        return self._load_overload(sig, target_context)


def _fingerprint(function: Callable[..., Any]) -> str:
    """Hash a function's file with the files of compiled code that it imports from.

    numba notices edits to a kernel's own file only, and would go on running an old callee.
    """
    module = function.__module__
    if module not in _fingerprints:
        homes = {getattr(value, "__module__", None) for value in function.__globals__.values()}
        inherited = "".join(sorted(mark for home, mark in _fingerprints.items() if home in homes))
        source = Path(inspect.getfile(function)).read_bytes()
        _fingerprints[module] = hashlib.sha256(source + inherited.encode()).hexdigest()[:16]
    return _fingerprints[module]
