"""The results of a sweep, as Python sees them and as two tidy tables."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unspoken.report.result import Result
from unspoken.results.description import FORMAT
from unspoken.results.statistics import interval
from unspoken.results.tables import blank_if_nan, csv_text, curve_columns, with_ends
from unspoken.scenario.keys import Settings
from unspoken.sweeps.grid import written
from unspoken.text import counted, plain

type TableRow = dict[str, Any]


@dataclass(frozen=True)
class Combination:
    settings: Settings
    """The varied values, under their dotted keys."""
    result: Result | None
    error: str | None = None
    """Why it failed. With neither a result nor an error, the sweep stopped before its end."""


@dataclass(frozen=True, repr=False)
class Sweep:
    combinations: tuple[Combination, ...]
    """In the order of the varied keys, of which the last changes fastest."""
    folder: Path | None = None

    @property
    def results(self) -> list[Result]:
        """The results of the combinations that finished."""
        return [one.result for one in self.combinations if one.result]

    @property
    def failures(self) -> list[Combination]:
        return [one for one in self.combinations if one.error]

    def table(self) -> list[TableRow]:
        """A row for each combination, for `pandas.DataFrame`. It is what `sweep.csv` holds."""
        rows = [
            _cells(one.settings)
            | {"status": "done" if one.result else "failed" if one.error else "missing"}
            | (_findings(one.result, one.settings) if one.result else {})
            for one in self.combinations
        ]
        columns = dict.fromkeys(column for row in rows for column in row)
        return [
            columns | row | {"error": one.error}
            for row, one in zip(rows, self.combinations, strict=True)
        ]

    def curves(self) -> list[TableRow]:
        """A row for each combination and point of its curves. It is `sweep-curves.csv`."""
        rows = [row for one in self.combinations for row in _curve_rows(one)]
        columns = dict.fromkeys(column for row in rows for column in row)
        return [columns | row for row in rows]

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "format": FORMAT,
            "runs": [
                one.result.summary() | {"settings": written(one.settings)}
                for one in self.combinations
                if one.result
            ],
            "failures": [
                {"settings": written(f.settings), "error": f.error} for f in self.failures
            ],
            "folder": self.folder and str(self.folder),
        }

    def __iter__(self) -> Iterator[Combination]:
        return iter(self.combinations)

    def __len__(self) -> int:
        return len(self.combinations)

    def __repr__(self) -> str:
        keys = plain(", ".join(self.combinations[0].settings)) or "nothing"
        failed = f", {len(self.failures):,} failed" if self.failures else ""
        return f"<Sweep over {keys}: {counted(len(self.results), 'run')} done{failed}>"


def as_csv(rows: Sequence[TableRow]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    return csv_text(columns, (list(map(row.get, columns)) for row in rows))


def _cells(settings: Settings) -> TableRow:
    """A list or a table goes into one cell, as JSON."""
    return {
        key: json.dumps(value) if isinstance(value, list | dict) else value
        for key, value in written(settings).items()
    }


def _findings(result: Result, varied: Settings) -> TableRow:
    row: TableRow = {
        "run": result.folder and result.folder.name,
        "team": result.team,
        "played_by": result.played_by,
        **{key: result.scenario[key] for key in ("episodes", "replicas", "seed")},
        "breaks_silence": result.description.breaks_silence,
        "optimal_value": result.optimal_value,
    }
    totals = dict(zip(result.outcome.facts.series, result.outcome.totals, strict=True))
    for series in _main_series(result):
        ends = with_ends(series, *interval(totals.pop(series)))
        row |= {name: blank_if_nan(value) for name, value in ends.items()}
    row |= {series: float(values.mean()) for series, values in totals.items()}
    row |= {"share_on_best": result.share_on_best, "steps_per_second": result.steps_per_second}
    return {key: value for key, value in row.items() if key not in varied}


def _curve_rows(combination: Combination) -> Iterator[TableRow]:
    if (result := combination.result) is None:
        return
    columns = curve_columns(result, _main_series(result))
    run = {"run": result.folder and result.folder.name, "played_by": result.played_by}
    shared = _cells(combination.settings) | run
    for values in zip(*columns.values(), strict=True):
        yield shared | dict(zip(columns, values, strict=True))


def _main_series(result: Result) -> list[str]:
    """Return the series that get an interval and a curve."""
    main = ("regret", "follower_regret", "reward")
    return [name for name in main if name in result.outcome.facts.series]
