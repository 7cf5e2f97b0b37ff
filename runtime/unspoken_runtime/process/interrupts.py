"""Makes SIGTERM and a hang-up stop a run as Ctrl-C does.

They differ from Ctrl-C in one way: they never cut short a stop that is under way. A terminal that
closes sends two hang-ups, and neither is a person's decision to leave a device as it is.
"""

import _thread
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

from unspoken_runtime.process.standard_streams import protect_stderr, stdout_protected

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class StopRequest(KeyboardInterrupt):
    """One of `STOP_SIGNALS` has come."""


@contextmanager
def interruptible() -> Iterator[None]:
    """Surround a whole run. A signal that is ignored, as under nohup, or handled stays so."""
    protect_stderr()  # After a hang-up, every write to the terminal fails.
    with stdout_protected(), handling(unclaimed(STOP_SIGNALS), request_stop), _no_interrupt_lost():
        yield


@contextmanager
def _no_interrupt_lost() -> Iterator[None]:
    """Python drops an exception within a finaliser or a callback, so raise an interrupt again."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    usual, timers = sys.unraisablehook, list[threading.Timer]()

    def hook(dropped: sys.UnraisableHookArgs) -> None:
        if isinstance(dropped.exc_value, KeyboardInterrupt):
            number = signal.SIGTERM if dropped.exc_type is StopRequest else signal.SIGINT
            timers.append(threading.Timer(0.01, _thread.interrupt_main, [number]))
            timers[-1].start()
        else:
            usual(dropped)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual
        for timer in timers:
            timer.join()


def request_stop(*_: object) -> None:
    """Raise StopRequest, unless the interrupted code is dealing with an interrupt already."""
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    if error is None:
        raise StopRequest


@contextmanager
def stop_requests_deferred() -> Iterator[None]:
    """Act on SIGTERM and a hang-up only afterwards. Ctrl-C still interrupts."""
    came: list[int] = []
    handled = [number for number in STOP_SIGNALS if callable(signal.getsignal(number))]
    with handling(handled, lambda number, _: came.append(number)):
        yield
    if came:
        signal.raise_signal(came[0])


def unclaimed(numbers: Iterable[int]) -> list[int]:
    """Those signals that still have their default action."""
    return [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]


@contextmanager
def handling(
    numbers: Iterable[int], handler: Callable[[int, FrameType | None], None]
) -> Iterator[None]:
    """Handle those signals meanwhile. Python lets only its main thread do so."""
    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                undo.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def announced_wait(text: str, after: float) -> Iterator[None]:
    """Say on standard error what is awaited, if the wait lasts `after` seconds."""
    timer = threading.Timer(after, lambda: print(text, file=sys.stderr, flush=True))
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
