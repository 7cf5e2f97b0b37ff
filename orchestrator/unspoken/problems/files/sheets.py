"""Turn a CSV, TSV or .xlsx file into rows of text. The libraries do all the detecting.

They are slow to import, so each is imported only when a file needs it.
"""

import csv
import io
import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from unspoken.problems import limits
from unspoken.problems.files.access import open_zip, reading, require_file
from unspoken.problems.files.workbook import Hidden, cell_texts, hidden_lines
from unspoken.text import counted
from unspoken.validation import Section, shown, suggestion
from unspoken_runtime.errors import InputError

type SheetRow = tuple[int, list[str]]
"""A row's number, counted from one as a spreadsheet shows it, and its cells."""

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
"""Those in which spreadsheet programs save text, and the only ones that the library considers."""
DELIMITERS = [",", ";", "\t"]
SNIFFED_LINES = 200
SNIFFED_CHARACTERS = 100_000
HEADER_ROWS = 1000
"""How far down a header is looked for."""
WORKBOOKS = (".xlsx", ".xlsm")
OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".npy", ".npz", ".gz", ".zip")


class SheetKeys(Section):
    """Keys that settle what a file leaves open. All are optional."""

    sheet: str | None = None
    encoding: str | None = None
    delimiter: Literal[",", ";", "\t", "|", " "] | None = None
    decimal: Literal[".", ","] | None = None
    hidden: Literal["read", "skip"] | None = None
    totals: bool | None = None


@dataclass(frozen=True)
class Sheet:
    name: str
    """What to call it in a message."""
    rows: Callable[[], Iterator[SheetRow]]
    """Yields the rows, from the top on each call."""
    delimiter: str | None = None
    """None in a workbook, where a row ends at its last filled cell."""
    notes: tuple[str, ...] = ()
    hidden: Callable[[], Hidden] = Hidden


@contextmanager
def open_sheets(path: Path, keys: SheetKeys) -> Iterator[list[Sheet]]:
    """Give the sheets that may hold the data: the one named, or else all that are visible."""
    if path.suffix.lower() in OTHER_FORMATS:
        raise InputError(f"{path.name}: cannot read this format here; save it as CSV or .xlsx")
    if path.suffix.lower() not in WORKBOOKS:
        for key in ("sheet", "hidden"):
            if getattr(keys, key) is not None:
                raise InputError(f"environment.{key}: {path.name} is not an .xlsx workbook")
        yield [_text_sheet(path, keys)]
        return

    import openpyxl

    open_zip(path, "an .xlsx workbook", limits.SHEET_BYTES).close()
    with path.open("rb") as stream, warnings.catch_warnings():
        # It warns of the styles and extensions that it would lose on saving.
        warnings.filterwarnings("ignore", module="openpyxl")
        with reading(path, "an .xlsx workbook"):
            pages = openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
        chosen = [page for page in pages if page.sheet_state == "visible"]
        if keys.sheet is not None:
            chosen = [page for page in pages if page.title.casefold() == keys.sheet.casefold()]
        if not chosen:
            hint = suggestion(keys.sheet or "", [page.title for page in pages])
            raise InputError(f"environment.sheet: {path.name} has no such sheet{hint}")
        yield [
            Sheet(
                f"{path.name} sheet {shown(page.title)}",
                partial(_page_rows, path, page),
                hidden=partial(_page_hidden, path, page),
            )
            for page in chosen
        ]


def extent(cells: list[str]) -> int:
    """How many cells a row has, up to its last filled one."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)


def sheet_with_data(sheets: list[Sheet], holds_data: Callable[[Sheet], bool]) -> Sheet:
    """Pick the sheet with the data. If none has any, reading the first will say what it lacks."""
    found = sheets if len(sheets) == 1 else list(filter(holds_data, sheets))
    if len(found) > 1:
        raise InputError(
            f"{found[0].name} and {found[1].name} both hold data; name one in environment.sheet"
        )
    return (found or sheets)[0]


def settle_hidden(sheet: Sheet, choice: str | None, *, columns: bool) -> Sheet:
    """Keep or skip hidden rows, and `columns` too, as chosen. With no choice, refuse any data."""
    hidden = Hidden() if choice == "read" else sheet.hidden()
    if not columns:
        hidden = Hidden(hidden.rows)

    def visible() -> Iterator[SheetRow]:
        for number, cells in sheet.rows():
            seen = [cell for at, cell in enumerate(cells, 1) if at not in hidden.columns]
            seen = [] if number in hidden.rows else seen
            if choice is None and sum(map(bool, seen)) < sum(map(bool, cells)):
                what = "is hidden or filtered out" if number in hidden.rows else "has a hidden cell"
                raise InputError(
                    f'{sheet.name} row {number}: {what}; set environment.hidden to "read" to use '
                    'all the data, or to "skip" to use only what is visible'
                )
            yield number, seen

    return replace(sheet, rows=visible) if any(hidden) else sheet


def ragged(sheet: Sheet, number: int, cells: int, width: int) -> InputError:
    return InputError(
        f"{sheet.name} row {number}: has {counted(cells, 'cell')}, but the first row has {width}, "
        f"taking {shown(sheet.delimiter)} as the delimiter"
    )


def _text_sheet(path: Path, keys: SheetKeys) -> Sheet:
    require_file(path, limits.SHEET_BYTES)
    with reading(path, "text"):
        text, notes = _decode(path, keys.encoding)
    delimiter = keys.delimiter or _sniff(path, text)
    # Kept as UTF-8, because StringIO would spend four bytes on every character.
    encoded = text.encode(errors="replace")
    return Sheet(path.name, partial(_text_rows, path, encoded, delimiter), delimiter, notes)


def _decode(path: Path, encoding: str | None) -> tuple[str, tuple[str, ...]]:
    if encoding is not None:
        return path.read_bytes().decode(encoding).removeprefix("\ufeff"), ()

    import charset_normalizer

    # The library scores text as prose, and so takes some short UTF-8 tables for a code page. With
    # one byte to score, it goes by the byte-order mark and by which encoding can decode the file.
    match = charset_normalizer.from_path(
        path,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=ENCODINGS,
        preemptive_behaviour=False,  # It would believe any "encoding: ..." in a cell.
        enable_fallback=False,
    ).best()
    if match is None or "\0" in str(match):
        raise InputError(
            f"{path.name}: holds NUL bytes or is in an unknown encoding; save it as UTF-8, "
            'or set environment.encoding, such as "utf-16-le" or "cp932"'
        )
    note = f"{path.name}: read as {match.encoding}; if labels look wrong, set environment.encoding"
    return str(match), (note,) if match.encoding.startswith("cp") else ()


def _sniff(path: Path, text: str) -> str:
    import clevercsv

    sample = "".join(text[:SNIFFED_CHARACTERS].splitlines(keepends=True)[:SNIFFED_LINES])
    with reading(path, "CSV"):
        dialect = clevercsv.Detector().detect(sample, delimiters=DELIMITERS)
    if dialect is None:
        raise InputError(
            f"{path.name}: cannot tell what separates the cells; "
            'set environment.delimiter to ",", ";" or "\\t"'
        )
    return str(dialect.delimiter or ",")  # A single column has none.


def _text_rows(path: Path, encoded: bytes, delimiter: str) -> Iterator[SheetRow]:
    lines = io.TextIOWrapper(io.BytesIO(encoded), "utf-8", newline="")
    # Unless it is strict, the reader takes all that follows a stray quote for one cell.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in _numbered(path, reader):
            yield number, cells
    except csv.Error as error:
        raise InputError(
            f"{path.name} row {number + 1}: a quote is out of place or never closed ({error})"
        ) from None


def _page_rows(path: Path, page: Any) -> Iterator[SheetRow]:
    with reading(path, "an .xlsx workbook"):
        yield from _numbered(path, cell_texts(page))


def _page_hidden(path: Path, page: Any) -> Hidden:
    with reading(path, "an .xlsx workbook"):
        return hidden_lines(page)


def _numbered(path: Path, rows: Iterable[list[str]]) -> Iterator[SheetRow]:
    rows = iter(rows)
    yield from zip(range(1, limits.ROWS + 1), rows, strict=False)
    if next(rows, None) is not None:
        raise InputError(f"{path.name}: has more rows than the limit of {limits.ROWS:,}")
