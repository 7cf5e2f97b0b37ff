"""Gets a user's class or function into the process that runs it, and reports its failures."""

import hashlib
import linecache
import pickle
import pkgutil
import secrets
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakValueDictionary

from unspoken_protocol.errors import InputError

_CALLERS = ("unspoken", "pkgutil", "importlib", "_frozen_importlib")
"""How the names begin of the modules through which a user's code is reached."""
_packed_here: WeakValueDictionary[str, Any] = WeakValueDictionary()


def import_target(target: str, source: str | None) -> Any:
    """Return what `module:name` names, or `file.py:name` given that file's text."""
    file, _, name = target.rpartition(":")
    if (folder := str(Path(file).absolute().parent)) not in sys.path:
        sys.path.append(folder)  # For the file's neighbours, or a module in the working folder.
    if source is None:
        return pkgutil.resolve_name(target)
    # Named by content: the file's own name could hide an installed module, or an older edit.
    digest = hashlib.sha256(source.encode()).hexdigest()
    module = ModuleType(f"file_{digest[:8]}")
    module.__file__ = file
    sys.modules[module.__name__] = module
    _remember(file, source.splitlines(keepends=True))
    exec(compile(source, file, "exec"), vars(module))
    if not hasattr(module, name):
        raise ImportError(f"{file} defines no `{name}`")
    return getattr(module, name)


def pack_code(code: Any, settings: dict[str, Any]) -> bytes:
    """Wrap up a class or function that was given in Python, for this process or its children."""
    import cloudpickle

    token = secrets.token_hex(8)
    with suppress(TypeError):  # Not everything can be weakly referred to.
        _packed_here[token] = code
    try:
        packed = cloudpickle.dumps(code)
    except Exception as error:  # It may hold an open device, and still run in this process.
        packed = str(error)
    return bytes(cloudpickle.dumps((token, packed, _cells_of(code), settings)))


def unpack_code(data: bytes) -> tuple[Any, dict[str, Any]]:
    """Return the code and its settings. The process that packed it gets the very same object."""
    token, packed, cells, settings = pickle.loads(data)
    if token in _packed_here:
        return _packed_here[token], settings
    if isinstance(packed, str):
        raise InputError(
            f"code given in Python cannot be sent to another process ({packed}); "
            "pass in_process=True, or put it in a file and name that"
        )
    for file, lines in cells.items():
        _remember(file, lines)
    return pickle.loads(packed), settings


def users_traceback(error: BaseException) -> str:
    """Format an exception without the frames through which we called the user's code."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(_CALLERS):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def _cells_of(code: Any) -> dict[str, list[str]]:
    """The text of the notebook cells that define it, which tracebacks can find in no file."""
    parts = [code, *(part for base in getattr(code, "__mro__", ()) for part in vars(base).values())]
    files = {part.__code__.co_filename for part in parts if hasattr(part, "__code__")}
    return {file: linecache.getlines(file) for file in files if not Path(file).exists()}


def _remember(file: str, lines: list[str]) -> None:
    linecache.cache[file] = (sum(map(len, lines)), None, lines, file)
