"""Compiles a user's methods. They may allocate, each index is checked, and errors name a line.

What numba would do otherwise than Python, and in silence, is refused.
"""

import operator
from types import FunctionType, ModuleType
from typing import Any

import numba
from numba import types
from numba.core import cgutils, ir, ir_utils
from numba.core.callconv import CPUCallConv
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.cpu import CPUContext
from numba.core.errors import TypingError
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

from unspoken_runtime.errors import InputError
from unspoken_runtime.fingerprint import fingerprint, names_in, python_function
from unspoken_runtime.kernels import METHOD, renamed

_KNOWN_TO_NUMBA = ("numba", "numpy", "random", "math", "cmath", "operator")
_COMPILED_APART = ("numba.np.ufunc", "numba.experimental", "numba.core.ccallback", "numba.stencils")
"""What these parts of numba make can be neither checked nor watched for edits."""
_TOO_WIDE = {types.Boolean: (types.Integer, types.Float), types.Integer: (types.Float,)}
"""For each kind of number, the kinds that would lose something if they were stored in it."""


def checked(function: FunctionType, done: dict[Any, Any] | None = None) -> Any:
    """Compile a `renamed` function, and likewise the plain or compiled functions that it names."""
    done = {} if done is None else done
    options = METHOD | {"_nrt": True, "boundscheck": True, "pipeline_class": _Compiler}
    compiled = done[function.__code__] = numba.njit(**options)(function)
    _check_callees(function.__globals__, names_in(function.__code__), done)
    return compiled


def _check_callees(
    namespace: dict[str, Any], names: list[str], done: dict[Any, Any], within: tuple[Any, ...] = ()
) -> None:
    """Replace each function of these names by its checked one, in copies of modules too."""
    for name in names:
        value = namespace.get(name)
        if type(value).__module__.startswith(_COMPILED_APART):
            raise InputError(
                f"`{name}` is made by one of numba's decorators other than `njit`, which cannot be "
                "used here; write a plain function, or a class with `compiled = True`"
            )
        if isinstance(value, ModuleType) and _is_users(value.__name__) and value not in within:
            namespace[name] = ModuleType(value.__name__)
            vars(namespace[name]).update(vars(value))
            _check_callees(vars(namespace[name]), names, done, (*within, value))
        elif (callee := python_function(value)) and _is_users(callee.__module__):
            namespace[name] = done.get(callee.__code__) or checked(
                renamed(callee, f"{callee.__name__}_{fingerprint(callee)}"), done
            )


def _is_users(module: str) -> bool:
    return module.partition(".")[0] not in _KNOWN_TO_NUMBA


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
        elif isinstance(inst, ir.SetItem | ir.StaticSetItem):
            array = self.typeof(inst.target.name)
            if isinstance(array, types.Array):
                self._require_room("this array", array, inst)
        return super().lower_inst(inst)

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """numba would make 0 of `2 ** -1`. Raise what NumPy does."""
        if op in (operator.pow, operator.ipow) and isinstance(resty, types.Integer):
            power = self.loadvar(expr.rhs.name)
            with cgutils.if_unlikely(self.builder, cgutils.is_neg_int(self.builder, power)):
                self.return_exception(ValueError, ("a negative power needs a float base",))
        return super().lower_binop(resty, expr, op)

    def _require_assignable(self, inst: Any) -> None:
        name = inst.attr
        field = getattr(self.typeof(inst.target.name), "fields", {}).get(name)
        if field is None:
            return
        if field.constant:
            raise TypingError(
                f"`{name}` is a constant. Only numbers and arrays that `__init__` puts in "
                "attributes with no leading underscore can change",
                inst.loc,
            )
        if not isinstance(field.type, types.Array):
            self._require_room(f"`{name}`", field.type, inst)
        elif not self._is_in_place(inst):
            raise TypingError(
                f"`{name}` cannot become another array, since it keeps its place and shape; "
                f"change its values instead, as in `self.{name}[:] = ...`",
                inst.loc,
            )

    def _is_in_place(self, inst: Any) -> bool:
        """Whether this ends a statement such as `self.values *= 2`."""
        changed = self._expression(inst.value, "inplace_binop")
        read = changed and self._expression(changed.lhs, "getattr")
        return bool(read) and (read.attr, read.value.name) == (inst.attr, inst.target.name)

    def _expression(self, variable: Any, kind: str) -> Any:
        found = ir_utils.guard(ir_utils.get_definition, self.func_ir, variable)
        return found if getattr(found, "op", None) == kind else None

    def _require_room(self, what: str, held: Any, inst: Any) -> None:
        given = types.unliteral(self.typeof(inst.value.name))
        held, given = (getattr(one, "dtype", one) for one in (held, given))
        if isinstance(given, _TOO_WIDE.get(type(held), ())):
            raise TypingError(
                f"{what} holds {held}, which has no room for {given}; convert the value, or "
                "start with values of that kind in `__init__`, such as 0.0 in place of 0",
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
