"""Read a sheet with a measurement in each row. Its header is found by the columns named."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress, count, islice
from operator import itemgetter, not_

import numpy as np

from unspoken.problems.files.cells import as_label, check_percentages, column_key, read_numbers
from unspoken.problems.files.margins import is_margin, names_margin, names_total, subtotalled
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
from unspoken.validation import shown, suggestion
from unspoken_runtime.arrays import Floats
from unspoken_runtime.errors import InputError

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


def read_samples(
    sheets: list[Sheet], names: list[str], given: SheetKeys, span: tuple[float, float] | None
) -> Measurements:
    """Read the columns named, of which the last holds the rewards, within `span` if it is given."""
    keys = set(map(column_key, names))
    sheet = sheet_with_data(sheets, lambda one: keys <= set(map(column_key, _header(one, keys)[1])))
    sheet = settle_hidden(sheet, given.hidden, columns=False)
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

    def locate(sample: int) -> str:
        return f"{sheet.name} row {rows[sample]}, {column}"

    remedy = "; write one, or empty the cell to leave its row out"
    rewards = read_numbers(texts, locate, sheet, given.decimal, remedy)
    notes += check_percentages(texts, rewards, locate, sheet, span)
    combinations = [list(map(as_label, spellings)) for spellings in code_of]
    data = Measurements(sheet.name, titles, rows, combinations, codes, rewards, notes)
    return data if given.totals is False else _without(data, _margins(data, bool(given.totals)))


def _margins(data: Measurements, declared: bool) -> set[int]:
    """The combinations that sum up others. If totals are `declared`, their labels are enough."""
    words = set(filter(names_margin, {label for labels in data.combinations for label in labels}))
    candidates = {
        code: labels
        for code, labels in enumerate(data.combinations)
        if words.intersection(labels) or (declared and not any(labels))
    }
    if declared or not candidates:
        return set(candidates)
    codes = np.asarray(data.combination)
    order = np.argsort(codes, kind="stable")
    samples = np.split(order, np.cumsum(np.bincount(codes))[:-1])

    @cache
    def grouped(fixed: tuple[bool, ...]) -> dict[tuple[str, ...], list[int]]:
        """The samples by their fixed columns' labels, but for margins in any other column."""
        groups = defaultdict(list)
        for labels, own in zip(data.combinations, samples, strict=True):
            if "" not in labels and words.isdisjoint(compress(labels, map(not_, fixed))):
                groups[tuple(compress(labels, fixed))].extend(own.tolist())
        return groups

    def summed_up(labels: list[str], word: str) -> list[int]:
        """The samples that match, if `word` and an empty cell stand for any action."""
        wanted = [subtotalled(word) if label == word else label for label in labels]
        return grouped(tuple(map(bool, wanted))).get(tuple(filter(None, wanted)), [])

    found: set[int] = set()
    for column in range(len(data.columns) - 1):
        for word in sorted(words):
            own = [code for code, labels in candidates.items() if labels[column] == word]
            # A margin has one row for each combination, so what was measured again is an action.
            if not own or any(len(samples[code]) > 1 for code in own):
                continue
            entries = [
                (data.reward[samples[code][0]], data.reward[summed_up(candidates[code], word)])
                for code in own
            ]
            if any("" in candidates[code] for code in own) and len(entries[0][1]) < 2:
                continue  # It sums up nothing, so it is refused for the action that it lacks.
            crossed = any(candidates[code].count(word) > 1 for code in own)
            place = f"{data.sheet} row {data.rows[samples[own[0]][0]]}"
            if (crossed and names_total(word)) or is_margin(word, place, entries, crossed=crossed):
                found.update(own)
    return found


def _without(data: Measurements, margins: set[int]) -> Measurements:
    if not margins:
        return data
    kept = np.array([code not in margins for code in range(len(data.combinations))])
    rows, codes = np.asarray(data.rows), np.asarray(data.combination)
    stays = kept[codes]
    if not stays.any():
        raise InputError(f"{data.sheet}: holds nothing but totals; see environment.totals")
    note = (
        f"{data.sheet}: left out {counted(int((~stays).sum()), 'row')} of totals, "
        f"the first at row {rows[~stays][0]}"
    )
    return replace(
        data,
        rows=rows[stays].tolist(),
        combinations=list(compress(data.combinations, kept)),
        combination=(np.cumsum(kept) - 1)[codes[stays]].tolist(),
        reward=data.reward[stays],
        notes=[*data.notes, note],
    )


def _header(sheet: Sheet, keys: set[str]) -> SheetRow:
    """The first row that has all the columns, or else the fullest of those that have most."""

    def likeness(row: SheetRow) -> tuple[int, int]:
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
