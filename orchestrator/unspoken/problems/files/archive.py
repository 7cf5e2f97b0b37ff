"""Read numeric arrays from an .npz file. Nothing is unpickled, and sizes are checked first."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import numpy as np
from numpy.lib import format as npy

from unspoken.checking import shown, suggestion
from unspoken.problems import limits
from unspoken.problems.files.access import open_zip, reading
from unspoken_protocol.arrays import Floats, Ints
from unspoken_protocol.errors import InputError

FORM = "an .npz archive"
PIECE = 2**18
"""Numbers read at a time."""


class Header(NamedTuple):
    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype[Any]


class Archive:
    """An open .npz file that has all the `required` arrays, and none but the `optional` besides."""

    def __init__(self, path: Path, required: Sequence[str], optional: Sequence[str]) -> None:
        self._path, self._required, self._known = path, required, [*required, *optional]
        self._zip = open_zip(path, FORM, limits.ARCHIVE_BYTES)
        self._members = {name.removesuffix(".npy"): name for name in self._zip.namelist()}

    def __enter__(self) -> Self:
        # An unknown array is refused, since a mistyped optional one would go unnoticed.
        faults = [
            f"unknown array {shown(name)}{suggestion(name, self._known)}"
            for name in self._members
            if name not in self._known
        ] + [f"has no array {shown(name)}" for name in self._required if name not in self]
        if faults:
            self._zip.close()
            raise InputError(f"{self._path.name}: {faults[0]}")
        return self

    def __exit__(self, *_: object) -> None:
        self._zip.close()

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def place(self, name: str, index: Sequence[int] = ()) -> str:
        """Name an array, or an element of it, for a message."""
        element = f"[{', '.join(map(str, index))}]" if len(index) else ""
        return f"{self._path.name} {name}{element}"

    def shape(self, name: str) -> tuple[int, ...]:
        with reading(self._path, FORM), self._zip.open(self._members[name]) as stream:
            return self._header(name, stream).shape

    def dense(self, name: str) -> Floats:
        """Return the whole array."""
        limits.require(self.place(name), math.prod(self.shape(name)), "cells", limits.CELLS)
        headers, _, pieces = zip(*self._pieces(name), strict=True)
        order: Any = "F" if headers[0].by_column else "C"
        return np.ascontiguousarray(np.concatenate(pieces).reshape(headers[0].shape, order=order))

    def sparse(self, name: str) -> tuple[Ints, Floats]:
        """Return the flat indices, row by row and rising, and the values that are not zero."""
        indices, values, total = [], [], 0
        for header, start, piece in self._pieces(name):
            found = np.flatnonzero(piece)
            total += len(found)
            limits.require(self.place(name), total, "non-zero entries", limits.OUTCOMES)
            indices.append(_row_by_row(header, start + found))
            values.append(piece[found])
        index, value = np.concatenate(indices), np.concatenate(values)
        order = np.argsort(index) if header.by_column else slice(None)
        return index[order], value[order]

    def _pieces(self, name: str) -> Iterator[tuple[Header, int, Floats]]:
        """Yield an array's finite numbers in stored order, each piece with its offset."""
        with reading(self._path, FORM), self._zip.open(self._members[name]) as stream:
            header = self._header(name, stream)
            size = math.prod(header.shape)
            for start in range(0, size, PIECE):
                wanted = min(PIECE, size - start)
                data = stream.read(wanted * header.dtype.itemsize)
                with np.errstate(all="ignore"):
                    piece = np.frombuffer(data, header.dtype, wanted).astype(np.float64, copy=False)
                if not -limits.MAGNITUDE <= piece.min() <= piece.max() <= limits.MAGNITUDE:
                    at = np.flatnonzero(~(np.abs(piece) <= limits.MAGNITUDE))[:1]
                    index = np.unravel_index(_row_by_row(header, start + at)[0], header.shape)
                    raise InputError(
                        f"{self.place(name, list(map(int, index)))}: must be a finite number "
                        f"within {limits.MAGNITUDE:g}, not {piece[at[0]]}"
                    )
                yield header, start, piece

    def _header(self, name: str, stream: IO[bytes]) -> Header:
        old = npy.read_magic(stream) == (1, 0)
        header = Header(*(npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream))
        if header.dtype.kind not in "biuf":
            held = "Python objects" if header.dtype.hasobject else f"the type {header.dtype}"
            raise InputError(f"{self.place(name)}: must hold real numbers, not {held}")
        if min(header.shape, default=0) < 1:
            raise InputError(f"{self.place(name)}: has the shape {header.shape}, which is no table")
        return header


def _row_by_row(header: Header, stored: Ints) -> Ints:
    if not header.by_column:
        return stored
    index = np.unravel_index(stored, header.shape, order="F")
    return np.asarray(np.ravel_multi_index(index, header.shape))
