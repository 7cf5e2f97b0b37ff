"""Find the header among a sheet's rows, and read the numbers below it.

`read_samples` finds its header by the columns named, and `read_table` by where the numbers begin.
Whatever could be read in two ways is refused, with the key that settles it.
"""

import math
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, count, islice, pairwise
from operator import itemgetter, not_

import numpy as np

from unspoken.checking import shown, suggestion
from unspoken.problems import limits
from unspoken.problems.files.sheets import Row, Sheet
from unspoken_protocol.arrays import Floats, Ints
from unspoken_protocol.errors import InputError

HEADER_ROWS = 1000
"""How far down a header is looked for."""
NO_REWARD = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "null", "none"])
TOTALS = frozenset(["total", "totals", "grand total", "sum"])

_BATCH = 10_000
"""Numbers translated in one call, which is several times as fast as one by one."""
_GAPS = " '\u00a0\u2009\u202f\u2019"
"""What may stand between thousands, whichever the decimal mark."""
_MINUS = "\u2212"
_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {
    mark: re.compile(
        rf"[-+{_MINUS}]?(?=[{mark}]?\d)(?:\d*|[1-9]\d?\d?(?:[{other}{_GAPS}]\d\d\d)+)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in _OTHER_MARK.items()
}
"""A number as written with each decimal mark."""


@dataclass(frozen=True)
class Measurements:
    names: tuple[str, ...]
    labels: tuple[tuple[str, ...], ...]
    """`[level][action]`, in order of first appearance."""
    cell: Ints
    """`[sample]`: its joint action."""
    reward: Floats
    """`[sample]`"""
    locate: Callable[[int], str]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Grid:
    means: Floats
    """`[row, column]`; NaN where the cell is empty."""
    labels: tuple[tuple[str, ...] | None, tuple[str, ...] | None]
    locate: Callable[[tuple[int, ...]], str]
    notes: tuple[str, ...]


# Numbers


def read_numbers(
    texts: Sequence[str], locate: Callable[[int], str], sheet: Sheet, decimal: str | None
) -> Floats:
    """Read stripped cells, all with the one decimal mark that fits every one of them."""
    marks = [decimal] if decimal else list(_NUMBER)
    if sheet.delimiter is None and any("." in text for text in texts):
        marks = ["."]  # A workbook's numeric cells come with points, whatever its language.
    misfit = {mark: _first_misfit(texts, mark) for mark in marks}
    fitting = [mark for mark in marks if misfit[mark] == len(texts)]
    if not fitting:
        index = max(misfit.values())
        cause = "is not a number"
        if _is_number(texts[index]):
            cause = "is not written with the same decimal mark as the other numbers"
            if marks == [decimal]:
                cause = f'does not fit environment.decimal = "{decimal}"'
        elif set(texts[index]) & set(";\t|"):
            cause += "; if it is several cells, set environment.delimiter"
        raise InputError(f"{locate(index)}: {shown(texts[index])} {cause}")
    if len(fitting) == 2:
        # Files with semicolons come from countries where 1.234 may well be over a thousand.
        doubtful = ",." if sheet.delimiter == ";" else ","
        for index in compress(count(), map(re.compile(f"[{doubtful}]").search, texts)):
            raise InputError(
                f"{locate(index)}: {shown(texts[index])} is ambiguous, as its mark may set off "
                'decimals or thousands; set environment.decimal to "." or ","'
            )
    mark = fitting[0]
    plain = str.maketrans(mark + _MINUS, ".-", _OTHER_MARK[mark] + _GAPS)
    numbers = np.empty(len(texts))
    for start in range(0, len(texts), _BATCH):
        batch = "\n".join(texts[start : start + _BATCH]).translate(plain)
        numbers[start : start + _BATCH] = list(map(float, batch.split()))
    for index in np.flatnonzero(np.abs(numbers) > limits.MAGNITUDE)[:1].tolist():
        raise InputError(f"{locate(index)}: {shown(texts[index])} is beyond {limits.MAGNITUDE:g}")
    return numbers


def _first_misfit(texts: Sequence[str], mark: str) -> int:
    misfits = compress(count(), map(not_, map(_NUMBER[mark].fullmatch, texts)))
    return next(misfits, len(texts))


def _is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


# Samples


def read_samples(
    sheets: list[Sheet], actions: Sequence[str], reward: str, decimal: str | None
) -> Measurements:
    """Read a row for each measurement, from the sheet that has the columns named."""
    wanted = [*actions, reward]
    sheet = _only(sheets, lambda sheet: _has_header(sheet, wanted))
    rows = sheet.rows()
    header, columns = _find_header(sheet, rows, wanted)
    *names, reward_name = (header[column] for column in columns)
    numbers, codes, combinations, texts = _collect(sheet, rows, header, columns)

    # A header that comes again, where files were joined, has no reward either.
    lacking = NO_REWARD | {reward_name.casefold()}
    kept = np.array([text.casefold() not in lacking for text in texts], bool)
    if not kept.any():
        raise InputError(f"{sheet.name}: no row has a number in column {shown(reward_name)}")
    notes = list(sheet.notes)
    if not kept.all():
        notes.append(
            f"{sheet.name}: left out {_counted(int((~kept).sum()), 'row')} with no reward in "
            f"column {shown(reward_name)}, the first at row {numbers[~kept][0]}"
        )
    numbers, codes, texts = numbers[kept], codes[kept], list(compress(texts, kept.tolist()))

    def locate(index: int) -> str:
        return f"{sheet.name} row {numbers[index]}, column {shown(reward_name)}"

    rewards = read_numbers(texts, locate, sheet, decimal)
    used, first, codes = np.unique(codes, return_index=True, return_inverse=True)
    labels: list[tuple[str, ...]] = []
    cell = np.zeros(len(used), np.int64)
    for level, name in enumerate(names):
        spellings = [combinations[code][level] for code in used.tolist()]
        found, action = _number_labels(spellings)
        if "" in found:
            row = numbers[first[action == found.index("")].min()]
            raise InputError(
                f"{sheet.name} row {row}, column {shown(name)}: is empty, but the row has a "
                "reward; name its action, or delete the row if it is a total"
            )
        limits.require(f"{sheet.name} column {shown(name)}", len(found), "labels", limits.ACTIONS)
        labels.append(found)
        limits.require(sheet.name, math.prod(map(len, labels)), "joint actions", limits.CELLS)
        cell = cell * len(found) + action
        notes += _note_lookalikes(f"{sheet.name} column {shown(name)}", found)
    return Measurements(tuple(names), tuple(labels), cell[codes], rewards, locate, tuple(notes))


def _has_header(sheet: Sheet, wanted: list[str]) -> bool:
    keys = set(map(column_key, wanted))
    return any(keys <= set(map(column_key, row)) for _, row in islice(sheet.rows(), HEADER_ROWS))


def _find_header(
    sheet: Sheet, rows: Iterator[Row], wanted: list[str]
) -> tuple[list[str], list[int]]:
    """Advance `rows` past the first that holds every wanted name. Return it, and their columns."""
    keys = [column_key(name) for name in wanted]
    nearest: list[str] = []
    best = (0, 0)
    for number, cells in islice(rows, HEADER_ROWS):
        header = [_label(cell) for cell in cells]
        found = [column_key(cell) for cell in cells]
        likeness = (len(set(keys) & set(found)), _filled(header))
        if likeness[0] == len(keys):
            for name, key in zip(wanted, keys, strict=True):
                if found.count(key) > 1:
                    raise InputError(f"{sheet.name} row {number}: two columns are {shown(name)}")
            return header, [found.index(key) for key in keys]
        if likeness > best:
            best, nearest = likeness, header
    missing = next(name for name in wanted if column_key(name) not in map(column_key, nearest))
    others = [name for name in nearest if name and column_key(name) not in keys]
    cause = f"{sheet.name}: has no column {shown(missing)}{suggestion(missing, others)}"
    raise InputError(cause + "".join(f" ({note})" for note in sheet.notes))


def _collect(
    sheet: Sheet, rows: Iterator[Row], header: list[str], columns: list[int]
) -> tuple[Ints, Ints, list[tuple[str, ...]], list[str]]:
    """Return each row's number, the code of its actions, what each code means, and the rewards.

    This is the one loop over a million rows, so labels are tidied later, once for each code.
    """
    width = len(header) if sheet.delimiter else _extent(header)
    pick_actions, reward = itemgetter(*columns[:-1]), columns[-1]
    code_of: dict[tuple[str, ...], int] = defaultdict(count().__next__)
    numbers, codes, texts = array("q"), array("q"), []
    for number, cells in rows:
        if len(cells) != width:
            if sheet.delimiter and _extent(cells) > width:
                raise _ragged(sheet, number, _extent(cells), width)
            cells += [""] * (width - len(cells))
        text = cells[reward].strip()
        if text or _extent(cells):
            numbers.append(number)
            codes.append(code_of[pick_actions(cells)])
            texts.append(text)
    return np.array(numbers, np.int64), np.array(codes, np.int64), list(code_of), texts


def _number_labels(spellings: list[str]) -> tuple[tuple[str, ...], Ints]:
    """Return the distinct labels, and which of them each spelling is."""
    number_of: dict[str, int] = defaultdict(count().__next__)
    action_of = {text: number_of[_label(text)] for text in dict.fromkeys(spellings)}
    return tuple(number_of), np.array([action_of[text] for text in spellings], np.int64)


def _note_lookalikes(place: str, labels: Iterable[str]) -> list[str]:
    """Point out a likely slip. It is not mended, since "Co" and "CO" are different things."""
    seen: dict[str, str] = {}
    for label in labels:
        twin = seen.setdefault(column_key(label).removesuffix(".0").rstrip("."), label)
        if twin != label:
            return [f"{place}: {shown(twin)} and {shown(label)} are taken as different actions"]
    return []


# Tables


def read_table(
    sheets: list[Sheet], header: bool | None, row_labels: bool | None, decimal: str | None
) -> Grid:
    """Read a table of means. `header` and `row_labels` are worked out where they are None."""
    sheet = _only(sheets, _has_numbers)
    everything = _filled_rows(sheet)
    top, body = _split_at_numbers(sheet, everything, header)
    notes = list(sheet.notes)
    while len(body) > 1 and (_is_remark(body[-1][1]) or body[-1][1][0].casefold() in TOTALS):
        number, cells = body.pop()
        notes.append(f"{sheet.name}: left out row {number}, {shown(cells[0])}, below the table")
    rows, margin = _squared(sheet, [top, *body] if top else body)

    if top is None and header is None:
        header = _first_row_is_header(sheet, rows)
    header = top is not None or bool(header)
    if len(rows) == int(header):
        raise InputError(f"{sheet.name}: has no rows below its header")
    if row_labels is None:
        row_labels = _first_column_is_labels(sheet, rows, header)
    left, right = int(row_labels), len(rows[0][1])
    if header and right - left > 1 and rows[0][1][-1].casefold() in TOTALS:
        right -= 1
        notes.append(f"{sheet.name}: left out the column {shown(rows[0][1][-1])}")
    heads, body = rows[0][1][left:right], rows[header:]
    numbers, width = [number for number, _ in body], right - left

    def locate(at: tuple[int, ...]) -> str:
        if not at:
            return sheet.name
        column = shown(heads[at[1]]) if header else margin + left + at[1] + 1
        return f"{sheet.name} row {numbers[at[0]]}, column {column}"

    texts = [text for _, cells in body for text in cells[left:right]]
    filled = np.flatnonzero(list(map(bool, texts)))
    if not len(filled):
        raise InputError(f"{sheet.name}: holds labels, but no numbers")
    means = np.full(len(texts), np.nan)
    means[filled] = read_numbers(
        list(filter(None, texts)), lambda i: locate(divmod(int(filled[i]), width)), sheet, decimal
    )
    if len(filled) < len(texts):
        empty = _counted(len(texts) - len(filled), "empty cell")
        notes.append(f"{sheet.name}: {empty} will never be offered")
    if not header and (row_labels or numbers[0] > everything[0][0]):
        notes.append(f"{sheet.name}: found no header; the means begin at row {numbers[0]}")

    sides = [(f"row {number}", cells[0]) for number, cells in body]
    tops = [(f"row {rows[0][0]}, column {i}", h) for i, h in enumerate(heads, margin + left + 1)]
    labels = (
        _distinct(sheet, sides) if row_labels else None,
        _distinct(sheet, tops) if header else None,
    )
    return Grid(means.reshape(len(body), width), labels, locate, tuple(notes))


def _has_numbers(sheet: Sheet) -> bool:
    rows = islice(sheet.rows(), HEADER_ROWS)
    return any(_is_number(cell.strip()) for _, cells in rows for cell in cells)


def _filled_rows(sheet: Sheet) -> list[Row]:
    rows, size = [], 0
    for number, cells in sheet.rows():
        size += len(cells)
        limits.require(sheet.name, size, "cells", limits.CELLS)
        if _extent(cells):
            rows.append((number, [cell.strip() for cell in cells]))
            limits.require(sheet.name, len(rows), "rows", limits.ACTIONS + HEADER_ROWS)
    return rows


def _split_at_numbers(
    sheet: Sheet, rows: list[Row], header: bool | None
) -> tuple[Row | None, list[Row]]:
    """Drop the titles. Return the header, if it is all text, and the rows below it."""
    numeric = (i for i, (_, cells) in enumerate(rows) if any(map(_is_number, cells)))
    start = next(numeric, None)
    if start is None:
        example = f", only text such as {shown(max(rows[-1][1], key=len))}" if rows else ""
        raise InputError(f"{sheet.name}: holds no numbers{example}")
    # A title is narrower than the header, and may hold a number, as "Runs:, 200" does.
    shapes = [(_extent(cells), _filled(cells[1:])) for _, cells in rows]
    widest = [extent for extent, _ in shapes].index(max(shapes)[0])
    if start < widest and not any(map(_is_number, rows[widest][1])):
        start = next((i for i in numeric if i > widest), start)
    top = max(range(start), key=shapes.__getitem__, default=None)
    if top is None or shapes[top][0] < shapes[start][0]:
        return None, rows[start:]
    return (None, rows[top:]) if header is False else (rows[top], rows[top + 1 :])


def _is_remark(cells: list[str]) -> bool:
    return _extent(cells) == 1 and not _is_number(cells[0])


def _squared(sheet: Sheet, rows: list[Row]) -> tuple[list[Row], int]:
    """Cut away the empty columns on both sides. Return the rows, and how many went on the left."""
    width = max(_extent(cells) for _, cells in rows)
    limits.require(sheet.name, len(rows) * width, "cells", limits.CELLS)
    if sheet.delimiter:
        expected = min(len(rows[0][1]), width)
        for number, cells in rows:
            if not _extent(cells) <= expected <= len(cells):
                raise _ragged(sheet, number, len(cells), expected)
    margin = min(next(i for i, cell in enumerate(cells) if cell) for _, cells in rows)
    return [(n, (cells + [""] * (width - len(cells)))[margin:width]) for n, cells in rows], margin


def _first_row_is_header(sheet: Sheet, rows: list[Row]) -> bool:
    """Decide about a first row with numbers in it, which may be labels such as doses."""
    (number, first), below = rows[0], [cells for _, cells in rows[1:]]
    if not below:
        return False
    side = [cells[0] for cells in below]
    if not first[0] and not any(map(_is_number, side)) and all(side):
        return True
    if not first[0] and first[1:] == _indices(first[1:]) and side == _indices(side):
        return True  # As pandas writes a table that has no labels.
    heads = first if _is_number(first[0]) else first[1:]
    if _could_be_labels(heads, below) or (not first[0] and _rises(heads) and _rises(side)):
        raise InputError(
            f"{sheet.name} row {number}: is ambiguous, as its numbers may be means or the "
            "columns' labels; set environment.header to true or false"
        )
    return False


def _first_column_is_labels(sheet: Sheet, rows: list[Row], header: bool) -> bool:
    body = [cells for _, cells in rows[header:]]
    side = [cells[0] for cells in body]
    if len(body[0]) == 1:
        return False
    if header and not rows[0][1][0]:
        return True
    if not any(map(_is_number, side)):
        return any(side)
    if header and _could_be_labels(side, body):
        raise InputError(
            f"{sheet.name} column {shown(rows[0][1][0])}: is ambiguous, as its numbers may be "
            "means or the rows' labels; set environment.row_labels to true or false"
        )
    return False


def _could_be_labels(line: list[str], body: list[list[str]]) -> bool:
    """Whether a line counts upwards in whole numbers, as labels do, in a table of fractions."""
    whole = re.compile(r"-?\d+").fullmatch
    fractions = not all(whole(cell) for cells in body for cell in cells[1:] if cell)
    return fractions and all(map(whole, line)) and _rises(line)


def _rises(line: list[str]) -> bool:
    try:
        values = [float(text.replace(",", ".")) for text in line]
    except ValueError:
        return False
    return len(values) > 1 and all(low < high for low, high in pairwise(values))


def _indices(line: list[str]) -> list[str]:
    return [str(index) for index in range(len(line))]


def _distinct(sheet: Sheet, placed: list[tuple[str, str]]) -> tuple[str, ...]:
    """Return the labels of `(place, text)` pairs, none empty and no two alike."""
    labels: dict[str, None] = {}
    for place, text in placed:
        label = _label(text)
        if not label or label in labels:
            cause = f"the label {shown(label)} is used twice" if label else "has no label"
            raise InputError(f"{sheet.name} {place}: {cause}")
        labels[label] = None
    return tuple(labels)


# Both


def column_key(name: str) -> str:
    """What is left of a name when letter case and spacing are ignored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _label(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def _extent(cells: list[str]) -> int:
    """How many cells a row has, up to its last filled one."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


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
        f"{sheet.name} row {number}: has {_counted(cells, 'cell')}, but the first row has {width}, "
        f"taking {shown(sheet.delimiter)} as the delimiter"
    )


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
