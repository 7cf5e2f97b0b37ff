"""Pauses and ends the processes that a run starts.

Each has a session of its own, which keeps the terminal's signals away so that stopping is orderly.
Whoever starts one must therefore pass on what the terminal meant for it.
"""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec

import psutil

from unspoken_runtime.errors import InputError
from unspoken_runtime.process.interrupts import handling, unclaimed


def require_process_groups(what: str, otherwise: str) -> None:
    if not (hasattr(os, "killpg") and find_spec("fcntl")):
        raise InputError(f"{what} needs a POSIX system, such as Linux or WSL; {otherwise}")


def signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # It has ended.
        os.killpg(group, number)


def signal_on_close(read_end: int, group: int, number: int) -> None:
    """Have Linux signal a process group as soon as the other end of this unused pipe closes.

    A child also watches its standard input, but cannot while it is stopped or stuck in C code.
    """
    if sys.platform == "linux":
        import fcntl

        fcntl.fcntl(read_end, fcntl.F_SETOWN, -group)
        fcntl.fcntl(read_end, fcntl.F_SETSIG, number)
        fcntl.fcntl(read_end, fcntl.F_SETFL, os.O_ASYNC)


@contextmanager
def pausing_together(children: Callable[[], Iterable[int]]) -> Iterator[None]:
    """Meanwhile, Ctrl-Z also stops those processes and their descendants, and `fg` wakes them."""

    def pause(number: int, _: object) -> None:
        # They wake in reverse order, so that no supervisor finds its roles still stopped.
        with ExitStack() as wake:
            for child in children():
                for group in _groups_from(child):
                    wake.callback(signal_group, group, signal.SIGCONT)
                    signal_group(group, signal.SIGSTOP)
            wake.callback(signal.signal, number, signal.signal(number, signal.SIG_DFL))
            signal.raise_signal(number)  # This returns when the shell continues the job.

    with handling(unclaimed([signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU]), pause):
        yield


def _groups_from(child: int) -> Iterator[int]:
    """Yield a child's own process group, and then those of its descendants.

    The descendants are listed only after the caller has stopped the child, so none is missed.
    """
    yield child
    groups = []
    with suppress(psutil.Error):
        for process in psutil.Process(child).children(recursive=True):
            with suppress(ProcessLookupError):
                groups.append(os.getpgid(process.pid))
    yield from (group for group in dict.fromkeys(groups) if group != child)
