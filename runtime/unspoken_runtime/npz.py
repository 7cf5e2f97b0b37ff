"""Reads the arrays of an `.npz` file, a user's or our own. Nothing is ever unpickled."""

import math
import zipfile
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

PIECE = 2**18
"""Elements read at a time."""


class Header(NamedTuple):
    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype[Any]


class NpzReader:
    """The arrays in an open archive. The caller words whatever a damaged one raises."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {each.filename.removesuffix(".npy"): each for each in archive.infolist()}
        self.names = tuple(self._members)

    def header(self, name: str) -> Header:
        with self._archive.open(self._members[name]) as stream:
            return _read_header(stream)

    def array(self, name: str) -> NDArray[Any]:
        """Return a whole array, writable and in its stored type."""
        with self._archive.open(self._members[name]) as stream:
            header = self._checked_header(name, stream)
            flat = np.empty(math.prod(header.shape), header.dtype)
            for start, piece in _read_pieces(stream, header, PIECE):
                flat[start : start + len(piece)] = piece
        return flat.reshape(header.shape, order="F" if header.by_column else "C")

    def pieces(self, name: str, length: int) -> Iterator[tuple[int, NDArray[Any]]]:
        """Yield an array's elements in stored order, `length` at a time, each with its offset."""
        with self._archive.open(self._members[name]) as stream:
            yield from _read_pieces(stream, self._checked_header(name, stream), length)

    def _checked_header(self, name: str, stream: IO[bytes]) -> Header:
        header, member = _read_header(stream), self._members[name]
        if header.dtype.hasobject:
            raise ValueError(f"{member.filename} holds Python objects")
        # This bounds the memory taken, and zipfile compares a checksum only at a member's end.
        spare = member.file_size - stream.tell() - math.prod(header.shape) * header.dtype.itemsize
        if spare:
            length = "longer" if spare > 0 else "shorter"
            raise ValueError(f"{member.filename} is {length} than its header says")
        return header


def _read_header(stream: IO[bytes]) -> Header:
    old = npy.read_magic(stream) == (1, 0)
    return Header(*(npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream))


def _read_pieces(
    stream: IO[bytes], header: Header, length: int
) -> Iterator[tuple[int, NDArray[Any]]]:
    size = math.prod(header.shape)
    for start in range(0, size, length):
        wanted = min(length, size - start)
        data = stream.read(wanted * header.dtype.itemsize)
        yield start, np.frombuffer(data, header.dtype, wanted)
