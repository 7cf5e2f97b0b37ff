"""Locks a folder without putting a file in it. The lock never outlasts its process."""

import hashlib
import importlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from unspoken_runtime.errors import InputError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    with ExitStack() as release:
        with suppress(ImportError, OSError):  # Some systems and network file systems have no locks.
            if not _take(folder, release):
                raise InputError(f"{folder} is in use by a run that is going on")
        yield


def _take(folder: Path, release: ExitStack) -> bool:
    try:
        import fcntl
    except ImportError:
        return _take_on_windows(folder, release)
    descriptor = os.open(folder, os.O_RDONLY)
    release.callback(os.close, descriptor)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _take_on_windows(folder: Path, release: ExitStack) -> bool:
    """Windows cannot open a folder, so a temporary file that is named after it stands in."""
    msvcrt = importlib.import_module("msvcrt")
    name = hashlib.sha256(os.fsencode(os.path.normcase(folder.resolve()))).hexdigest()[:32]
    file = Path(tempfile.gettempdir(), f"unspoken-{name}.lock")
    descriptor = os.open(file, os.O_WRONLY | os.O_CREAT, 0o600)
    release.callback(os.close, descriptor)
    try:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    except PermissionError:
        return False
    return True
