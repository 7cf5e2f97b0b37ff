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
        text = re.sub(r"\x1b\[\d+m", "", str(error))
        text = re.sub(r"_[0-9a-f]{24}", "", text)
        reasons = [line.strip() for line in text.splitlines() if not _NOISE.match(line.strip())]
        place = re.search(r'File "(.+)", line (\d+)', text)
        where = ""
        if place:
            line = linecache.getline(place[1], int(place[2])).strip()
            where = f"{place[1]}, line {place[2]}:\n    {line}\n"
        raise InputError(f"it cannot be compiled at {where}{reasons[0]}") from None


class _CallsWithLines(CPUCallConv):  # type: ignore[misc]
    """Gives a traceback to the exceptions that numba raises by itself, such as an IndexError."""

    loc: Any = None
    name = ""

    def return_user_exc(
        self, builder: Any, exc: Any, exc_args: Any = None, loc: Any = None, func_name: Any = None
    ) -> Any:
        return super().return_user_exc(builder, exc, exc_args, self.loc, self.name)


class _Lower(Lower):  # type: ignore[misc]
    def pre_lower(self) -> None:
        self.context.call_conv = self._calls = _CallsWithLines(self.context)
        self._calls.name = self.func_ir.func_id.code.co_name
        super().pre_lower()

    def lower_inst(self, inst: Any) -> Any:
        self._calls.loc = inst.loc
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
