"""Finds the user's own modules that a run imports, and makes them importable on a worker."""

import ast
import importlib
import os
import site
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from unspoken.scenario import SEAT, Table
from unspoken.sources import file_places
from unspoken_protocol.user_code import is_ours

Modules: TypeAlias = dict[Path, dict[Path, bytes]]
"""For each folder on the search path, the text of the files that are needed from within it."""

_search_path_lock = threading.Lock()


def own_modules(table: Table, named: Iterable[str]) -> Modules:
    """Follow `import` statements from the scenario's code and the `named` modules, running none.

    Installed packages are left out: a worker has its own.
    """
    files = [path for _, key, path in file_places(table) if key != "file"]
    pending = [*named, *_named_modules(table)]
    pending += [name for file in files for name in _imported_by(file.read_bytes(), "")]
    roots = [*_own_folders(), *(file.parent for file in files), Path.cwd()] if pending else []
    found: Modules = {}
    seen = {"__main__"}
    while pending:
        name = pending.pop()
        top = name.partition(".")[0]
        if name in seen or top in sys.stdlib_module_names or is_ours(top):
            continue
        seen.add(name)
        pending.append(name.rpartition(".")[0] or name)  # Its package is imported first.
        for root, file in _places(name, roots):
            with suppress(OSError):
                text = (root / file).read_bytes()
                found.setdefault(root, {})[file] = text
                pending += _imported_by(text, ".".join(file.parent.parts))
                break
    return found


@contextmanager
def importable(modules: Modules, scratch: Path) -> Iterator[None]:
    """Put the modules on the search path of this process and its children, and then forget them.

    A worker outlives a sweep, and the next one may bring other modules of the same names.
    """
    if not modules:
        yield
        return
    with _search_path_lock:
        path, present, loaded = list(sys.path), set(sys.modules), set()
        for number, (root, files) in enumerate(modules.items()):
            # Where the originals are at hand, so are the data files beside them.
            place = root if _holds(root, files) else _written(files, scratch / str(number))
            sys.path.insert(_before({root, Path.cwd()}), str(place))
            loaded |= {place / part for file in files for part in (file, *file.parents[:-1])}
        importlib.invalidate_caches()
        try:
            yield
        finally:
            sys.path[:] = path
            _forget(set(sys.modules) - present, loaded)


def _named_modules(table: Table) -> Iterator[str]:
    """The module of each `module:name`."""
    for name, section in table.items():
        if isinstance(section, dict) and (name == "environment" or SEAT.fullmatch(name)):
            target = section.get("function" if name == "environment" else "algorithm")
            module = target.rpartition(":")[0] if isinstance(target, str) else ""
            if module and not module.endswith(".py"):
                yield module


def _own_folders() -> list[Path]:
    installed = (sys.prefix, sys.base_prefix)
    libraries = [Path(prefix, "lib") for prefix in installed]
    libraries += map(Path, [*site.getsitepackages(), site.getusersitepackages()])
    folders = [Path(entry).absolute() for entry in sys.path]
    return [one for one in folders if not any(map(one.is_relative_to, libraries))]


def _places(name: str, roots: list[Path]) -> Iterator[tuple[Path, Path]]:
    stem = name.replace(".", os.sep)
    for root in roots:
        yield root, Path(stem, "__init__.py")
        yield root, Path(f"{stem}.py")


@lru_cache
def _imported_by(text: bytes, package: str) -> tuple[str, ...]:
    """In `from a import b`, `b` may be a module too."""
    names = []
    with suppress(SyntaxError, ValueError, RecursionError):  # Importing it will say what is wrong.
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and (package or not node.level):
                above = package.rsplit(".", node.level - 1)[0] if node.level else None
                module = ".".join(filter(None, [above, node.module]))
                names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return tuple(names)


def _before(folders: set[Path]) -> int:
    """Where to go on the search path so as to hide older copies in those folders."""
    hits = (index for index, entry in enumerate(sys.path) if Path(entry).absolute() in folders)
    return next(hits, len(sys.path))


def _holds(root: Path, files: dict[Path, bytes]) -> bool:
    try:
        return all((root / file).read_bytes() == text for file, text in files.items())
    except OSError:
        return False


def _written(files: dict[Path, bytes], folder: Path) -> Path:
    for file, text in files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_bytes(text)
    return folder


def _forget(names: set[str], places: set[Path]) -> None:
    """Unload those of the modules that came from these files and package folders."""
    for name in sorted(names, reverse=True):  # A package's path is found through its parent.
        if spec := getattr(sys.modules[name], "__spec__", None):
            origins = [spec.origin] if spec.origin else spec.submodule_search_locations or ()
            if any(Path(origin) in places for origin in origins):
                del sys.modules[name]
