"""Decide whether a table's first row and first column hold labels or means.

Whatever could be read in two ways is refused, with the key that settles it.
"""

import re
from collections.abc import Iterable
from itertools import pairwise

from unspoken.problems.files.cells import column_key, is_number
from unspoken.problems.files.margins import names_margin
from unspoken.validation import shown, suggestion
from unspoken_runtime.errors import InputError

type CellGrid = list[list[str]]

_IS_WHOLE = re.compile(r"-?\d+([.,]0+)?").fullmatch
_HAS_THREE_DIGITS = re.compile(r"[1-9][.,]?\d[.,]?\d").search
_NAMES_QUANTITY = re.compile(
    r"(?<![a-z])(dose|dosage|conc|concentration|temp|temperature|time|ph|price|level|id|index|year"
    r"|day|hours?|size|rate|amount|loading|equiv|pressure|speed)(?![a-z])|[(\[].+[)\]]$|^#$"
).search


def first_row_is_header(place: str, grid: CellGrid) -> bool:
    """Decide about a first row with numbers in it, which may be labels such as doses."""
    (corner, *heads), *below = grid
    if not below:
        return False
    side = [cells[0] for cells in below]
    rest = [cell for cells in below for cell in cells[1:]]
    if is_number(corner):
        doubtful = _counts_up(grid[0], [*side, *rest])
    elif names_index(corner):
        by_pandas = counts_from(0, heads) and counts_from(0, side)
        if corner or by_pandas or _is_text(side) or any(map(names_margin, heads + side)):
            return True
        doubtful = _all_differ(heads) and _all_differ(side)
    elif any(map(names_margin, heads)):
        return True
    else:
        names_axes = all(map(is_number, side)) and _all_differ(heads)
        doubtful = names_axes or _may_be_labels(heads, corner, side, rest)
    if doubtful:
        raise InputError(
            f"{place}: is ambiguous, as its numbers may be means or the columns' labels; "
            "set environment.header to true or false"
        )
    return False


def label_column(name: str, grid: CellGrid, header: bool, given: bool | str | None) -> int | None:
    """The column that holds the rows' labels, if any. `given` is the key `row_labels`."""
    if isinstance(given, str):
        return _named_column(name, grid[0] if header else [], given)
    if given is not None:
        return 0 if given else None
    column = _inferred_label_column(name, grid, header)
    first, *others = grid[0][0 if column is None else column + 1 :]
    quantity, *quantities = (_NAMES_QUANTITY(column_key(each)) for each in [first, *others])
    if header and len(others) > 1 and quantity and not any(quantities):
        key = {None: "false", 0: "true"}.get(column) or shown(grid[0][1])
        raise InputError(
            f"{name} column {shown(first)}: is ambiguous, as its name is that of a setting; if its "
            f"numbers are means, set environment.row_labels to {key}; if they are labels, give "
            'each row a label of its own in one column, or use kind = "samples"'
        )
    return column


def _inferred_label_column(name: str, grid: CellGrid, header: bool) -> int | None:
    (corner, *heads), body = grid[0], grid[header:]
    if not heads:
        return None
    side = [cells[0] for cells in body]
    rest = [cell for cells in body for cell in cells[1:]]
    if header and names_index(corner):
        return int(_is_row_numbers_before_labels(name, heads, body))
    if (any(side) and not any(map(is_number, side))) or any(map(names_margin, side)):
        return 0
    if header and not is_number(corner) and all(is_number(h) or names_margin(h) for h in heads):
        return 0
    if _may_be_labels(side, corner, heads, rest) if header else _counts_up(side, rest):
        raise InputError(
            f"{name} column {shown(corner) if header else 1}: is ambiguous, as its numbers may be "
            "means or the rows' labels; set environment.row_labels to true or false"
        )
    return None


def names_index(corner: str) -> bool:
    """Whether a corner is one that pandas, R or Excel writes, or one that names both axes."""
    return bool(re.fullmatch(r"|unnamed: 0|index|\.\.\.1|row labels|.+\\.+", column_key(corner)))


def counts_from(first: int, line: list[str]) -> bool:
    return line == list(map(str, range(first, first + len(line))))


def _named_column(name: str, heads: list[str], wanted: str) -> int:
    keys = list(map(column_key, heads))
    if column_key(wanted) not in keys:
        hint = suggestion(wanted, list(filter(None, heads)))
        raise InputError(f"environment.row_labels: {name} has no column {shown(wanted)}{hint}")
    return keys.index(column_key(wanted))


def _is_row_numbers_before_labels(name: str, heads: list[str], body: CellGrid) -> bool:
    """Whether the first column is only the index that pandas and R write in front of a table."""
    first, second = ([cells[column] for cells in body] for column in (0, 1))
    if len(heads) < 2 or not all(map(_IS_WHOLE, first)):
        return False
    if _is_text(second) and _all_differ(second):
        return True
    rest = [cell for cells in body for cell in cells[2:]]
    if (
        (counts_from(0, first) or counts_from(1, first))
        and _may_be_labels(second, heads[0], heads[1:], rest)
        and (_rises(second) or _NAMES_QUANTITY(column_key(heads[0])))
    ):
        raise InputError(
            f"{name} column {shown(heads[0])}: is ambiguous, as its numbers may be means or the "
            f"rows' labels; set environment.row_labels to {shown(heads[0])} if they are labels, "
            "or to true if the first column has those"
        )
    return False


def _may_be_labels(line: list[str], name: str, other_names: list[str], rest: list[str]) -> bool:
    """Whether the numbers in the row or column called `name` may be labels, such as doses."""
    if not (all(map(is_number, line)) and _all_differ(line)):
        return False
    if _rises_among_fractions(line, rest):
        return True
    if _is_series([name, *other_names]):
        return False
    quantity, *others = (_NAMES_QUANTITY(column_key(each)) for each in [name, *other_names])
    if quantity and not all(others):
        return True
    if len(other_names) < 2 or len(line) < 2:
        return False  # Taken for labels, it would leave an agent a single action.
    if all(map(_IS_WHOLE, line)):
        return True
    if all(map(_HAS_THREE_DIGITS, line)):
        return False  # Settings are round numbers, and measurements are not.
    return _is_series(other_names) or _rises(line) or (len(line) > 2 and _rises(line[::-1]))


def _counts_up(line: list[str], rest: list[str]) -> bool:
    """Whether numbers that have no name look like labels beside the rest of the table."""
    by_pandas = len(line) > 1 and counts_from(0, line) and not set(rest) <= {"", *line}
    return by_pandas or _rises_among_fractions(line, rest)


def _rises_among_fractions(line: list[str], rest: Iterable[str]) -> bool:
    whole = all(map(_IS_WHOLE, line))
    return whole and _rises(line) and not all(map(_IS_WHOLE, filter(None, rest)))


def _is_series(names: list[str]) -> bool:
    """Whether names are of one family, as are "x, y, z", "B1, B2" and "arm left, arm right"."""
    if all(len(name) == 1 for name in names):
        return all(ord(after) - ord(before) == 1 for before, after in pairwise(names))
    return len({re.split(r"[\d _]", name)[0] for name in names}) == 1


def _is_text(line: list[str]) -> bool:
    return all(line) and not any(map(is_number, line))


def _all_differ(line: list[str]) -> bool:
    return all(line) and len(set(line)) == len(line)


def _rises(line: list[str]) -> bool:
    try:
        values = [float(text.replace(",", ".")) for text in line]
    except ValueError:
        return False
    return len(values) > 1 and all(low < high for low, high in pairwise(values))
