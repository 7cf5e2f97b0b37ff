"""Regret on bandits: the tables of docs/bandits.md.

Each figure is a mean ± its standard error.
"""

import math

import click
import numpy as np

from benchmarks.folders import DATA_FOLDER
from benchmarks.regret import bandit_problems
from benchmarks.regret.bandit_trials import (
    SUITE,
    ended_near_best,
    play,
    print_table,
    reference,
    regret,
    replicas,
    standard_error,
)

FAMILIES = {
    "tuning": bandit_problems.TUNING,
    "held-out": bandit_problems.HELD_OUT,
    "chains": bandit_problems.CHAINS,
}
THOMPSON = "central-thompson"


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@replicas(1024)
def suite(replicas: int) -> None:
    """The default team against the reference's central Thompson sampling; the price of silence."""

    def cells(name: str) -> list[str | float]:
        ours, theirs = play(SUITE[name], replicas), reference(name, THOMPSON)
        central = play(SUITE[name], max(2, replicas // 8), team="central-default")
        return [
            name,
            regret(ours),
            f"{theirs['mean_regret']:,.0f}",
            ours.regret.mean() / theirs["mean_regret"],
            np.percentile(ours.regret, 99) / theirs["p99_regret"],
            regret(central),
            ours.regret.mean() / min(central.regret.mean(), theirs["mean_regret"]),
        ]

    titles = ["Scenario", "`default`", f"`{THOMPSON}`", "Ratio", "Ratio of 99th percentiles"]
    print_table([*titles, "`central-default`", "Price of silence"], map(cells, SUITE))


@main.command()
@replicas(256)
def long(replicas: int) -> None:
    """The default team at ten times the episodes."""

    def cells(name: str) -> list[str | float]:
        short = play(SUITE[name], replicas)
        long = play(SUITE[name], replicas, episodes=10 * short.episodes)
        growth = long.regret.mean() / short.regret.mean()
        return [name, regret(long), growth, f"{ended_near_best(long):.1%}"]

    print_table(["Scenario", "Regret", "Growth", "Ended within 0.02"], map(cells, SUITE))


@main.command()
@replicas(64)
def company(replicas: int) -> None:
    """The default leader beside other followers."""
    changes = {
        "`default`": {},
        "KL-UCB follower": {"follower.algorithm": "kl-ucb"},
        "Thompson follower": {"follower.algorithm": "thompson"},
    }
    rows = (
        [name, *(regret(play(file, replicas, change)) for change in changes.values())]
        for name, file in SUITE.items()
    )
    print_table(["Scenario", *changes], rows)


@main.command()
@click.argument("family", type=click.Choice(list(FAMILIES)))
@replicas(64)
def families(family: str, replicas: int) -> None:
    """The default team against central Thompson sampling."""

    def cells(name: str) -> list[str | float]:
        ours = play(FAMILIES[family][name], replicas)
        theirs = play(FAMILIES[family][name], replicas, team=THOMPSON)
        return [name, regret(ours), regret(theirs), ours.regret.mean() / theirs.regret.mean()]

    lacking = [name for name, one in FAMILIES[family].items() if bandit_problems.lacks_data(one)]
    names = [name for name in FAMILIES[family] if name not in lacking]
    print_table(["Problem", "`default`", f"`{THOMPSON}`", "Ratio"], map(cells, names))
    if lacking:
        print(f"\nLeft out, since their data is not in {DATA_FOLDER}: {'; '.join(lacking)}.")
        print("Set UNSPOKEN_SHARED to the folder that holds `data`.")


@main.command()
@replicas(32)
def baselines(replicas: int) -> None:
    """Our baselines against the reference's separate implementations, in standard errors."""
    teams = ("paper", THOMPSON)

    def cells(name: str, team: str) -> list[str]:
        ours, theirs = play(SUITE[name], replicas, team=team), reference(name, team)
        error = math.hypot(standard_error(ours), theirs["standard_error"])
        apart = (ours.regret.mean() - theirs["mean_regret"]) / error
        return [regret(ours), f"{theirs['mean_regret']:,.0f}", f"{apart:+.1f}"]

    titles = [title for team in teams for title in (f"`{team}`", "Reference", "Errors apart")]
    rows = ([name, *(cell for team in teams for cell in cells(name, team))] for name in SUITE)
    print_table(["Scenario", *titles], rows)
