"""Read a sheet that is a table of means. Its header is found by where the numbers begin."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress, count, dropwhile, islice

import numpy as np
from numpy.typing import NDArray

from unspoken.problems import limits
from unspoken.problems.files.cells import as_label, check_percentages, is_number, read_numbers
from unspoken.problems.files.layout import (
    CellGrid,
    counts_from,
    first_row_is_header,
    label_column,
    names_index,
)
from unspoken.problems.files.margins import is_margin, names_margin, names_total
from unspoken.problems.files.sheets import (
    HEADER_ROWS,
    Sheet,
    SheetKeys,
    SheetRow,
    extent,
    ragged,
    settle_hidden,
    sheet_with_data,
)
from unspoken.text import counted
from unspoken.validation import shown
from unspoken_runtime.arrays import Floats
from unspoken_runtime.errors import InputError


class TableKeys(SheetKeys):
    """Keys that say where a table's labels are. They are worked out where they are None."""

    header: bool | None = None
    row_labels: bool | str | None = None


@dataclass(frozen=True)
class Means:
    means: Floats
    """`[row, column]`; NaN where the cell is empty."""
    labels: tuple[tuple[str, ...] | None, tuple[str, ...] | None]
    locate: Callable[[tuple[int, ...]], str]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _RowOrColumn:
    """A row or a column of means."""

    index: int
    """Its position in the grid."""
    label: str | None
    name: str
    """For messages, such as `row 3` or `column "DMF"`."""


def read_table(sheets: list[Sheet], keys: TableKeys, span: tuple[float, float] | None) -> Means:
    """Read a table of means. `span` is the range that the scenario gives, if any."""
    sheet = sheet_with_data(
        sheets, lambda one: any(map(_has_number, islice(one.rows(), HEADER_ROWS)))
    )
    sheet, notes = settle_hidden(sheet, keys.hidden, columns=True), list(sheet.notes)
    grid, rows, columns = _find_table(sheet, keys, notes)

    def leave_out(margins: list[_RowOrColumn], lines: list[_RowOrColumn]) -> list[_RowOrColumn]:
        notes.extend(f"{sheet.name}: left out {_titled(line)}, as a total" for line in margins)
        return [line for line in lines if line not in margins]

    if keys.totals is not False:
        certain = names_margin if keys.totals else names_total
        rows, columns = (leave_out(_named(certain, lines), lines) for lines in (rows, columns))
    means = _numbers(sheet, grid, rows, columns, keys.decimal, span, notes)
    if keys.totals is None:
        kept_rows = leave_out(_margins(sheet, means, rows, columns), rows)
        kept_columns = leave_out(_margins(sheet, means.T, columns, rows), columns)
        means = means[np.ix_(_among(rows, kept_rows), _among(columns, kept_columns))]
        rows, columns = kept_rows, kept_columns
    if np.isnan(means).all():
        raise InputError(f"{sheet.name}: holds nothing but totals; see environment.totals")
    if empty := int(np.isnan(means).sum()):
        notes.append(f"{sheet.name}: {counted(empty, 'empty cell')} will never be offered")

    def locate(at: tuple[int, ...]) -> str:
        return f"{sheet.name} {rows[at[0]].name}, {columns[at[1]].name}" if at else sheet.name

    return Means(means, (_labels(rows), _labels(columns)), locate, tuple(notes))


def _find_table(
    sheet: Sheet, keys: TableKeys, notes: list[str]
) -> tuple[CellGrid, list[_RowOrColumn], list[_RowOrColumn]]:
    """Return the table's cells, and those of its rows and columns that hold means."""
    filled = _filled_rows(sheet)
    pivot = _pivot_with_levels(filled) if keys.header is not False else None
    rows = pivot or _below_titles(sheet, filled)
    headed = bool(pivot) or not _has_number(rows[0])
    had_total, fields = False, _fields(rows)
    while len(rows) > 1 + headed:
        number, cells = rows[-1]
        total = keys.totals is not False and names_total(cells[0])
        if not (total or number in fields or (extent(cells) == 1 and not is_number(cells[0]))):
            break
        had_total |= total and extent(cells) > 1
        rows.pop()
        notes.append(f"{sheet.name}: left out row {number}, {shown(cells[0])}, below the table")
    numbers, (grid, indent) = [number for number, _ in rows], _trimmed_grid(sheet, rows)
    header, given = keys.header, keys.row_labels
    if header is None:
        place = f"{sheet.name} row {numbers[0]}"
        header = headed or isinstance(given, str) or first_row_is_header(place, grid)
    if len(grid) == header:
        raise InputError(f"{sheet.name}: has no rows below its header")
    if given is None and (pivot or (had_total and grid[0][0])):
        given = True
    side = label_column(sheet.name, grid, header, given)
    if not header and (side is not None or numbers[0] > filled[0][0]):
        notes.append(f"{sheet.name}: found no header; the means begin at row {numbers[0]}")
    no_means = {side}
    if side and names_index(grid[0][0]):
        no_means.add(0)
        notes.append(f"{sheet.name}: left out the row numbers in column {indent + 1}")
    row_lines = [
        _RowOrColumn(at, None if side is None else as_label(grid[at][side]), f"row {numbers[at]}")
        for at in range(header, len(grid))
    ]
    column_lines = [
        _RowOrColumn(at, as_label(text), f"column {shown(as_label(text))}")
        if header
        else _RowOrColumn(at, None, f"column {indent + at + 1}")
        for at, text in enumerate(grid[0])
        if at not in no_means
    ]
    _require_distinct(row_lines, lambda line: f"{sheet.name} {line.name}")
    top = f"{sheet.name} row {numbers[0]}"
    _require_distinct(column_lines, lambda line: f"{top}, column {indent + line.index + 1}")
    return grid, row_lines, column_lines


def _numbers(
    sheet: Sheet,
    grid: CellGrid,
    rows: list[_RowOrColumn],
    columns: list[_RowOrColumn],
    decimal: str | None,
    span: tuple[float, float] | None,
    notes: list[str],
) -> Floats:
    """Return `[row, column]` means, with NaN where a cell is empty."""
    cells = np.array(grid, object)[[row.index for row in rows]][:, [c.index for c in columns]]
    offered, means = cells != "", np.full(cells.shape, np.nan)
    if not offered.any():
        raise InputError(f"{sheet.name}: holds labels, but no numbers")

    def locate(index: int) -> str:
        row, column = np.argwhere(offered)[index]
        return f"{sheet.name} {rows[row].name}, {columns[column].name}"

    remedy = _remedy(cells, rows, columns)
    texts = cells[offered].tolist()
    means[offered] = numbers = read_numbers(texts, locate, sheet, decimal, remedy)
    notes += check_percentages(texts, numbers, locate, sheet, span)
    return means


def _remedy(
    cells: NDArray[np.object_], rows: list[_RowOrColumn], columns: list[_RowOrColumn]
) -> str:
    """What to do about text among the means."""
    if columns[0].label is None and not all(map(is_number, filter(None, cells[0]))):
        return "; if the row holds labels, set environment.header to true"
    if rows[0].label is None and not all(map(is_number, filter(None, cells[:, 0]))):
        return "; if the column holds labels, set environment.row_labels to true"
    for column, texts in zip(columns, cells.T, strict=True):
        if column.label and any(texts) and not any(map(is_number, texts)):
            return (
                f"; delete the {column.name}, or name it in environment.row_labels "
                "if it holds the rows' labels"
            )
    return "; write one, or empty the cell if the pair is never offered"


def _margins(
    sheet: Sheet, means: Floats, lines: list[_RowOrColumn], across: list[_RowOrColumn]
) -> list[_RowOrColumn]:
    """Those of the lines whose label and numbers are a margin's. `means` is `[line, across]`."""
    candidates, crossing = _named(names_margin, lines), _named(names_margin, across)
    inner = means[:, ~np.array(_among(across, crossing))]
    others = inner[~np.array(_among(lines, candidates))].T
    found = []
    for line in candidates:
        entries = [
            (value, parts[~np.isnan(parts)])
            for value, parts in zip(inner[lines.index(line)], others, strict=True)
            if not np.isnan(value)
        ]
        crossed = any(other.label == line.label for other in crossing)
        if is_margin(line.label or "", f"{sheet.name} {line.name}", entries, crossed=crossed):
            found.append(line)
    return found


def _named(test: Callable[[str], bool], lines: list[_RowOrColumn]) -> list[_RowOrColumn]:
    return [line for line in lines if line.label and test(line.label)]


def _among(lines: list[_RowOrColumn], chosen: list[_RowOrColumn]) -> list[bool]:
    return list(map(set(chosen).__contains__, lines))


def _titled(line: _RowOrColumn) -> str:
    return f"{line.name}, {shown(line.label)}" if line.name.startswith("row") else line.name


def _labels(lines: list[_RowOrColumn]) -> tuple[str, ...] | None:
    return tuple(line.label for line in lines if line.label) or None


def _require_distinct(lines: list[_RowOrColumn], place: Callable[[_RowOrColumn], str]) -> None:
    seen = {""}
    for line in lines:
        if line.label in seen:
            cause = f"the label {shown(line.label)} is used twice" if line.label else "has no label"
            raise InputError(f"{place(line)}: {cause}")
        if line.label is not None:
            seen.add(line.label)


def _filled_rows(sheet: Sheet) -> list[SheetRow]:
    rows, size = [], 0
    for number, cells in sheet.rows():
        size += len(cells)
        limits.require(sheet.name, size, "cells", limits.CELLS)
        if extent(cells):
            rows.append((number, [cell.strip() for cell in cells]))
            limits.require(sheet.name, len(rows), "rows", limits.ACTIONS + HEADER_ROWS)
    return rows


def _pivot_with_levels(rows: list[SheetRow]) -> list[SheetRow] | None:
    """The header and the body, if pandas has given the values' and the index's names a row each."""
    for at, (top, heads, index) in enumerate(zip(rows, rows[1:], rows[2:-1], strict=False)):
        if _has_number(top):
            break
        one_name = not top[1][0] and len(set(filter(None, top[1]))) == 1
        if one_name and heads[1][0] and extent(heads[1]) > 2 and extent(index[1]) == 1:
            return [heads, *rows[at + 3 :]]
    return None


def _below_titles(sheet: Sheet, rows: list[SheetRow]) -> list[SheetRow]:
    """The rows from the header on. One that lacks its corner, as R writes it, is given one."""
    fields = _fields(rows)
    rows = list(dropwhile(lambda row: row[0] in fields, rows))
    start = _end_of_titles(sheet, rows)
    if start and _has_number(rows[start]):
        (number, above), side = rows[start - 1], [cells[0] for _, cells in rows[start:]]
        width = max(extent(cells) for _, cells in rows[start:])
        labelled = counts_from(1, side) or not any(map(is_number, side))
        if labelled and all(above) and 2 <= len(above) == width - 1:
            return [(number, ["", *above]), *rows[start:]]
    return rows[start:]


def _end_of_titles(sheet: Sheet, rows: list[SheetRow]) -> int:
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


def _fields(rows: list[SheetRow]) -> set[int]:
    """The numbers of the rows that are like "Runs:, 200", beside a wider table."""
    width = max((extent(cells) for _, cells in rows), default=0)
    extents = {number: extent(cells) for number, cells in rows if cells[0].endswith(":")}
    return set() if width in extents.values() else set(extents)


def _trimmed_grid(sheet: Sheet, rows: list[SheetRow]) -> tuple[CellGrid, int]:
    """Cut away the empty columns on both sides. Return the cells, and how many went on the left."""
    width = max(extent(cells) for _, cells in rows)
    limits.require(sheet.name, len(rows) * width, "cells", limits.CELLS)
    expected = min(len(rows[0][1]), width)
    for number, cells in rows:
        if sheet.delimiter and not extent(cells) <= expected <= len(cells):
            raise ragged(sheet, number, len(cells), expected)
    indent = min(next(compress(count(), cells)) for _, cells in rows)
    return [(cells + [""] * (width - len(cells)))[indent:width] for _, cells in rows], indent


def _has_number(row: SheetRow) -> bool:
    return any(map(is_number, row[1]))
