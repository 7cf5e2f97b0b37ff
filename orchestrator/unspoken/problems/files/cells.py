"""Read a sheet's cells as numbers, in any of the usual notations, or as names."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import compress, count
from operator import not_

import numpy as np

from unspoken.problems import limits
from unspoken.problems.files.sheets import Sheet
from unspoken.problems.files.workbook import Percentage
from unspoken.validation import shown
from unspoken_runtime.arrays import Floats
from unspoken_runtime.errors import InputError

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
_HAS_UNIT = re.compile(r"[-+\u2212]?(?:[$€£¥] ?\d|\d[\d.,]*\s?[a-zA-Zµμ°$€£¥]\D*\Z)").match


def read_numbers(
    texts: Sequence[str],
    locate: Callable[[int], str],
    sheet: Sheet,
    decimal: str | None,
    remedy: str = "",
) -> Floats:
    """Read stripped cells, all with the one decimal mark that fits every one of them.

    `remedy` ends the message about a cell that is not a number for no reason that can be seen.
    """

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
        if not is_number(texts[index]):
            raise refusal(index, f"is not a number{_remedy_for(texts[index]) or remedy}")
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


def check_percentages(
    texts: Sequence[str],
    numbers: Floats,
    locate: Callable[[int], str],
    sheet: Sheet,
    span: tuple[float, float] | None,
) -> list[str]:
    """Refuse a workbook's percentages where 60% may stand for 60, and otherwise return a note.

    `span` is the range that the scenario gives, if any.
    """
    if sheet.delimiter is not None:
        return []
    percent = np.array([isinstance(text, Percentage) for text in texts])
    if not percent.any():
        return []
    first = int(percent.argmax())
    stored = f"{locate(first)}: {as_label(texts[first])} is the number {texts[first]}"
    largest = max(1.0, np.abs(numbers[percent]).max())
    if (larger := ~percent & (np.abs(numbers) > largest)).any():
        other = int(larger.argmax())
        raise InputError(
            f"{stored}, but {locate(other)} holds a plain {texts[other]}; format them alike"
        )
    if span and span[1] >= 100 * largest:
        raise InputError(f"{stored}; give environment.range in fractions too, such as [0, 1]")
    return [f"{sheet.name}: percentages are read as fractions, so that 100% is 1"]


def _remedy_for(text: str) -> str:
    if text.endswith("%"):
        return "; save the column without its % signs"
    if any(delimiter in text for delimiter in ";\t|"):
        return "; if it is several cells, set environment.delimiter"
    return "; save the column without its units" if _HAS_UNIT(text) else ""


def column_key(name: str) -> str:
    """What is left of a name when letter case and spacing are ignored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def as_label(text: str) -> str:
    if isinstance(text, Percentage):
        return text.displayed
    return unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", text.strip()))


def is_number(text: str) -> bool:
    return any(fits(text.strip()) for fits in _IS_NUMBER.values())
