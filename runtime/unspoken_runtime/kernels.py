"""Compiles the functions that run once for each replica and step.

A kernel allocates nothing: its caller hands it every array, results and scratch space included.
That lets numba drop reference counting, which would otherwise cost more than the arithmetic.
Call a kernel with one set of argument types only, since each set costs a compile. Indices are not
checked, so wire data is validated before it gets here.
"""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from platformdirs import user_cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "nogil": True}
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_config: Any = numba.config
_fingerprints: dict[str, str] = {}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code between runs."""
    compiled: Any = numba.njit(**_OPTIONS)(function)
    compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a function that kernels call, into each of them."""
    _fingerprint(function)
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


class _Cache(NullCache):
    """One kernel's machine code. Whatever is wrong with the cache costs a compile and no more.

    numba's own cache numbers its files through an index, so two kinds of processor can claim one
    file, and it runs what it reads unchecked. Here an entry is one file, named after all that its
    code depends on. It begins with a checksum, so one that is torn is compiled and written again.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        root = Path(_config.CACHE_DIR or user_cache_dir("unspoken"))
        self._folder = root / _fingerprint(function)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Unlike numba, do not ready the compiler first, which takes each process 0.3 s."""
        try:
            content = self._file(sig, target_context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, entry = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != hashlib.sha256(entry).digest():
            return None
        return cast(Any, CompileResult)._rebuild(target_context, *pickle.loads(entry))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # It holds addresses within this process.
            return
        entry = serialize.dumps(cres._reduce())
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            self._file(sig, cres.codegen).write_bytes(hashlib.sha256(entry).digest() + entry)

    def _file(self, signature: Any, codegen: Any) -> Path:
        function, code = self._function, self._function.__code__
        key = (
            (function.__module__, code.co_filename, code.co_firstlineno, signature),
            serialize.dumps([cell.cell_contents for cell in function.__closure__ or ()]),
            codegen.magic_tuple(),  # The system, and the processor's model and features.
            (numba.__version__, sys.implementation.cache_tag, _config.BOUNDSCHECK),
        )
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
        return self._folder / f"{function.__name__}-{digest}.nbc"


def _fingerprint(function: Callable[..., Any]) -> str:
    """Hash a function's file with the files of compiled code that it imports from.

    numba notices edits to a kernel's own file only, and would go on running an old callee.
    """
    module = function.__module__
    if module not in _fingerprints:
        modules = {getattr(value, "__module__", None) for value in function.__globals__.values()}
        inherited = "".join(sorted(mark for home, mark in _fingerprints.items() if home in modules))
        source = Path(inspect.getfile(function)).read_bytes()
        _fingerprints[module] = hashlib.sha256(source + inherited.encode()).hexdigest()[:16]
    return _fingerprints[module]
