"""Compiles a user's methods. They may allocate, each index is checked, and errors name a line."""

import linecache
import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

import numba
from numba import types
from numba.core import ir
from numba.core.callconv import CPUCallConv
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.cpu import CPUContext
from numba.core.errors import NumbaError, TypingError, UnsupportedBytecodeError
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

from unspoken_runtime.errors import InputError
from unspoken_runtime.fingerprint import fingerprint, names_in, python_function
from unspoken_runtime.kernels import METHOD, renamed

_NOISE = re.compile(r"Failed in |During:|File \"|Pass |$")
"""The lines of numba's messages that tell of its own workings, or of the place."""


def checked(function: FunctionType, done: dict[Any, Any] | None = None) -> Any:
    """Compile a `renamed` function, and likewise the plain or compiled functions that it names."""
    done = {} if done is None else done
    options = METHOD | {"_nrt": True, "boundscheck": True, "pipeline_class": _Compiler}
    compiled = done[function.__code__] = numba.njit(**options)(function)
    for name in names_in(function.__code__):
        callee = python_function(function.__globals__.get(name))
        if callee and callee.__module__.partition(".")[0] not in ("numba", "numpy", "random"):
            function.__globals__[name] = done.get(callee.__code__) or checked(
                renamed(callee, f"{callee.__name__}_{fingerprint(callee)}"), done
            )
    return compiled


@contextmanager
def naming_the_line(trusted: bool) -> Iterator[None]:
    """Turn numba's complaint about a user's code into an InputError that says where, and why."""
    try:
        yield
    except (NumbaError, UnsupportedBytecodeError) as error:
        if trusted:  # numba would try each caller again, which doubles the wait at every level.
            raise TypeError(str(error)) from None
        raise InputError(f"it cannot be compiled{_place(error)}{_reason(error)}") from None


def _place(error: Exception) -> str:
    loc = getattr(error, "loc", None)
    if not (loc and loc.line):
        return ": "
    line = linecache.getline(loc.filename, loc.line).strip()
    return f" at {loc.filename}, line {loc.line}:\n    {line}\n"


def _reason(error: Exception) -> str:
    """The first sentence of numba's message that is not about its own workings."""
    text = re.sub(r"\x1b\[\d+m|_[0-9a-f]{24}", "", str(error))
    text = re.sub(r" of function Function\(.*\) found for signature:\s*>>>", " found for", text)
    return next(line for line in map(str.strip, text.splitlines()) if not _NOISE.match(line))


class _CallsWithLines(CPUCallConv):  # type: ignore[misc]
    """Gives a traceback to the exceptions that numba raises by itself, such as an IndexError."""

    def return_user_exc(
        self, builder: Any, exc: Any, exc_args: Any = None, loc: Any = None, func_name: Any = None
    ) -> Any:
        lower = self.context.lower
        if builder is lower.builder:  # It is not within one of numba's own functions.
            loc, func_name = lower.loc, lower.func_ir.func_id.code.co_name
        return super().return_user_exc(builder, exc, exc_args, loc, func_name)


class _Context(CPUContext):  # type: ignore[misc]
    call_conv = property(_CallsWithLines)


class _Lower(Lower):  # type: ignore[misc]
    def pre_lower(self) -> None:
        self.context.__class__, self.context.lower = _Context, self  # It is this function's copy.
        super().pre_lower()

    def lower_inst(self, inst: Any) -> Any:
        if isinstance(inst, ir.SetAttr):
            self._require_assignable(inst)
        return super().lower_inst(inst)

    def _require_assignable(self, inst: Any) -> None:
        name, given = inst.attr, types.unliteral(self.typeof(inst.value.name))
        field = getattr(self.typeof(inst.target.name), "fields", {}).get(name)
        if field is None:
            return
        if field.constant:
            raise TypingError(
                f"`{name}` is a constant. Only numbers and arrays that `__init__` puts in "
                "attributes with no leading underscore can change",
                inst.loc,
            )
        kinds = [types.Boolean, types.Integer, types.Float]
        held, put = (
            next((rank for rank, kind in enumerate(kinds) if isinstance(one, kind)), len(kinds))
            for one in (getattr(field.type, "dtype", field.type), getattr(given, "dtype", given))
        )
        if put > held:
            raise TypingError(
                f"`{name}` holds {field.type}, which has no room for {given}; "
                "give it a first value of that kind in `__init__`, such as 0.0 in place of 0",
                inst.loc,
            )


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):  # type: ignore[misc]
    _name = "lowering_with_lines"

    @property
    def lowering_class(self) -> type:
        return _Lower


class _Compiler(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if one is NativeLowering else one, about) for one, about in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
