"""Check the arrays of a user's .npz file: their names, their sizes and then their numbers."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from unspoken.problems import limits
from unspoken.problems.files.access import open_zip, reading
from unspoken.validation import shown, suggestion
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.errors import InputError
from unspoken_runtime.npz import PIECE, Header, NpzReader

FORM = "an .npz archive"


class Archive:
    """An open .npz file that has all the `required` arrays, and none but the `optional` besides."""

    def __init__(self, path: Path, required: Sequence[str], optional: Sequence[str]) -> None:
        self._path, self._required, self._known = path, required, [*required, *optional]
        self._zip = open_zip(path, FORM, limits.ARCHIVE_BYTES)
        self._reader = NpzReader(self._zip)

    def __enter__(self) -> Self:
        # An unknown array is refused, since a mistyped optional one would go unnoticed.
        faults = [
            f"unknown array {shown(name)}{suggestion(name, self._known)}"
            for name in self._reader.names
            if name not in self._known
        ] + [f"has no array {shown(name)}" for name in self._required if name not in self]
        if faults:
            self._zip.close()
            raise InputError(f"{self._path.name}: {faults[0]}")
        return self

    def __exit__(self, *_: object) -> None:
        self._zip.close()

    def __contains__(self, name: str) -> bool:
        return name in self._reader.names

    def place(self, name: str, index: Sequence[int] = ()) -> str:
        """Name an array, or an element of it, for a message."""
        element = f"[{', '.join(map(str, index))}]" if len(index) else ""
        return f"{self._path.name} {name}{element}"

    def shape(self, name: str) -> tuple[int, ...]:
        return self._header(name).shape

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
        header = self._header(name)
        with reading(self._path, FORM):
            for start, stored in self._reader.pieces(name, PIECE):
                with np.errstate(all="ignore"):
                    piece = stored.astype(np.float64, copy=False)
                if not -limits.MAGNITUDE <= piece.min() <= piece.max() <= limits.MAGNITUDE:
                    at = np.flatnonzero(~(np.abs(piece) <= limits.MAGNITUDE))[:1]
                    index = np.unravel_index(_row_by_row(header, start + at)[0], header.shape)
                    raise InputError(
                        f"{self.place(name, list(map(int, index)))}: must be a finite number "
                        f"within {limits.MAGNITUDE:g}, not {piece[at[0]]}"
                    )
                yield header, start, piece

    def _header(self, name: str) -> Header:
        with reading(self._path, FORM):
            header = self._reader.header(name)
        if header.dtype.kind not in "biuf":
            found = "Python objects" if header.dtype.hasobject else f"the type {header.dtype}"
            raise InputError(f"{self.place(name)}: must hold real numbers, not {found}")
        if min(header.shape, default=0) < 1:
            raise InputError(f"{self.place(name)}: has the shape {header.shape}, which is no table")
        return header


def _row_by_row(header: Header, stored: Ints) -> Ints:
    if not header.by_column:
        return stored
    index = np.unravel_index(stored, header.shape, order="F")
    return np.asarray(np.ravel_multi_index(index, header.shape))
