"""Hashes a scenario, with any code that was given in Python, alike in every process.

A pickle will not do: that of a notebook's class has a random number and its cell's file name.
"""

import dis
import hashlib
import io
import json
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

_INCIDENTAL = {"__dict__", "__firstlineno__", "__slotnames__", "__weakref__", "_abc_impl"}
"""What Python itself adds to a class."""


@dataclass(frozen=True)
class Fingerprint:
    digest: str
    modules: frozenset[str]
    """The modules that its code refers to by name. Their text is not in the digest."""


def fingerprint(value: Any) -> Fingerprint:
    modules: set[str] = set()

    def digest_of(thing: object) -> str:
        stream = io.BytesIO()
        try:
            _CanonicalPickler(stream, modules).dump(thing)
        except Exception:  # Such as data that holds itself. It then never counts as unchanged.
            return secrets.token_hex()
        return hashlib.sha256(stream.getvalue()).hexdigest()

    try:
        text = json.dumps(value, sort_keys=True, default=digest_of)
    except TypeError, ValueError:  # JSON cannot take its keys.
        text = digest_of(value)
    return Fingerprint(hashlib.sha256(text.encode()).hexdigest(), frozenset(modules))


class _CanonicalPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes what decides an object's behaviour, and nothing about where it was defined."""

    def __init__(self, stream: io.BytesIO, modules: set[str]) -> None:
        super().__init__(stream)
        self.fast = True  # Otherwise the bytes depend on which equal objects are the same one.
        self._modules = modules
        self._met: dict[object, int] = {}

    def persistent_id(self, thing: Any) -> object:
        if isinstance(thing, ModuleType):
            self._modules.add(thing.__name__)
            return thing.__name__
        if isinstance(thing, set | frozenset):
            return sorted(thing, key=repr)
        if type(thing) is dict and "__firstlineno__" in thing:
            return _members(thing)  # From Python 3.14, annotations hold their class's namespace.
        if isinstance(thing, CodeType):
            return thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames
        if isinstance(thing, type | FunctionType):
            return self._canonical(thing)
        if callable(thing) and hasattr(thing, "__wrapped__"):  # As by numba, or in a cache.
            return [thing.__wrapped__]
        return None

    def _canonical(self, code: type | FunctionType) -> object:
        if code.__module__ not in ("__main__", None) and "<" not in code.__qualname__:
            self._modules.add(code.__module__)
            return f"{code.__module__}:{code.__qualname__}"
        if code in self._met:
            return self._met[code]
        self._met[code] = len(self._met)
        if isinstance(code, type):
            return code.__qualname__, code.__bases__, _members(vars(code))
        names = sorted(set(_global_names(code.__code__)) & set(code.__globals__))
        used = {name: code.__globals__[name] for name in names}
        return code.__code__, code.__defaults__, code.__kwdefaults__, code.__closure__, used


def _members(namespace: Mapping[str, Any]) -> dict[str, Any]:
    return {name: one for name, one in namespace.items() if name not in _INCIDENTAL}


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _global_names(instruction.argval)
