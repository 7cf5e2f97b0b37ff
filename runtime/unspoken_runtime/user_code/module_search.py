"""Says where an `import` in a user's code leads, without running anything.

The order is: the standard library and installed packages, then the folder of the file that the
scenario names, then the rest of the search path. What is not installed is the user's *own*.
"""

import hashlib
import os
import re
import site
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

COPIES = "UNSPOKEN_COPIES"
"""On a sweep's worker, this variable says where the copies of folders are that the worker lacks."""

_OURS = re.compile(r"unspoken(_(runtime|protocol|learning|leader|follower|environment))?(\.|$)")
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}


def is_ours(module: str) -> bool:
    return _OURS.match(module) is not None


def folder_of(target: str) -> Path | None:
    """Return where the neighbours of `file.py:name` are, or None for `module:name`."""
    file = target.rpartition(":")[0]
    if not file.endswith(".py"):
        return None
    folder = Path(file).absolute().parent
    if COPIES in os.environ and (copy := copy_of(folder, Path(os.environ[COPIES]))).is_dir():
        return copy
    return folder


def copy_of(folder: Path, copies: Path) -> Path:
    """Every seat learns where the copies are, so their names tell nothing of the originals."""
    return copies / hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]


def extended(path: Sequence[str], folder: Path | None) -> list[str]:
    """Add a file's folder and the working folder, last, so that they hide nothing installed."""
    return [*path, *(str(one) for one in (folder, Path.cwd()) if one and str(one) not in path)]


def locate(name: str, folder: Path | None, path: Sequence[str]) -> ModuleSpec | None:
    """Find a top-level module. Return None if it is Python's or ours, or is not on the path."""
    if name in sys.stdlib_module_names or name == "__main__" or is_ours(name):
        return None
    usual = PathFinder.find_spec(name, path)
    if folder is None or (usual and not is_own(usual, folder)):
        return usual
    beside = PathFinder.find_spec(name, [str(folder)])
    if beside is None or beside.origin:
        return beside or usual
    # A folder with no `__init__.py` may hold a part of a package, or only data.
    if usual and usual.origin and not any((folder / name).rglob("*.py")):
        return usual
    parts = [str(folder / name), *(places_of(usual) if usual and not usual.origin else ())]
    beside.submodule_search_locations = list(dict.fromkeys(parts))
    return beside


def places_of(spec: ModuleSpec) -> list[str]:
    """Return a package's folders, or else a module's file."""
    return list(spec.submodule_search_locations or [spec.origin or ""])


def is_own(spec: ModuleSpec, folder: Path | None) -> bool:
    """An editable install counts as installed, unless it is the project that holds the folder."""
    for root in (Path(place).absolute().parent for place in places_of(spec)):
        if root in _editable_folders() and not (folder and folder.is_relative_to(root)):
            return False
    return not is_in_library(spec, folder)


def is_in_library(spec: ModuleSpec, folder: Path | None) -> bool:
    """Whether a top-level module came with Python, or was copied to its place by an installer."""
    return any(
        (root != folder and _is_library(root)) or spec.name in _installed_in(root)
        for root in (Path(place).absolute().parent for place in places_of(spec))
    )


@cache
def _is_library(root: Path) -> bool:
    libraries = [Path(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix)]
    return any(map(root.is_relative_to, libraries)) or not _PACKAGE_FOLDERS.isdisjoint(root.parts)


@cache
def _installed_in(root: Path) -> frozenset[str]:
    """The top-level names that `pip install --target` has put in a folder."""
    names: set[str] = set()
    with suppress(OSError):
        for record in root.glob("*.dist-info/RECORD"):
            names.update(re.findall(r"^\w+", record.read_text(errors="replace"), re.MULTILINE))
    return frozenset(names)


@cache
def _editable_folders() -> frozenset[Path]:
    """The folders that `.pth` files add to the search path, as `pip install -e` has them do."""
    folders: set[Path] = set()
    for library in map(Path, [*site.getsitepackages(), site.getusersitepackages()]):
        with suppress(OSError):
            for file in library.glob("*.pth"):
                lines = filter(None, map(str.strip, os.fsdecode(file.read_bytes()).splitlines()))
                folders.update(Path(os.path.normpath(library / line)) for line in lines)
    return frozenset(folders)
