"""Find the header among a sheet's rows, and read the numbers below it.

`read_samples` finds its header by the columns named, and `read_table` by where the numbers begin.
Whatever could be read in two ways is refused, with the key that settles it.
"""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress, count, islice, pairwise
from operator import itemgetter, not_

import numpy as np

from unspoken.checking import shown, suggestion
from unspoken.problems import limits
from unspoken.problems.files.sheets import Row, Sheet
from unspoken.text import counted
from unspoken_protocol.arrays import Floats
from unspoken_protocol.errors import InputError

HEADER_ROWS = 1000
"""How far down a header is looked for."""
NO_REWARD = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "null", "none"])
TOTALS = frozenset(["total", "totals", "grand total", "sum"])

_GAPS = " '\u00a0\u2009\u202f\u2019"
_THOUSANDS = {".": "," + _GAPS, ",": "." + _GAPS}
"""What may stand between thousands, with each decimal mark."""
_IS_NUMBER = {
    mark: re.compile(
        rf"[-+\u2212]?(?=[{mark}]?\d)(?:\d*|[1-9]\d?\d?(?:[{gaps}]\d\d\d)+)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    ).fullmatch
    for mark, gaps in _THOUSANDS.items()
}
_IS_WHOLE = re.compile(r"-?\d+").fullmatch


@dataclass(frozen=True)
class Measurements:
    """The rows that have a reward."""

    sheet: str
    columns: list[str]
    """The actions' and then the reward's, as the file spells them."""
    rows: Sequence[int]
    """`[sample]`: its row's number."""
    combinations: list[list[str]]
    """The actions that rows have, in order of first appearance."""
    combination: Sequence[int]
    """`[sample]`"""
    reward: Floats
    """`[sample]`"""
    notes: list[str]


@dataclass(frozen=True)
class Grid:
    means: Floats
    """`[row, column]`; NaN where the cell is empty."""
    labels: tuple[tuple[str, ...] | None, tuple[str, ...] | None]
    locate: Callable[[tuple[int, ...]], str]
    notes: tuple[str, ...]


def read_numbers(
    texts: Sequence[str], locate: Callable[[int], str], sheet: Sheet, decimal: str | None
) -> Floats:
    """Read stripped cells, all with the one decimal mark that fits every one of them."""

    def refusal(index: int, cause: str) -> InputError:
        return InputError(f"{locate(index)}: {shown(texts[index])} {cause}")

    whole, marks = "\n".join(texts), decimal or ".,"
    if sheet.delimiter is None and "." in whole:
        marks = "."  # A workbook's numeric cells come with points, whatever its language.
    misfit = {
        mark: next(compress(count(), map(not_, map(_IS_NUMBER[mark], texts))), len(texts))
        for mark in marks
    }
    mark = max(misfit, key=misfit.__getitem__)
    if (index := misfit[mark]) < len(texts):
        if texts[index].endswith("%"):
            raise refusal(index, "is not a number; save the column without its % signs")
        if not _is_number(texts[index]):
            hint = "; if it is several cells, set environment.delimiter"
            raise refusal(index, "is not a number" + hint * any(c in texts[index] for c in ";\t|"))
        if marks == decimal:
            raise refusal(index, f'does not fit environment.decimal = "{decimal}"')
        raise refusal(index, "is not written with the same decimal mark as the other numbers")
    # Files with semicolons come from countries where 1.234 may well be over a thousand.
    doubtful = re.search("[,.]" if sheet.delimiter == ";" else ",", whole)
    if doubtful and misfit.get(".") == misfit.get(","):
        raise refusal(
            whole.count("\n", 0, doubtful.start()),
            "is ambiguous, as its mark may set off decimals or thousands; "
            'set environment.decimal to "." or ","',
        )
    plain = whole.translate(str.maketrans(mark + "\u2212", ".-", _THOUSANDS[mark]))
    numbers = np.fromiter(map(float, plain.split()), np.float64)
    if (huge := np.abs(numbers) > limits.MAGNITUDE).any():
        raise refusal(int(huge.argmax()), f"is beyond {limits.MAGNITUDE:g}")
    return numbers


def read_samples(sheets: list[Sheet], names: list[str], decimal: str | None) -> Measurements:
    """Read the columns named, of which the last holds the rewards."""
    keys = set(map(column_key, names))
    sheet = _only(sheets, lambda one: keys <= set(map(column_key, _header(one, keys)[1])))
    top, header = _header(sheet, keys)
    *actions, reward = columns = [_column(sheet, top, header, name, keys) for name in names]
    titles = [_label(header[column]) for column in columns]
    # A header that comes again, where files were joined, has no reward either.
    lacking = NO_REWARD | {header[reward].strip().casefold()}
    width, pick_actions = len(header), itemgetter(*actions)
    code_of: dict[tuple[str, ...], int] = defaultdict(count().__next__)
    rows, codes, left_out, texts = array("q"), array("q"), array("q"), []
    for number, cells in islice(sheet.rows(), top, None):
        if len(cells) != width:
            if sheet.delimiter and _extent(cells) > width:
                raise _ragged(sheet, number, _extent(cells), width)
            cells += [""] * (width - len(cells))
        if (text := cells[reward].strip()).casefold() not in lacking:
            rows.append(number)
            codes.append(code_of[pick_actions(cells)])
            texts.append(text)
        elif _extent(cells):
            left_out.append(number)
    column, notes = f"column {shown(titles[-1])}", list(sheet.notes)
    if not texts:
        raise InputError(f"{sheet.name}: no row has a number in {column}")
    if left_out:
        notes.append(
            f"{sheet.name}: left out {counted(len(left_out), 'row')} with no reward in {column}, "
            f"the first at row {left_out[0]}"
        )
    rewards = read_numbers(texts, lambda i: f"{sheet.name} row {rows[i]}, {column}", sheet, decimal)
    combinations = [list(map(_label, spellings)) for spellings in code_of]
    return Measurements(sheet.name, titles, rows, combinations, codes, rewards, notes)


def _header(sheet: Sheet, keys: set[str]) -> Row:
    """The first row that has all the columns, or else the fullest of those that have most."""

    def likeness(row: Row) -> tuple[int, int]:
        found = len(keys.intersection(map(column_key, row[1])))
        return found, (found < len(keys)) * sum(map(bool, row[1]))

    return max(islice(sheet.rows(), HEADER_ROWS), key=likeness, default=(0, []))


def _column(sheet: Sheet, top: int, header: list[str], name: str, keys: set[str]) -> int:
    found = [index for index, cell in enumerate(header) if column_key(cell) == column_key(name)]
    if not found:
        others = [_label(cell) for cell in header if column_key(cell) not in {"", *keys}]
        hint = suggestion(name, others) + "".join(f" ({note})" for note in sheet.notes)
        raise InputError(f"{sheet.name}: has no column {shown(name)}{hint}")
    if len(found) > 1:
        raise InputError(f"{sheet.name} row {top}: two columns are {shown(name)}")
    return found[0]


def read_table(
    sheets: list[Sheet], header: bool | None, row_labels: bool | None, decimal: str | None
) -> Grid:
    """Read a table of means. `header` and `row_labels` are worked out where they are None."""
    sheet = _only(sheets, lambda one: any(map(_has_number, islice(one.rows(), HEADER_ROWS))))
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
    return Grid(means, labels, locate, tuple(notes))


def _filled_rows(sheet: Sheet) -> list[Row]:
    rows, size = [], 0
    for number, cells in sheet.rows():
        size += len(cells)
        limits.require(sheet.name, size, "cells", limits.CELLS)
        if _extent(cells):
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
    extents = [_extent(cells) for _, cells in rows]
    widest = extents.index(max(extents))
    if start < widest and not _has_number(rows[widest]):
        start = next((i for i in numeric if i > widest), start)
    above = [i for i in range(start) if extents[i] >= extents[start]]
    return max(above, key=lambda i: (extents[i], sum(map(bool, rows[i][1][1:]))), default=start)


def _is_footer(cells: list[str]) -> bool:
    return cells[0].casefold() in TOTALS or (_extent(cells) == 1 and not _is_number(cells[0]))


def _squared(sheet: Sheet, rows: list[Row]) -> tuple[list[list[str]], int]:
    """Cut away the empty columns on both sides. Return the cells, and how many went on the left."""
    width = max(_extent(cells) for _, cells in rows)
    limits.require(sheet.name, len(rows) * width, "cells", limits.CELLS)
    expected = min(len(rows[0][1]), width)
    for number, cells in rows:
        if sheet.delimiter and not _extent(cells) <= expected <= len(cells):
            raise _ragged(sheet, number, len(cells), expected)
    margin = min(next(compress(count(), cells)) for _, cells in rows)
    return [(cells + [""] * (width - len(cells)))[margin:width] for _, cells in rows], margin


def _first_row_is_header(place: str, grid: list[list[str]]) -> bool:
    """Decide about a first row with numbers in it, which may be labels such as doses."""
    (corner, *heads), *below = grid
    side = [cells[0] for cells in below]
    by_pandas = all(line == list(map(str, range(len(line)))) for line in (heads, side))
    if below and not corner and (by_pandas or (all(side) and not any(map(_is_number, side)))):
        return True
    line = grid[0] if _is_number(corner) else heads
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
    if (header and not corner) or (any(side) and not any(map(_is_number, side))):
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
    for label, place in zip(map(_label, texts), places, strict=True):
        if not label or label in labels:
            cause = f"the label {shown(label)} is used twice" if label else "has no label"
            raise InputError(f"{place}: {cause}")
        labels[label] = None
    return tuple(labels)


def column_key(name: str) -> str:
    """What is left of a name when letter case and spacing are ignored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _label(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _is_number(text: str) -> bool:
    return any(fits(text.strip()) for fits in _IS_NUMBER.values())


def _has_number(row: Row) -> bool:
    return any(map(_is_number, row[1]))


def _extent(cells: list[str]) -> int:
    """How many cells a row has, up to its last filled one."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def _only(sheets: list[Sheet], holds_data: Callable[[Sheet], bool]) -> Sheet:
    """Pick the sheet with the data. If none has any, reading the first will say what it lacks."""
    found = sheets if len(sheets) == 1 else list(filter(holds_data, sheets))
    if len(found) > 1:
        raise InputError(
            f"{found[0].name} and {found[1].name} both hold data; name one in environment.sheet"
        )
    return (found or sheets)[0]


def _ragged(sheet: Sheet, number: int, cells: int, width: int) -> InputError:
    return InputError(
        f"{sheet.name} row {number}: has {counted(cells, 'cell')}, but the first row has {width}, "
        f"taking {shown(sheet.delimiter)} as the delimiter"
    )
