"""What the kinds that call a user's code share: their keys, and readying that code for a ticket."""

import json
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from pydantic import Field

from unspoken.checking import shown
from unspoken.problems.files.access import reading
from unspoken.problems.kind import VaryingKind
from unspoken_environment.problem import Code
from unspoken_protocol.errors import InputError
from unspoken_protocol.user_code import pack_code

AS_THEY_ARE = dict.fromkeys(
    ["noise", "sigma", "rewards"], "this kind's rewards reach every agent as they are"
)


class CodeKind(VaryingKind):
    options: dict[str, Any] = Field(default_factory=dict)

    def ship(self, function: Any) -> Code:
        """Take `file.py:name`, `module:name` or the thing itself, without running it."""
        if callable(function):
            name = getattr(function, "__qualname__", type(function).__qualname__)
            try:
                return Code(f"python:{name}", {}, pickled=pack_code(function, self.options))
            except Exception as error:  # Pickling runs the objects' own code.
                raise InputError(f"environment.options: cannot be copied ({error})") from None
        file, _, name = function.rpartition(":") if isinstance(function, str) else ("", "", "")
        if not (file and name.replace(".", "_").isidentifier()):
            raise InputError(
                'environment.function: must be like "mine.py:name" or "module:name", '
                f"not {shown(function)}"
            )
        self._require_plain_options()
        if not file.endswith(".py"):
            return Code(function, self.options)
        with reading(Path(file), "Python code"):
            text = decode_source(Path(file).read_bytes())
            compile(text, Path(file).name, "exec")
        return Code(function, self.options, text)

    def _require_plain_options(self) -> None:
        """Refuse an option that would not come out of a ticket as it went in."""
        for key, value in self.options.items():
            try:
                json.dumps(value, allow_nan=False)
            except (TypeError, ValueError):
                raise InputError(
                    f"environment.options.{key}: must be made of finite numbers, text, true or "
                    f"false, lists and tables, not {shown(value)}"
                ) from None
