"""Turns numba's complaint about a user's code into an InputError that says where, and why."""

import linecache
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from numba.core.errors import NumbaError, TypingError, UnsupportedBytecodeError

from unspoken_runtime.errors import InputError

_NOISE = re.compile(r"Failed in |During:|File \"|Pass |- Resolution failure|$")
"""The lines of numba's messages that tell of its own workings, or of the place."""
_HINTS = {
    "LOAD_SUPER_ATTR": "`super()` works only in `__init__`; move what is shared into a method",
    "setitem(readonly": "arrays in views, feedback and attributes with an underscore are read-only",
}
_in_users_code = ContextVar("in_users_code", default=False)


@contextmanager
def compiling(call: str, trusted: bool) -> Iterator[None]:
    """Surround the compiling of a call to a method, which is `trusted` if it is one of ours."""
    called_by_user, token = _in_users_code.get(), _in_users_code.set(not trusted)
    try:
        yield
    except (NumbaError, UnsupportedBytecodeError, TypeError) as error:
        # Arguments that do not fit give an error with no line. numba then adds that of the call.
        if called_by_user and (trusted or not _place(error)):
            raise TypingError(f"there is no method {call}") from None
        if trusted:  # numba would try each caller again, which doubles the wait at every level.
            raise TypeError(str(error)) from None
        place = _place(error) or f" as {call}: "
        raise InputError(f"it cannot be compiled{place}{_reason(error)}") from None
    finally:
        _in_users_code.reset(token)


def _place(error: Exception) -> str:
    loc = getattr(error, "loc", None)
    told = re.search(r"Raised from (.+) \((\d+)\)", str(error))
    file, number = (loc.filename, loc.line) if loc else told.groups() if told else (None, None)
    if not (file and number):
        return ""
    return f" at {file}, line {number}:\n    {linecache.getline(file, int(number)).strip()}\n"


def _reason(error: Exception) -> str:
    """The first sentence of numba's message that is not about its own workings."""
    text = re.sub(r"\x1b\[\d+m|_[0-9a-f]{24}| Raised from .*", "", str(error))
    text = re.sub(r" of function Function\(.*\) found for signature:\s*>>>", " found for", text)
    reason = next(line for line in map(str.strip, text.splitlines()) if not _NOISE.match(line))
    return "; ".join([reason, *(hint for sign, hint in _HINTS.items() if sign in reason)])
