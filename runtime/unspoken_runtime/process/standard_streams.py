"""Keeps a standard error that is closed, full or hung up from ending a run."""

import errno
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO


def protect_stderr() -> None:
    """From now on, this process drops whatever cannot be written to standard error."""
    for descriptor in (0, 1, 2):
        try:
            os.fstat(descriptor)
        except OSError:  # The next file to be opened would get this number, and what is printed.
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", errors="replace"))
    drop_failed_writes(sys.__stderr__)


def protect_stdout() -> None:
    """Drop results that nobody reads any more. To lose them on a full disk stays an error."""
    terminal = os.isatty(1)
    drop_failed_writes(sys.__stdout__, lambda error: terminal or error.errno == errno.EPIPE)


@contextmanager
def stdout_protected() -> Iterator[None]:
    """Only meanwhile, since a script may rely on a closed pipe to end it."""
    raw = _lowest_layer(sys.__stdout__)
    ours = raw is not None and "write" not in vars(raw)
    protect_stdout()
    try:
        yield
    finally:
        if ours:
            vars(raw).pop("write", None)


def drop_failed_writes(
    stream: TextIO | None, harmless: Callable[[OSError], bool] = lambda _: True
) -> None:
    """Change the stream's lowest layer in place, so that all who hold the stream are covered."""
    raw = _lowest_layer(stream)
    if raw is None or "write" in vars(raw):
        return
    write = raw.write

    def write_or_drop(data: bytes) -> int:
        try:
            written: int | None = write(data)
        except OSError as error:
            if not harmless(error):
                raise
            return len(data)
        if written is None:  # The stream does not block, and is full.
            if not harmless(full := BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))):
                raise full
            return len(data)
        return written

    raw.write = write_or_drop


def _lowest_layer(stream: TextIO | None) -> Any:
    buffer = getattr(stream, "buffer", None)
    return getattr(buffer, "raw", buffer)  # Under `python -u` the buffer is the file itself.
