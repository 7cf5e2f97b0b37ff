"""Gets a user's class or function into the process that runs it, and reports its failures."""

import hashlib
import importlib
import io
import linecache
import marshal
import pickle
import re
import secrets
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from operator import attrgetter
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any
from weakref import WeakValueDictionary

from unspoken_runtime.errors import InputError
from unspoken_runtime.user_code.import_scope import FILE_MODULE
from unspoken_runtime.user_code.module_search import is_ours as is_ours

_LOADERS = re.compile(r"(importlib|_frozen_importlib\w*|cloudpickle|contextlib)(\.|$)")
_importing: ContextVar[bool] = ContextVar("importing", default=False)
_packed_here: WeakValueDictionary[str, Any] = WeakValueDictionary()


def load_code(
    target: str, settings: dict[str, Any], source: str | None, pickled: bytes | None
) -> tuple[Any, dict[str, Any]]:
    """Run a user's code, and return its function or class with the keyword arguments for that.

    Call this, and whatever it returns, within one `import_scope.scope_for` the code.
    """
    return (import_target(target, source), settings) if pickled is None else _unpack_code(pickled)


def import_target(target: str, source: str | None) -> Any:
    """Return what `module:name` names, or `file.py:name` given that file's text."""
    file, _, name = target.rpartition(":")
    with _user_imports():
        module = importlib.import_module(file) if source is None else _run_file(file, source)
    try:
        return attrgetter(name)(module)
    except AttributeError:
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__]
        hint = f"; it defines {', '.join(own)}" if own else ""
        raise InputError(f"{file} has no `{name}`{hint}") from None


def require_no_import() -> None:
    """Refuse to start a run from code that is being loaded for one: that would never end."""
    if _importing.get():
        raise InputError(
            "its file starts a run when it is imported; "
            'put that call under `if __name__ == "__main__":`'
        )


def pack_code(code: Any, settings: dict[str, Any]) -> bytes:
    """Wrap up a class or function that was given in Python, for this process or its children."""
    token = secrets.token_hex(8)
    with suppress(TypeError):  # Not everything can be weakly referred to.
        _packed_here[token] = code
    cells: dict[str, list[str]] = {}
    packed: bytes | str
    try:
        packed = _pickled(code, cells)
    except Exception as error:  # It may hold an open device, and still run in this process.
        packed = str(error)
    return pickle.dumps((token, packed, cells, _pickled(settings, cells)))


def _unpack_code(data: bytes) -> tuple[Any, dict[str, Any]]:
    """Return the code and its settings. The process that packed it gets the very same object."""
    token, packed, cells, settings = pickle.loads(data)
    if token in _packed_here:
        return _packed_here[token], pickle.loads(settings)
    if isinstance(packed, str):
        raise InputError(
            f"code given in Python cannot be sent to another process ({packed}); "
            "pass in_process=True, or put it in a file and name that"
        )
    for file, lines in cells.items():
        _remember(file, lines)
    with _user_imports():
        return pickle.loads(packed), pickle.loads(settings)


def users_traceback(error: BaseException) -> str:
    """Format an exception without the frames through which we called the user's code."""
    frames = error.__traceback__
    while frames:
        module = frames.tb_frame.f_globals.get("__name__", "")
        if not (is_ours(module) or _LOADERS.match(module)):
            break
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
    return re.sub(rf"\b{FILE_MODULE}\.", "", text)  # The user never chose that module's name.


@contextmanager
def _user_imports() -> Iterator[None]:
    token = _importing.set(True)
    try:
        yield
    finally:
        _importing.reset(token)


def _run_file(file: str, source: str) -> ModuleType:
    """Make a new module each time, so that two seats in one process share none of its state."""
    # Named by content: the file's own name could hide an installed module, or an older edit.
    module = ModuleType(f"file_{hashlib.sha256(source.encode()).hexdigest()[:8]}")
    module.__file__ = file
    sys.modules[module.__name__] = module
    _remember(file, source.splitlines(keepends=True))
    exec(compile(source, file, "exec"), vars(module))
    return module


def _pickled(value: Any, cells: dict[str, list[str]]) -> bytes:
    """Also add to `cells` the notebook cells of its code, which tracebacks can find in no file."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            if not isinstance(part, CodeType):
                return super().reducer_override(part)
            if not Path(part.co_filename).exists():
                cells[part.co_filename] = linecache.getlines(part.co_filename)
            return marshal.loads, (marshal.dumps(part),)  # cloudpickle would drop the file's name.

    buffer = io.BytesIO()
    Pickler(buffer).dump(value)
    return buffer.getvalue()


def _remember(file: str, lines: list[str]) -> None:
    linecache.cache[file] = (sum(map(len, lines)), None, lines, file)
