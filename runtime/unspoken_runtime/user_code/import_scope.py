"""Gives each piece of a user's code the modules that it would have in a process of its own.

Python has one `sys.modules`, so two learners in one process cannot both hold a module `config`.
Each therefore has a scope. While its code runs, its own modules stand in `sys.modules` under their
real names, where `pickle` and Gymnasium find them too. Afterwards the caller's are put back.
"""

import importlib
import re
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partialmethod
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any, NamedTuple

from unspoken_runtime.user_code.module_search import extended, folder_of, is_own, locate

FILE_MODULE = r"file_[0-9a-f]{8}"
"""The name of the module that is made of the file which a scenario names."""

_lock = threading.RLock()
"""Threads share `sys.modules`, so they take turns."""
_open: list[_OwnModules] = []
"""The scopes whose code is running, the outermost first."""
_sole_role = False
_is_file_module = re.compile(FILE_MODULE).fullmatch


class ImportScope:
    """That of code given in Python, which belongs to the caller and shares the caller's modules."""

    def call[Value](self, function: Callable[..., Value], *arguments: Any) -> Value:
        """Call a function within the scope. Ctrl-C at any moment leaves nothing swapped."""
        return function(*arguments)

    @contextmanager
    def entered(self) -> Iterator[None]:
        yield

    def subclass[Value](self, base: type[Value], *methods: str) -> type[Value]:
        """Return a subclass in which these methods run within the scope."""

        def scoped(instance: Value, name: str, *arguments: Any) -> Any:
            return self.call(getattr(base, name), instance, *arguments)

        return type(base.__name__, (base,), {name: partialmethod(scoped, name) for name in methods})


def scope_for(target: str, pickled: bytes | None) -> ImportScope:
    """Return a new scope for `file.py:name`, `module:name` or code given in Python."""
    return _OwnModules(target) if pickled is None else ImportScope()


@contextmanager
def sole_role() -> Iterator[None]:
    """While a process plays just one role, its scope stays open, for the user's own threads."""
    global _sole_role
    _sole_role = True
    try:
        yield
    finally:
        _sole_role = False
        for scope in _open[:1]:
            scope.leave()


def callers_path() -> list[str]:
    """Return `sys.path` with no scope's folders in it, whatever another thread is running."""
    path = sys.path
    for scope in _open[:1]:
        path = saved.path if (saved := scope.saved) else path
    return list(path)


class _Saved(NamedTuple):
    path: list[str]
    modules: dict[str, ModuleType]


class _OwnModules(ImportScope):
    """While it is open it is also the first of Python's finders."""

    def __init__(self, target: str) -> None:
        importlib.invalidate_caches()  # A file may be newer than the listing of its folder.
        self._folder = folder_of(target)
        self._path = extended(callers_path(), self._folder)
        self._modules: dict[str, ModuleType] = {}
        self._own: dict[str, bool] = {}
        """For each top-level name that has been met, whether it is a module of this scope's."""
        self._hidden: list[str] = []
        """The caller's modules of those names."""
        # Searching `sys.modules` takes longer than a step, so it is done when its size has changed.
        self._size_outside = self._size_inside = -1
        self._swapped = False
        self.saved: _Saved | None = None
        """What the caller had. None while the scope is closed."""
        self._permanent = _sole_role and not _open
        if self._permanent:
            self._enter()

    def call[Value](self, function: Callable[..., Value], *arguments: Any) -> Value:
        if self._permanent:
            return function(*arguments)
        with _lock:
            if self.saved:
                return function(*arguments)
            try:
                self._enter()
                return function(*arguments)
            finally:
                try:
                    self.leave()
                finally:
                    if self.saved:  # It was interrupted.
                        self.leave()

    @contextmanager
    def entered(self) -> Iterator[None]:
        with _lock:
            if self.saved:
                yield
                return
            try:
                self._enter()
                yield
            finally:
                self.leave()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Find the scope's own modules, and leave all others to Python."""
        if _open[-1:] != [self]:
            return None
        if path is None:
            spec = self._own_spec(name, sys.path)
            self._own[name] = spec is not None
        else:
            spec = PathFinder.find_spec(name, path) if self._holds(name) else None
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            spec.loader = _FromSource(name, spec.origin)
        self._size_inside = -1
        return spec

    def _own_spec(self, name: str, path: Sequence[str]) -> ModuleSpec | None:
        spec = locate(name, self._folder, path)
        return spec if spec and is_own(spec, self._folder) else None

    def _holds(self, name: str) -> bool:
        return self._own.get(name.partition(".")[0]) or bool(_is_file_module(name))

    def _own_among(self, names: list[str]) -> list[str]:
        for top in {name.partition(".")[0] for name in names} - self._own.keys():
            self._own[top] = self._own_spec(top, self._path) is not None
        return list(filter(self._holds, names))

    def _enter(self) -> None:
        modules = sys.modules
        if len(modules) != self._size_outside:
            names = list(modules)
            self._hidden, self._size_outside = self._own_among(names), len(names)
        taken = (*self._hidden, *self._modules)
        self.saved = _Saved(sys.path, {name: modules[name] for name in taken if name in modules})
        _open.append(self)
        for name in self.saved.modules:
            del modules[name]
        modules.update(self._modules)
        sys.path = self._path
        sys.meta_path.insert(0, self)
        self._swapped = True

    def leave(self) -> None:
        """Undo as much of `_enter` as was done. It may be begun again after an interruption."""
        modules = sys.modules
        if self.saved is None:
            return
        if self._swapped:
            self._path = sys.path  # The user's code may have set another.
            if len(modules) != self._size_inside:
                self._modules = {name: modules[name] for name in self._own_among(list(modules))}
                self._size_inside = len(modules)
            self._swapped = False
        for name in self._modules:
            modules.pop(name, None)
        modules.update(self.saved.modules)
        sys.path = self.saved.path
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        if self in _open:
            _open.remove(self)
        self.saved = None


class _FromSource(SourceFileLoader):
    """Uses no `.pyc` file, which misses an edit that keeps the file's size and second."""

    def path_stats(self, path: str) -> dict[str, Any]:
        raise OSError  # Python then neither reads nor writes one.
