"""Imports a user's class or function, and reports its failures with the user's own traceback."""

import hashlib
import linecache
import pkgutil
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any


def import_target(target: str, source: str | None) -> Any:
    """Return what `module:name` names, or `file.py:name` given that file's text."""
    file, _, name = target.rpartition(":")
    if (folder := str(Path(file).absolute().parent)) not in sys.path:
        sys.path.append(folder)  # For the file's neighbours, or a module in the working folder.
    if source is None:
        return pkgutil.resolve_name(target)
    # Named by content: the file's own name could hide an installed module, or an older edit.
    module = ModuleType(f"{Path(file).stem}_{hashlib.sha256(source.encode()).hexdigest()[:8]}")
    module.__file__ = file
    sys.modules[module.__name__] = module
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    exec(compile(source, file, "exec"), vars(module))
    if not hasattr(module, name):
        raise ImportError(f"{file} defines no `{name}`")
    return getattr(module, name)


def users_traceback(error: BaseException) -> str:
    """Format an exception without the frames through which we called the user's code."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__", "") in _OUR_PACKAGES:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


_OUR_PACKAGES = ("unspoken_protocol", "unspoken_learning", "unspoken_environment", "unspoken")
