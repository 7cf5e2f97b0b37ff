"""Hashes the files that a scenario names, so that a change to one is noticed."""

import hashlib
import time
from functools import lru_cache
from pathlib import Path

from unspoken_runtime.errors import InputError

COARSEST_CLOCK = 2.0
"""Seconds: the step in which a file system may keep its times."""


def file_digest(path: Path) -> str:
    """The SHA-256. A sweep asks for each combination, so an unchanged file is read only once."""
    try:
        status = path.stat()
        if time.time() - status.st_ctime < COARSEST_CLOCK:  # Another edit could get the same time.
            return _digest(path)
        return _settled_digest(path, status.st_ino, status.st_size, status.st_ctime_ns)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache
def _settled_digest(path: Path, *_version: int) -> str:
    return _digest(path)
