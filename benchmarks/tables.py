"""Markdown tables that are ready for the docs, printed a row at a time or returned whole."""

from collections.abc import Sequence


def header(*cells: str) -> None:
    print(f"\n{markdown(cells, [])}")


def row(*cells: str) -> None:
    print(_line(cells), flush=True)


def markdown(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join([_line(titles), "|---" * len(titles) + "|", *map(_line, rows)])


def rounded(number: float) -> str:
    """Three significant digits, with no exponent."""
    return f"{float(f'{number:.3g}'):,.10g}"


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
