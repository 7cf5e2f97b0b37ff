"""Prepares a user's class or function for a ticket, without running it."""

import json
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from pydantic import Field

from unspoken.problems.files.access import reading
from unspoken.problems.kind import VaryingKind
from unspoken.validation import shown
from unspoken_environment.problem import Code
from unspoken_runtime.errors import InputError
from unspoken_runtime.user_code.loading import pack_code

AS_THEY_ARE = dict.fromkeys(
    ["noise", "sigma", "rewards"], "this kind's rewards reach every agent as they are"
)


class CodeKind(VaryingKind):
    """A kind of problem that calls a user's function, with `options` as its keyword arguments."""

    options: dict[str, Any] = Field(default_factory=dict)

    def function_code(self, function: Any) -> Code:
        code = code_for_ticket(
            function, self.options, "environment.function", "environment.options"
        )
        require_plain(code.settings, "environment.options", finite=True)
        return code


def code_for_ticket(given: Any, settings: dict[str, Any], key: str, place: str) -> Code:
    """Take `file.py:name`, `module:name` or the thing itself. Its settings are under `place`."""
    if callable(given):
        name = getattr(given, "__qualname__", type(given).__qualname__)
        try:
            return Code(f"python:{name}", {}, pickled=pack_code(given, settings))
        except Exception as error:  # Pickling runs the objects' own code.
            raise InputError(f"{place}: a setting cannot be copied ({error})") from None
    file, _, name = given.rpartition(":") if isinstance(given, str) else ("", "", "")
    if not file or file.endswith(":") or not name.replace(".", "_").isidentifier():
        raise InputError(f'{key}: must be like "mine.py:name" or "module:name", not {shown(given)}')
    require_plain(settings, place)
    if not file.endswith(".py"):
        return Code(given, settings)
    with reading(Path(file), "Python code"):
        return Code(given, settings, decode_source(Path(file).read_bytes()))


def require_plain(settings: dict[str, Any], place: str, *, finite: bool = False) -> None:
    """Refuse a setting that would not come out of a ticket as it went in."""
    for key, value in settings.items():
        try:
            json.dumps(value, allow_nan=not finite)
        except TypeError, ValueError:
            raise InputError(
                f"{place}.{key}: must be made of {'finite ' * finite}numbers, text, true or false, "
                f"lists and tables, not {shown(value)}"
            ) from None
