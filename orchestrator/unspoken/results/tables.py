"""A result as CSV tables, for pandas, NumPy and spreadsheets."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from unspoken.results.run_result import RunResult
from unspoken.text import escaped

_FORMULA = re.compile(r"'* *[=+\-@]")
"""Apostrophes before it count, or the labels `=A1` and `'=A1` would be written alike."""
_NUMBER = re.compile(r" *[+-]([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)? *")


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Write a table that neither a terminal nor a spreadsheet will act on.

    Control characters are spelt out, and text that would run as a formula gets an apostrophe.
    """
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_safe_cell, header))
    writer.writerows(map(_safe_cell, row) for row in rows)
    return text.getvalue()


def blank_if_nan(value: Any) -> Any:
    return None if isinstance(value, float) and math.isnan(value) else value


def with_ends(name: str, mean: Any, half_width: Any) -> dict[str, Any]:
    """The columns of a mean and its interval, from numbers or from arrays."""
    return {name: mean, f"{name}_low": mean - half_width, f"{name}_high": mean + half_width}


def curve_columns(result: RunResult, names: Iterable[str]) -> dict[str, list[float | None]]:
    """For each point: each series' mean, and its 95% interval's ends, or None with one replica."""
    columns = {"episode": result.outcome.points.tolist()}
    for series in names:
        curve = result.curve(series)
        ends = with_ends(series, curve.mean, curve.half_width)
        columns |= {name: [*map(blank_if_nan, values.tolist())] for name, values in ends.items()}
    return columns


def curves_table(result: RunResult) -> str:
    columns = curve_columns(result, result.outcome.facts.series)
    return csv_text(list(columns), zip(*columns.values(), strict=True))


def replicas_table(result: RunResult) -> str:
    """A row for each replica: its totals, its digest and, in a bandit, what it ended on."""
    facts, first = result.outcome.facts, result.scenario.get("first_replica", 0)
    columns: dict[str, Any] = {"replica": range(first, first + result.replicas)}
    columns |= dict(zip(facts.series, result.outcome.totals.tolist(), strict=True))
    columns["digest"] = result.digests
    if result.final_actions is not None:
        for seat, level, actions in zip(
            facts.seats, facts.levels, result.final_actions.T, strict=True
        ):
            columns[f"final_{seat}"] = [level.labels[action] for action in actions.tolist()]
    return csv_text(list(columns), zip(*columns.values(), strict=True))


def policy_table(result: RunResult) -> str:
    """A row for each stage and state met in the last tenth: what was played most there, by name."""
    return csv_text(result.policy.header, result.policy.rows)


def _safe_cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = escaped(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
