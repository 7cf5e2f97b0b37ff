"""Stops a trial that takes too long, so that a learner that never returns gets a verdict."""

import faulthandler
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import NoReturn

from unspoken.validation import shown
from unspoken_runtime.errors import InputError
from unspoken_runtime.user_code.loading import is_ours

LONGEST = 86_400


class TooSlowError(Exception):
    pass


class _Alarm(BaseException):
    """Like Ctrl-C, it gets past a learner's `except Exception`, and past ours."""


@dataclass(frozen=True)
class TimeLimit:
    seconds: float
    exit_if_stuck: bool

    def __post_init__(self) -> None:
        if not (isinstance(self.seconds, int | float) and 0 < self.seconds <= LONGEST):
            raise InputError(
                f"the time limit must be more than 0 and at most {LONGEST:,} seconds, "
                f"not {shown(self.seconds)}"
            )

    @contextmanager
    def enforced(self) -> Iterator[None]:
        """Raise TooSlowError once the time is up. Python can interrupt only its main thread."""
        try:
            with ExitStack() as undo:
                if self.exit_if_stuck:  # This timer needs no help from the interpreter.
                    faulthandler.dump_traceback_later(2 * self.seconds, exit=True, file=2)
                    undo.callback(faulthandler.cancel_dump_traceback_later)
                in_main_thread = threading.current_thread() is threading.main_thread()
                if in_main_thread and hasattr(signal, "SIGALRM"):  # Windows has none.
                    handler = signal.signal(signal.SIGALRM, _raise_alarm)
                    undo.callback(signal.signal, signal.SIGALRM, handler or signal.SIG_DFL)
                    # The timer repeats, since an exception within a finaliser is dropped.
                    timer = signal.setitimer(signal.ITIMER_REAL, self.seconds, self.seconds / 2)
                    undo.callback(signal.setitimer, signal.ITIMER_REAL, *timer)
                yield
        except _Alarm as alarm:
            raise TooSlowError(
                f"It was stopped at the time limit of {self.seconds:g} s{_place(alarm)}. It may "
                "loop or wait for ever. If it is only slow, raise the limit with --time-limit, or "
                "in Python with time_limit."
            ) from None


def _raise_alarm(*_: object) -> NoReturn:
    raise _Alarm


def _place(alarm: _Alarm) -> str:
    """Name the user's function that we were waiting for, if it ran in this process."""
    for frame, line in traceback.walk_tb(alarm.__traceback__):
        module, code = frame.f_globals.get("__name__", ""), frame.f_code
        if not is_ours(module) and module.partition(".")[0] not in sys.stdlib_module_names:
            at_line = f" line {line}" if line else ""
            return f", in `{code.co_name}` at {code.co_filename}{at_line}"
    return ""
