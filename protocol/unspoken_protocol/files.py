"""Writes files so that a crash leaves the old content or the new, and reads stored arrays."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from unspoken_protocol.arrays import NamedArrays
from unspoken_protocol.errors import InputError, RunError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write, such as a full disk, into an error that names the file."""
    try:
        yield
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror or error}") from error


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is whole and on the disk."""
    draft = path.with_name(f".{path.name}.part")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as f:
                yield f
                f.flush()
                os.fsync(f.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_arrays(path: Path, arrays: NamedArrays) -> None:
    named: dict[str, Any] = arrays
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **named)


def read_arrays(path: Path) -> NamedArrays:
    """Read what `write_arrays` wrote. The archive's checksums reveal damage."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()
            }
    except Exception as error:  # zipfile and NumPy raise a dozen kinds for a damaged file.
        raise InputError(f"{path} is missing or damaged ({error})") from error
