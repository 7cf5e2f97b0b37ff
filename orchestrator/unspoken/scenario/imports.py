"""Finds the user's own modules that a run imports, and makes them importable on a worker."""

import importlib
import os
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from pathlib import Path

from unspoken.scenario.keys import SEAT, Table
from unspoken.scenario.source import file_places
from unspoken_runtime.user_code.import_names import added_folders, exported_by, imported_by
from unspoken_runtime.user_code.import_scope import callers_path
from unspoken_runtime.user_code.module_search import (
    COPIES,
    copy_of,
    extended,
    is_in_library,
    locate,
)

type Modules = dict[Path, dict[Path, bytes]]
"""For each folder in which modules are found, the text of the files that are needed from it."""

_search_path_lock = threading.Lock()


def own_modules(table: Table, named: Iterable[str]) -> Modules:
    """Follow the imports of the scenario's code and of the `named` modules, running none.

    Each file's imports are looked for as its run looks for them, so two folders may each give a
    module of one name. Installed packages are left out, unless they are editable.
    """
    files = [path.absolute() for _, key, path in file_places(table) if key != "file"]
    found: Modules = {}
    for start in [None, *files]:
        for root, file, text in _followed(start, [*named, *_named_modules(table)]):
            found.setdefault(root, {})[file] = text
    return found


def searched_folders() -> tuple[Path, ...]:
    """Return the folders that all code of this process may import from, in their order."""
    return tuple(dict.fromkeys(Path(entry).absolute() for entry in extended(callers_path(), None)))


@contextmanager
def importable(modules: Modules, searched: Sequence[Path], scratch: Path) -> Iterator[None]:
    """Let this process and its children import the modules as their sender does, for a while.

    Only the sender's `searched` folders go on the search path. Any other is a file's own, which
    no other seat may see. A worker outlives a sweep, so the modules are then forgotten.
    """
    if not modules:
        yield
        return
    with _search_path_lock:
        path, present, loaded = list(sys.path), set(sys.modules), set()
        # Where the originals are at hand, so are the data files beside them.
        places = {
            root: root if _holds(root, files) else _written(files, copy_of(root, scratch))
            for root, files in modules.items()
        }
        if scratch.exists():
            os.environ[COPIES] = str(scratch)
        for root in filter(modules.__contains__, searched):
            place, files = places[root], modules[root]
            sys.path.insert(_before({root, Path.cwd()}), str(place))
            loaded |= {place / part for file in files for part in (file, *file.parents[:-1])}
        importlib.invalidate_caches()
        try:
            yield
        finally:
            os.environ.pop(COPIES, None)
            sys.path[:] = path
            _forget(set(sys.modules) - present, loaded)


def _named_modules(table: Table) -> Iterator[str]:
    """The module of each `module:name`, which a Gymnasium id may also be."""
    for name, section in table.items():
        if isinstance(section, dict) and (name == "environment" or SEAT.fullmatch(name)):
            for key in ("function", "id") if name == "environment" else ("algorithm",):
                target = section.get(key)
                module = target.rpartition(":")[0] if isinstance(target, str) else ""
                if module and not module.endswith(".py"):
                    yield module


def _followed(start: Path | None, names: Sequence[str]) -> Iterator[tuple[Path, Path, bytes]]:
    """Yield the folder, the relative file and the text of each module that is imported.

    Begin with the imports of the file `start`, or if there is none, with the modules in `names`.
    """
    folder = start and start.parent
    path = extended(callers_path(), folder)
    if start:
        text = start.read_bytes() if start.exists() else b""  # A sweep's worker lacks the file.
        names, path = imported_by(text, ""), path + added_folders(text, start)
    if names:
        importlib.invalidate_caches()  # A file may be newer than the listing of its folder.
    pending, seen = list(names), set()
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        pending.append(name.rpartition(".")[0] or name)  # Its package is imported first.
        module = name.removesuffix(".*")
        if (origin := _file_of(module, folder, path)) is None:
            continue
        root = origin.parents[module.count(".") + (origin.stem == "__init__")]
        with suppress(OSError):  # It may lie in an archive.
            file, text = origin.relative_to(root), origin.read_bytes()
            yield root, file, text
            if file.suffix == ".py":
                path += added_folders(text, origin)
                pending += imported_by(text, ".".join(file.parent.parts))
                pending += exported_by(text, module) if name != module else ()


def _file_of(name: str, folder: Path | None, path: list[str]) -> Path | None:
    top, *parts = name.split(".")
    spec = locate(top, folder, path) if top else None
    if spec is None or is_in_library(spec, folder):
        return None
    for part in parts:
        spec = PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
        if spec is None:
            return None
    return Path(spec.origin).absolute() if spec.origin else None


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
