"""Regret on MDPs: the tables of docs/mdps.md."""

import csv
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Any

import click
import numpy as np

import unspoken
from benchmarks import tables
from benchmarks.claims.trials import SEED
from benchmarks.folders import SUITE_FOLDER
from benchmarks.regret.mdp_problems import HELD_OUT, TUNING, Mdp
from unspoken.results.run_result import RunResult
from unspoken.scenario.source import ScenarioLike

EPISODES = 20_000
SUITE = {name: SUITE_FOLDER / f"{name}.toml" for name in ("random-mdp", "river", "lock")}
HALF = "central-ucbvi-half"
CENTRAL = ("central-default", "central-psrl")
CHANGES: dict[str, dict[str, Any]] = {
    "None": {},
    "Feedback 100 episodes late": {"feedback.delay": 100},
    "30% of feedback lost": {"feedback.loss": 0.3},
    "The follower misses 1% of the leader's actions": {"feedback.follower.miss": 0.01},
    "The leader sees only totals": {"feedback.leader.totals_only": True},
    "The leader's noise is Gaussian, sigma 1": {"feedback.leader.sigma": 1.0},
    "The follower's noise is Gaussian, sigma 1": {"feedback.follower.sigma": 1.0},
    "The follower is `ucbvi`": {"follower.algorithm": "ucbvi"},
}
GYM = {"FrozenLake-v1": 30, "CliffWalking-v1": 30}
"""The horizon of each."""

Rows = Iterator[list[str]]


@dataclass(frozen=True)
class RunSize:
    episodes: int
    replicas: int

    def play(
        self, scenario: ScenarioLike, team: str, settings: Mapping[str, Any] | None = None
    ) -> RunResult:
        teams = {"team": "central-ucbvi", "central.bonus": 0.5} if team == HALF else {"team": team}
        size = {"episodes": self.episodes, "replicas": self.replicas, "seed": SEED}
        return unspoken.run(scenario, {**size, **teams, **(settings or {})}, in_process=True)


def mean(result: RunResult) -> float:
    return float(result.regret.mean())


def with_error(result: RunResult) -> str:
    return f"{mean(result):,.0f} ± {result.regret.std(ddof=1) / result.replicas**0.5:,.1f}"


def total_by(result: RunResult, share: float, series: str = "regret") -> float:
    """Return the mean of a series after a share of the episodes."""
    curve = result.curve(series)
    return float(np.interp(share * result.episodes, curve.episodes, curve.mean))


def late_rate(result: RunResult, series: str = "regret") -> float:
    """Return what an episode adds to a series, on average over the last tenth of the run."""
    return (total_by(result, 1, series) - total_by(result, 0.9, series)) / (result.episodes / 10)


def reference() -> dict[tuple[str, str], dict[str, str]]:
    with (SUITE_FOLDER / "reference.csv").open() as file:
        return {(row["scenario"], row["team"]): row for row in csv.DictReader(file)}


def suite(size: RunSize) -> Rows:
    known = reference()
    yield ["Team", *SUITE]
    regrets = {}
    for team in ("paper", "central-ucbvi", HALF, *CENTRAL, "default"):
        results = [size.play(file, team) for file in SUITE.values()]
        regrets[team] = np.array([mean(result) for result in results])
        yield [f"`{team}`", *map(with_error, results)]
        if rows := [row for name in SUITE if (row := known.get((name, team)))]:
            cells = [f"{float(row['mean_regret']):,.0f} ± {row['standard_error']}" for row in rows]
            yield ["- its reference", *cells]

    ours = regrets["default"]
    ratios = {
        f"over the reference `{team}`": ours / [float(known[n, team]["mean_regret"]) for n in SUITE]
        for team in ("central-ucbvi", HALF)
    }
    ratios["over the best central learner"] = ours / np.min([regrets[t] for t in CENTRAL], axis=0)
    for name, values in ratios.items():
        title = f"- {name} (geometric mean {geometric_mean(values):.2f})"
        yield [title, *(f"{value:.2f}" for value in values)]


def growth(size: RunSize) -> Rows:
    yield ["Scenario", "Regret", "At ten times the episodes", "Ratio", "Worst replica"]
    for name, file in SUITE.items():
        result = size.play(file, "default", {"episodes": 10 * size.episodes})
        before, after, worst = total_by(result, 0.1), mean(result), result.regret.max()
        yield [name, f"{before:,.0f}", f"{after:,.0f}", f"{after / before:.2f}", f"{worst:,.0f}"]


def families(size: RunSize, problems: Mapping[str, Callable[[], Mdp]]) -> Rows:
    """Growth is the regret at the end over that after a tenth of the episodes."""
    rivals = (HALF, "central-default")
    yield ["Problem", "Regret", "Worst replica", "Growth", *(f"Over `{team}`" for team in rivals)]
    table = []
    for name, make in problems.items():
        scenario = {"environment": make().environment}
        ours = size.play(scenario, "default")
        ratios = [mean(ours) / mean(size.play(scenario, team)) for team in rivals]
        table.append([mean(ours) / total_by(ours, 0.1), *ratios])
        worst = f"{ours.regret.max():,.0f}"
        yield [name, f"{mean(ours):,.0f}", worst, *(f"{ratio:.2f}" for ratio in table[-1])]
    yield ["Geometric mean", "", "", *(f"{geometric_mean(c):.2f}" for c in np.transpose(table))]


def poor_feedback(size: RunSize) -> Rows:
    yield ["Change", *SUITE]
    for name, settings in CHANGES.items():
        yield [name, *(f"{mean(size.play(f, 'default', settings)):,.0f}" for f in SUITE.values())]


def general_sum(size: RunSize) -> Rows:
    yield ["Seed", "Stackelberg value", "Leader's regret", "Late", "Follower's regret", "Late"]
    for seed in range(4):
        problem = {"kind": "random-mdp", "states": 5, "horizon": 4, "general_sum": True}
        result = size.play({"environment": problem | {"seed": seed}}, "default")
        yield [
            str(seed),
            f"{result.optimal_value:.2f}",
            f"{mean(result):,.0f}",
            f"{late_rate(result):.4f}",
            f"{result.follower_regret.mean():,.0f}",
            f"{late_rate(result, 'follower_regret'):.4f}",
        ]


def gym(size: RunSize) -> Rows:
    teams = ("default", "random")
    yield ["Environment", "Optimal value", *(f"`{team}`" for team in teams)]
    for name, horizon in GYM.items():
        scenario = {"environment": {"kind": "gym", "id": name, "horizon": horizon}}
        results = [size.play(scenario, team) for team in teams]
        yield [name, f"{results[0].optimal_value:.3g}", *(f"{late_rate(r):.3g}" for r in results)]


TABLES: dict[str, Callable[[RunSize], Rows]] = {
    "suite": suite,
    "growth": growth,
    "tuning": lambda size: families(size, TUNING),
    "held-out": lambda size: families(size, HELD_OUT),
    "poor-feedback": poor_feedback,
    "general-sum": general_sum,
    "gym": gym,
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(TABLES)))
@click.option("--episodes", default=EPISODES, help="The reference figures hold for the default.")
@click.option("--replicas", default=64, type=click.IntRange(2))
def main(names: tuple[str, ...], episodes: int, replicas: int) -> None:
    for name in names or ("suite",):
        rows = TABLES[name](RunSize(episodes, replicas))
        print(f"\n## {name}\n\n{tables.markdown(next(rows), [])}")
        for cells in rows:  # As they come, since a table takes minutes.
            tables.row(*cells)
