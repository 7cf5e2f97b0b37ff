"""Read a sheet with a measurement in each row. Its header is found by the columns named."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, islice
from operator import itemgetter

from unspoken.checking import shown, suggestion
from unspoken.problems.files.cells import as_label, column_key, read_numbers
from unspoken.problems.files.sheets import HEADER_ROWS, Row, Sheet, extent, ragged, sheet_with_data
from unspoken.text import counted
from unspoken_protocol.arrays import Floats
from unspoken_protocol.errors import InputError

NO_REWARD = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "null", "none"])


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


def read_samples(sheets: list[Sheet], names: list[str], decimal: str | None) -> Measurements:
    """Read the columns named, of which the last holds the rewards."""
    keys = set(map(column_key, names))
    sheet = sheet_with_data(sheets, lambda one: keys <= set(map(column_key, _header(one, keys)[1])))
    top, header = _header(sheet, keys)
    *actions, reward = columns = [_column(sheet, top, header, name, keys) for name in names]
    titles = [as_label(header[column]) for column in columns]
    # A header that comes again, where files were joined, has no reward either.
    lacking = NO_REWARD | {header[reward].strip().casefold()}
    width, pick_actions = len(header), itemgetter(*actions)
    code_of: dict[tuple[str, ...], int] = defaultdict(count().__next__)
    rows, codes, left_out, texts = array("q"), array("q"), array("q"), []
    for number, cells in islice(sheet.rows(), top, None):
        if len(cells) != width:
            if sheet.delimiter and extent(cells) > width:
                raise ragged(sheet, number, extent(cells), width)
            cells += [""] * (width - len(cells))
        if (text := cells[reward].strip()).casefold() not in lacking:
            rows.append(number)
            codes.append(code_of[pick_actions(cells)])
            texts.append(text)
        elif extent(cells):
            left_out.append(number)
    column, notes = f"column {shown(titles[-1])}", list(sheet.notes)
    if not texts:
        raise InputError(f"{sheet.name}: no row has a number in {column}")
    if left_out:
        notes.append(
            f"{sheet.name}: left out {counted(len(left_out), 'row')} with no reward in {column}, "
            f"the first at row {left_out[0]}"
        )
    rewards = read_numbers(
        texts,
        lambda i: f"{sheet.name} row {rows[i]}, {column}",
        sheet,
        decimal,
        remedy="; write one, or empty the cell to leave its row out",
    )
    combinations = [list(map(as_label, spellings)) for spellings in code_of]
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
        others = [as_label(cell) for cell in header if column_key(cell) not in {"", *keys}]
        hint = suggestion(name, others) + "".join(f" ({note})" for note in sheet.notes)
        raise InputError(f"{sheet.name}: has no column {shown(name)}{hint}")
    if len(found) > 1:
        raise InputError(f"{sheet.name} row {top}: two columns are {shown(name)}")
    return found[0]
