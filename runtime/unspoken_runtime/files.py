"""Writes files so that a crash leaves the old content or the new, and reads stored arrays."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from unspoken_runtime.arrays import NamedArrays
from unspoken_runtime.errors import InputError, RunError
from unspoken_runtime.npz import NpzReader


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
        made = [folder for folder in path.parents if not folder.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as f:
                yield f
                f.flush()
                os.fsync(f.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    for entry in (path, *made):
        sync_folder(entry.parent)


def sync_folder(folder: Path) -> None:
    """Put a folder's list of names on the disk, so that a rename outlasts a power cut."""
    with suppress(OSError):  # Windows cannot open a folder, and some file systems cannot sync one.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


def write_arrays(path: Path, arrays: NamedArrays) -> None:
    """Write an `.npz` file whose comment is a checksum of all its arrays."""
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)
        archive.comment = _seal(archive)


def read_arrays(path: Path) -> NamedArrays:
    """Read what `write_arrays` wrote. Kernels trust it blindly, so any change is refused."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if sum(member.file_size for member in members) > path.stat().st_size:
                raise ValueError("it claims to hold more than its size allows")
            if archive.comment != _seal(archive):
                raise ValueError("its arrays are not those that were written")
            reader = NpzReader(archive)
            return {name: reader.array(name) for name in reader.names}
    except Exception as error:  # zipfile and NumPy raise a dozen kinds for a damaged file.
        raise InputError(f"{path} is missing or damaged ({str(error)[:200]})") from error


def _seal(archive: zipfile.ZipFile) -> bytes:
    listing = repr([(member.filename, member.CRC) for member in archive.infolist()])
    return b"%08x" % zlib.crc32(listing.encode())
