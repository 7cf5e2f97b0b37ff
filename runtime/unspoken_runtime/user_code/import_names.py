"""Reads from a file's text the names of the modules that it may import."""

import ast
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import resolve_name
from pathlib import Path

LEVELS = 3
"""How far above a file, and how far down from there, `added_folders` looks."""


@lru_cache
def imported_by(text: bytes, package: str) -> tuple[str, ...]:
    """In `from a import b`, `b` may be a module too. `from a import *` gives `a` and `a.*`."""
    nodes = _nodes(text)
    importers = {"import_module", "__import__"}
    importers |= {
        n.asname or n.name for n in nodes if isinstance(n, ast.alias) and n.name in importers
    }
    names: list[str] = []
    for node in nodes:
        with suppress(ImportError):  # A relative import that leads out of its package.
            match node:
                case ast.Import():
                    names += [alias.name for alias in node.names]
                case ast.ImportFrom():
                    module = resolve_name("." * node.level + (node.module or ""), package)
                    names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
                case ast.Call(ast.Name(called) | ast.Attribute(attr=called)) if called in importers:
                    if name := _literal_argument(node, 0, "name"):
                        within = _literal_argument(node, 1, "package") or package
                        names.append(resolve_name(name, within))
                case ast.keyword("entry_point", ast.Constant(str(target))):  # Gymnasium imports it.
                    names.append(target.partition(":")[0])
    return tuple(names)


def exported_by(text: bytes, package: str) -> Iterator[str]:
    """Yield the names in `__all__`, which `from package import *` imports if they are modules."""
    for node in _nodes(text):
        match node:
            case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)):
                yield from (f"{package}.{name}" for name in map(_literal, items) if name)


def added_folders(text: bytes, file: Path) -> list[str]:
    """Guess the folders that a file adds to `sys.path`, from the names of folders in its text.

    To guess too many does no harm: they are searched only for what is imported and not found.
    """
    if b"sys.path" not in text and b"addsitedir" not in text:
        return []
    literals = (_literal(node) for node in _nodes(text) if isinstance(node, ast.Constant))
    words = dict.fromkeys(word for word in literals if word and "\0" not in word)
    names = [*words, *(word[1:] for word in words if word.startswith("/"))]
    found = folders = [*file.parents[:LEVELS], Path.cwd()]
    for _ in range(LEVELS):
        inner = (os.path.normpath(folder / name) for folder in folders for name in names)
        folders = [Path(one) for one in dict.fromkeys(inner) if os.path.isdir(one)]  # noqa: PTH112
        found = [*folders, *found]
    return list(dict.fromkeys(map(str, found)))


def _nodes(text: bytes) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(text)))
    except SyntaxError, ValueError, RecursionError:  # Importing it will say what is wrong.
        return []


def _literal_argument(call: ast.Call, position: int, keyword: str) -> str | None:
    given = [*call.args[position:], *(one.value for one in call.keywords if one.arg == keyword)]
    return _literal(given[0]) if given else None


def _literal(node: ast.expr) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
