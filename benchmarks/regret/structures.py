"""Regret on stars, in general-sum games and under unequal noise.

These are the tables of docs/structures.md. Each figure is a mean ± its standard error.
"""

import click
import numpy as np

from benchmarks.regret.bandit_problems import gaussian, needle, table
from benchmarks.regret.bandit_trials import play, print_table, regret, replicas
from unspoken.scenario.keys import Table

ROUNDS = 20_000
SLOW_FOLLOWER = table(
    np.array([[0.85, 0.8], [1, 0]]), 200_000, follower_means=[[0.3, 0.2], [0.8, 0.7]]
)
"""A follower that is slow to tell its own actions apart makes the best row look bad."""


def random_game(seed: int, rows: int, columns: int) -> Table:
    """A general-sum table in which each best response, and the best row, leads by 0.1 or more."""
    rng = np.random.default_rng(seed)

    def with_clear_best(size: int) -> np.ndarray:
        while np.diff(np.sort(values := rng.random(size)))[-1] < 0.1:
            pass
        return values

    follower = np.stack([with_clear_best(columns) for _ in range(rows)])
    leader = rng.random((rows, columns))
    leader[np.arange(rows), follower.argmax(axis=1)] = with_clear_best(rows)
    return table(leader, 200_000, follower_means=follower.tolist())


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@replicas(32)
def stars(replicas: int) -> None:
    """Regret on three random stars of 10x10 tables, by the number of followers."""

    def run(kind: str, seed: int, **keys: int) -> str:
        problem = {"kind": kind, "seed": seed, **keys}
        return regret(play({"episodes": ROUNDS, "environment": problem}, replicas))

    sizes = (1, 4, 16)
    rows = (
        [
            str(seed),
            run("random-table", seed),
            *(run("random-star", seed, followers=n) for n in sizes),
        ]
        for seed in range(3)
    )
    print_table(["Problem's seed", "Plain table", *(f"Star of {size}" for size in sizes)], rows)


@main.command()
@replicas(64)
def games(replicas: int) -> None:
    """How often the default team ends on the Stackelberg pair, in 200,000 rounds."""
    shapes = [(2, 2), (3, 3), (5, 5), (3, 8), (8, 3)]
    random = {f"random {a}x{b}": random_game(seed, a, b) for seed, (a, b) in enumerate(shapes)}

    def cells(name: str, game: Table) -> list[str]:
        result = play(game, replicas)
        own = f"{result.follower_regret.mean():,.0f}"
        return [name, f"{result.share_on_best:.1%}", regret(result), own]

    titles = ["Game", "Ended on the Stackelberg pair", "Leader's regret", "Follower's regret"]
    print_table(
        titles, (cells(*game) for game in {"slow follower": SLOW_FOLLOWER, **random}.items())
    )


@main.command()
@replicas(64)
def noise(replicas: int) -> None:
    """What it costs when the agents' Gaussian noise is independent, or unequal."""
    problems = {
        "Even 8x8": np.random.default_rng(0).random((8, 8)),
        "Needle 8x8": needle((8, 8), 0.6, 0.1, 0.8),
    }

    def run(means: np.ndarray, draws: str, leader: float, follower: float, inflation: int) -> str:
        settings = {
            "environment.rewards": draws,
            "feedback.follower.sigma": follower,
            "leader.inflation": inflation,
        }
        return regret(play(gaussian(means, leader, ROUNDS), replicas, settings))

    cases = [
        ("shared", 0.2, 0.2, 1),
        ("independent", 0.2, 0.2, 1),
        ("independent", 0.6, 0.6, 1),
        ("independent", 0.6, 0.2, 1),
        ("independent", 0.2, 0.6, 1),
        ("independent", 0.2, 0.6, 9),
    ]
    rows = (
        [*map(str, case), *(run(means, *case) for means in problems.values())] for case in cases
    )
    print_table(["Draws", "Leader's sigma", "Follower's sigma", "`inflation`", *problems], rows)
