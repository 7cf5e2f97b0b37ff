"""Seeded runs, and the printing that the bandit benchmarks share."""

import csv
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import click
import numpy as np

import unspoken
from benchmarks.folders import SUITE_FOLDER
from benchmarks.tables import header, row
from unspoken.results.run_result import RunResult
from unspoken.scenario.source import ScenarioLike

SUITE = {
    name: SUITE_FOLDER / f"{name}.toml"
    for name in ("uniform", "needle", "wide-needle", "climbing", "flat", "rare", "smooth")
}


def replicas(default: int) -> Callable[..., Any]:
    return click.option("--replicas", default=default, show_default=True)


def play(
    scenario: ScenarioLike, replicas: int, settings: Mapping[str, Any] | None = None, **keys: Any
):
    return unspoken.run(scenario, settings, in_process=True, seed=1, replicas=replicas, **keys)


def reference(name: str, team: str) -> dict[str, float]:
    """Return a row of the reference results: `mean_regret`, `standard_error` and `p99_regret`."""
    with (SUITE_FOLDER / "reference.csv").open() as file:
        rows = {(line.pop("scenario"), line.pop("team")): line for line in csv.DictReader(file)}
    return {key: float(value) for key, value in rows[name, team].items()}


def standard_error(result: RunResult) -> float:
    return result.regret.std(ddof=1) / np.sqrt(result.replicas)


def regret(result: RunResult) -> str:
    """The mean, and its standard error."""
    digits = int(result.regret.mean() < 100)
    return f"{result.regret.mean():,.{digits}f} ± {standard_error(result):,.{digits}f}"


def ended_near_best(result: RunResult, within: float = 0.02) -> float:
    """The share of replicas that ended on a joint action within `within` of the best."""
    sizes = [len(level.labels) for level in result.outcome.facts.levels]
    means = result.outcome.means.reshape(sizes)[tuple(result.final_actions.T)]
    return float(np.mean(means >= result.optimal_value - within))


def print_table(titles: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    """Print rows as they come. Numbers are ratios, and a last row has their geometric means."""
    header(*titles)
    printed = []
    for cells in rows:
        row(*(cell if isinstance(cell, str) else f"{cell:.2f}" for cell in cells))
        printed.append(cells[1:])
    means = [
        "" if isinstance(column[0], str) else f"**{statistics.geometric_mean(column):.2f}**"
        for column in zip(*printed, strict=True)
    ]
    if any(means):
        row("Geometric mean", *means)
