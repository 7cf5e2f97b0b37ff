"""Read a sheet that is a table of means. Its header is found by where the numbers begin.

Whatever could be read in two ways is refused, with the key that settles it.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress, count, islice, pairwise

import numpy as np

from unspoken.checking import shown
from unspoken.problems import limits
from unspoken.problems.files.cells import as_label, is_number, read_numbers
from unspoken.problems.files.sheets import HEADER_ROWS, Row, Sheet, extent, ragged, sheet_with_data
from unspoken.text import counted
from unspoken_protocol.arrays import Floats
from unspoken_protocol.errors import InputError

TOTALS = frozenset(["total", "totals", "grand total", "sum"])
_IS_WHOLE = re.compile(r"-?\d+").fullmatch


@dataclass(frozen=True)
class Means:
    means: Floats
    """`[row, column]`; NaN where the cell is empty."""
    labels: tuple[tuple[str, ...] | None, tuple[str, ...] | None]
    locate: Callable[[tuple[int, ...]], str]
    notes: tuple[str, ...]


def read_table(
    sheets: list[Sheet], header: bool | None, row_labels: bool | None, decimal: str | None
) -> Means:
    """Read a table of means. `header` and `row_labels` are worked out where they are None."""
    sheet = sheet_with_data(
        sheets, lambda one: any(map(_has_number, islice(one.rows(), HEADER_ROWS)))
    )
    filled, notes = _filled_rows(sheet), list(sheet.notes)
    rows = filled[_end_of_titles(sheet, filled) :]
    headed = not _has_number(rows[0])
    while len(rows) > 1 + headed and _is_footer(rows[-1][1]):
        number, cells = rows.pop()
        notes.append(f"{sheet.name}: left out row {number}, {shown(cells[0])}, below the table")
    numbers, (grid, margin) = [number for number, _ in rows], _squared(sheet, rows)
    if header is None:
        header = headed or _first_row_is_header(f"{sheet.name} row {numbers[0]}", grid)
    if len(grid) == header:
        raise InputError(f"{sheet.name}: has no rows below its header")
    if row_labels is None:
        row_labels = _first_column_is_labels(sheet.name, grid, header)
    heads, body = grid[0][row_labels:], grid[header:]
    if header and len(heads) > 1 and heads[-1].casefold() in TOTALS:
        notes.append(f"{sheet.name}: left out the column {shown(heads.pop())}")
    if not header and (row_labels or numbers[0] > filled[0][0]):
        notes.append(f"{sheet.name}: found no header; the means begin at row {numbers[0]}")
    row_places = [f"{sheet.name} row {number}" for number in numbers]
    first_column = margin + row_labels + 1

    def locate(at: tuple[int, ...]) -> str:
        if not at:
            return sheet.name
        column = shown(heads[at[1]]) if header else first_column + at[1]
        return f"{row_places[header + at[0]]}, column {column}"

    texts = np.array([cells[row_labels:][: len(heads)] for cells in body], object)
    offered, means = texts != "", np.full(texts.shape, np.nan)
    if not offered.any():
        raise InputError(f"{sheet.name}: holds labels, but no numbers")
    means[offered] = read_numbers(
        texts[offered].tolist(), lambda i: locate(tuple(np.argwhere(offered)[i])), sheet, decimal
    )
    if empty := int((~offered).sum()):
        notes.append(f"{sheet.name}: {counted(empty, 'empty cell')} will never be offered")
    column_places = [f"{row_places[0]}, column {first_column + i}" for i in range(len(heads))]
    labels = (
        _distinct([cells[0] for cells in body], row_places[header:]) if row_labels else None,
        _distinct(heads, column_places) if header else None,
    )
    return Means(means, labels, locate, tuple(notes))


def _filled_rows(sheet: Sheet) -> list[Row]:
    rows, size = [], 0
    for number, cells in sheet.rows():
        size += len(cells)
        limits.require(sheet.name, size, "cells", limits.CELLS)
        if extent(cells):
            rows.append((number, [cell.strip() for cell in cells]))
            limits.require(sheet.name, len(rows), "rows", limits.ACTIONS + HEADER_ROWS)
    return rows


def _end_of_titles(sheet: Sheet, rows: list[Row]) -> int:
    """Where the table begins: at a header that is all text, or else at its first numbers."""
    numeric = compress(count(), map(_has_number, rows))
    if (start := next(numeric, None)) is None:
        example = f", only text such as {shown(max(rows[-1][1], key=len))}" if rows else ""
        raise InputError(f"{sheet.name}: holds no numbers{example}")
    # A title is narrower than the header, and may hold a number, as "Runs:, 200" does.
    extents = [extent(cells) for _, cells in rows]
    widest = extents.index(max(extents))
    if start < widest and not _has_number(rows[widest]):
        start = next((i for i in numeric if i > widest), start)
    above = [i for i in range(start) if extents[i] >= extents[start]]
    return max(above, key=lambda i: (extents[i], sum(map(bool, rows[i][1][1:]))), default=start)


def _is_footer(cells: list[str]) -> bool:
    return cells[0].casefold() in TOTALS or (extent(cells) == 1 and not is_number(cells[0]))


def _squared(sheet: Sheet, rows: list[Row]) -> tuple[list[list[str]], int]:
    """Cut away the empty columns on both sides. Return the cells, and how many went on the left."""
    width = max(extent(cells) for _, cells in rows)
    limits.require(sheet.name, len(rows) * width, "cells", limits.CELLS)
    expected = min(len(rows[0][1]), width)
    for number, cells in rows:
        if sheet.delimiter and not extent(cells) <= expected <= len(cells):
            raise ragged(sheet, number, len(cells), expected)
    margin = min(next(compress(count(), cells)) for _, cells in rows)
    return [(cells + [""] * (width - len(cells)))[margin:width] for _, cells in rows], margin


def _first_row_is_header(place: str, grid: list[list[str]]) -> bool:
    """Decide about a first row with numbers in it, which may be labels such as doses."""
    (corner, *heads), *below = grid
    side = [cells[0] for cells in below]
    by_pandas = all(line == list(map(str, range(len(line)))) for line in (heads, side))
    if below and not corner and (by_pandas or (all(side) and not any(map(is_number, side)))):
        return True
    line = grid[0] if is_number(corner) else heads
    if _could_be_labels(line, below) or (not corner and _rises(heads) and _rises(side)):
        raise InputError(
            f"{place}: is ambiguous, as its numbers may be means or the columns' labels; "
            "set environment.header to true or false"
        )
    return False


def _first_column_is_labels(name: str, grid: list[list[str]], header: bool) -> bool:
    corner, side = grid[0][0], [cells[0] for cells in grid[header:]]
    if len(grid[0]) == 1:
        return False
    if (header and not corner) or (any(side) and not any(map(is_number, side))):
        return True
    if header and _could_be_labels(side, grid[1:]):
        raise InputError(
            f"{name} column {shown(corner)}: is ambiguous, as its numbers may be means or the "
            "rows' labels; set environment.row_labels to true or false"
        )
    return False


def _could_be_labels(line: list[str], body: list[list[str]]) -> bool:
    """Whether a line counts upwards in whole numbers, as labels do, in a table of fractions."""
    rest = (cell for cells in body for cell in cells[1:] if cell)
    return all(map(_IS_WHOLE, line)) and _rises(line) and not all(map(_IS_WHOLE, rest))


def _rises(line: list[str]) -> bool:
    try:
        values = [float(text.replace(",", ".")) for text in line]
    except ValueError:
        return False
    return len(values) > 1 and all(low < high for low, high in pairwise(values))


def _distinct(texts: list[str], places: list[str]) -> tuple[str, ...]:
    labels: dict[str, None] = {}
    for label, place in zip(map(as_label, texts), places, strict=True):
        if not label or label in labels:
            cause = f"the label {shown(label)} is used twice" if label else "has no label"
            raise InputError(f"{place}: {cause}")
        labels[label] = None
    return tuple(labels)


def _has_number(row: Row) -> bool:
    return any(map(is_number, row[1]))
