"""Compiles the functions that run once for each replica and step.

A *kernel* is a compiled function that Python calls. Neither it nor the functions and methods of
ours that it calls allocate anything. That lets numba drop reference counting, which would otherwise
cost more than the arithmetic. Each set of argument types costs a compile. Indices are not checked,
so wire data is validated before it gets here.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import FunctionType
from typing import Any, cast

import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from platformdirs import user_cache_dir

from unspoken_runtime.fingerprint import fingerprint
from unspoken_runtime.pipelines import KernelCompiler, PartCompiler

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
METHOD: dict[str, Any] = _OPTIONS | {
    "forceinline": True,
    "no_cpython_wrapper": True,
    "pipeline_class": PartCompiler,
}
"""numba's options for the methods of compiled classes, which Python never calls."""
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code between runs."""
    compiled: Any = numba.njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that kernels call, into each of them."""
    options = METHOD | {"nopython": True}
    compiler = options.pop("pipeline_class")
    return cast(Function, _Inlined(function, targetoptions=options, pipeline_class=compiler))


class _Inlined(CPUDispatcher):  # type: ignore[misc]
    """It has no machine code of its own, so a call from Python makes a kernel of it."""

    @cached_property
    def _kernel(self) -> Any:
        return kernel(self.py_func)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._kernel(*arguments, **keywords)


def seldom[Function: Callable[..., Any]](method: Function) -> Function:
    """Mark a method of a compiled class that most steps do without.

    It is not copied into its callers, which keeps the loop short and quick to compile.
    """
    vars(method)["options"] = {"forceinline": False}
    return method


@inlined
def natural(number: int) -> int:
    """Return a number that is not negative. As an index, it then needs no test of its sign."""
    return number & 0x3FFF_FFFF_FFFF_FFFF


def allowed_threads() -> int:
    """Return `NUMBA_NUM_THREADS` if it is set, or else the number of cores that may be used."""
    return int(numba.config.NUMBA_NUM_THREADS)


def renamed(function: FunctionType, name: str) -> FunctionType:
    """Copy a function, with its globals, under a name that no other code has.

    Machine code is linked by name, and the cache must not need a user's module to load it.
    """
    names = function.__globals__ | {"__name__": __name__}
    copy = FunctionType(function.__code__, names, name, function.__defaults__, function.__closure__)
    copy.__qualname__ = name
    return copy


class _Cache(NullCache):  # type: ignore[misc]
    """One kernel's machine code. Whatever is wrong with the cache costs a compile and no more.

    numba's own cache numbers its files through an index, so two kinds of processor can claim one
    file, and it runs what it reads unchecked. Here an entry is one file, named after all that its
    code depends on. It begins with a checksum, so one that is torn is compiled and written again.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._folder = Path(numba.config.CACHE_DIR or user_cache_dir("unspoken"))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Unlike numba, do not ready the compiler first, which takes each process 0.3 s."""
        try:
            content = self._file(sig, target_context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, entry = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(entry).digest():
            return None
        if not all(getattr(kind, "all_trusted", True) for kind in sig):
            target_context.refresh()  # A user's code may need numba's allocator and library.
            rtsys.initialize(target_context)
        return CompileResult._rebuild(target_context, *pickle.loads(entry))

    def save_overload(self, sig: Any, cres: Any) -> None:
        names = [variable.name for variable in cres.library._final_module.global_variables]
        recursive = any(name.startswith(".numba.unresolved") for name in names)
        if recursive or cres.library.has_dynamic_globals:  # It needs addresses in this process.
            return
        entry = serialize.dumps(cres._reduce())
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            self._file(sig, cres.codegen).write_bytes(hashlib.sha256(entry).digest() + entry)

    def _file(self, signature: Any, codegen: Any) -> Path:
        key = (
            (fingerprint(self._function, repr(METHOD)), signature),
            codegen.magic_tuple(),  # The system, and the processor's model and features.
            (numba.__version__, sys.implementation.cache_tag, numba.config.BOUNDSCHECK),
        )
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
        return self._folder / f"{self._function.__name__}-{digest}.nbc"
