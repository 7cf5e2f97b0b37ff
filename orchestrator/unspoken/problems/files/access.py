"""Open a user's file, within the limits, with every failure turned into an InputError."""

import stat
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unspoken.problems import limits
from unspoken_runtime.errors import InputError


@contextmanager
def reading(path: Path, form: str) -> Iterator[None]:
    """Blame the file for whatever a library raises while it reads `path` as `form`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Damaged archives raise a dozen types, and no library lists them.
        cause = getattr(error, "strerror", None) or str(error)[:200] or type(error).__name__
        raise InputError(f"{path.name}: cannot be read as {form}: {cause}") from error


def require_file(path: Path, limit: int) -> None:
    """Refuse what is missing, empty, larger than `limit` bytes, or not an ordinary file."""
    try:
        status = path.stat()
    except FileNotFoundError:
        raise InputError(f"environment.file: {path} does not exist") from None
    except (OSError, ValueError) as error:
        raise InputError(f"environment.file: cannot open {path}: {error}") from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"environment.file: {path} is not a file")
    if status.st_size == 0:
        raise InputError(f"{path.name}: the file is empty")
    limits.require(path.name, status.st_size, "bytes", limit)


def open_zip(path: Path, form: str, limit: int) -> zipfile.ZipFile:
    """Open an archive that unpacks to at most `limit` bytes."""
    require_file(path, limit)
    with reading(path, form):
        archive = zipfile.ZipFile(path)
    # zipfile never gives more of a member than its entry declares, so the sum can be trusted.
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > limit:
        archive.close()
    limits.require(path.name, unpacked, "bytes, once unpacked,", limit)
    return archive
