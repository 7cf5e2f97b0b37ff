"""Give a worksheet's cells as text, with what openpyxl leaves out: escapes, percent and hiding."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, Self
from xml.parsers import expat

# openpyxl has already turned an escaped "_x0041_" into that text, so only these can be trusted.
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_LITERALS_IN_FORMAT = re.compile(r'"[^"]*"|[\\_*].')
_LAST_COLUMN = 16_384


class Percentage(str):
    """A cell that shows a percentage. Its text is the fraction that the workbook stores."""

    def strip(self, chars: str | None = None, /) -> Self:
        return self

    @property
    def displayed(self) -> str:
        return f"{float(self) * 100:.12g}%"


class Hidden(NamedTuple):
    """The numbers of a sheet's hidden rows and columns, counted from one."""

    rows: frozenset[int] = frozenset()
    columns: frozenset[int] = frozenset()


def cell_texts(page: Any) -> Iterator[list[str]]:
    page.reset_dimensions()  # Some programs write wrong ones, which would cut the sheet short.
    for cells in page.iter_rows():
        yield list(map(_as_text, cells))


def hidden_lines(page: Any) -> Hidden:
    """Find what is hidden or filtered out, which openpyxl tells only of a sheet held in memory."""
    rows: set[int] = set()
    columns: set[int] = set()
    row = 0

    def enter(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row
        if tag.endswith(" row"):
            row = int(float(attributes.get("r", row + 1)))
            if attributes.get("hidden") in ("1", "true"):
                rows.add(row)
        elif tag.endswith(" col") and attributes.get("hidden") in ("1", "true"):
            first, last = int(attributes["min"]), int(attributes["max"])
            columns.update(range(max(first, 1), min(last, _LAST_COLUMN) + 1))

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = enter
    with page._get_source() as source:
        parser.ParseFile(source)
    return Hidden(frozenset(rows), frozenset(columns))


def _as_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPED_CONTROL.sub(lambda escape: chr(int(escape[1], 16)), value)
    if type(value) in (int, float) and "%" in _LITERALS_IN_FORMAT.sub("", cell.number_format):
        return Percentage(value)
    return "" if value is None else str(value)
