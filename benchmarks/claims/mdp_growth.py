"""The open question: the bound sqrt(H^7 S^2 A B T) is H^2 sqrt(S) above the lower bound.

Both bounds have the form C sqrt(T), so the study measures how the least such C grows in H and S.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from benchmarks.claims.findings import Finding, draw_series, panels
from benchmarks.claims.fits import SETTLED, Point, Series, late_exponent, left_out, root_coefficient
from benchmarks.claims.trials import SEED, Effort, play
from benchmarks.tables import markdown
from unspoken.results.run_result import Curve
from unspoken.scenario.keys import Table

ROWS, COLUMNS = 2, 3
HORIZON, HORIZONS = 3, (2, 3, 4, 5, 6)
STATES, ALL_STATES = 4, (2, 4, 6, 8, 12)
REPLICAS = 16
BONUS = {"c": 0.1}
"""Scales both of the paper's bonuses. At 1 nothing converges; at 0.05 some replicas get stuck."""


@dataclass(frozen=True)
class Team:
    episodes: int
    keys: Table


PAPER = {"team": "paper", "leader": BONUS, "follower": BONUS}
TEAMS = {
    "paper": Team(30_000, PAPER),
    "paper, no sqrt(S)": Team(30_000, PAPER | {"leader": BONUS | {"states_exponent": 0}}),
    "paper's follower, central": Team(
        15_000, {"team": "central-ucbvi", "central": BONUS | {"algorithm": "paper"}}
    ),
    "default": Team(4_000, {"team": "default"}),
    "central-ucbvi": Team(4_000, {"team": "central-ucbvi"}),
    "central-psrl": Team(4_000, {"team": "central-psrl"}),
}


def right_pairs(horizon: int, states: int) -> Table:
    """An MDP whose gaps do not depend on its size, so that only the size changes the regret.

    Every stage and state has one right pair of actions. It pays 0.4 more, and leads to a rich state
    with chance 3/4 rather than 1/4. Half of the states are rich, and pay 0.4 more.
    """
    pairs = np.arange(ROWS * COLUMNS).reshape(ROWS, COLUMNS)
    right = pairs == np.random.default_rng(SEED).integers(pairs.size, size=(horizon, states, 1, 1))
    rich = np.arange(states) % 2 == 1
    to_rich = np.where(right, 0.75, 0.25)[..., None]
    return {
        "kind": "mdp",
        "horizon": horizon,
        "rewards": 0.1 + 0.4 * right + 0.4 * rich[:, None, None],
        "transitions": np.where(rich, to_rich, 1 - to_rich) / (states / 2),
        "start": np.full(states, 1 / states),
    }


def curves(team: Team, effort: Effort) -> dict[str, dict[int, Curve]]:
    """Regret as each of H and S grows alone, by that letter and its value."""

    @cache
    def curve(horizon: int, states: int) -> Curve:
        size = effort.episodes(team.episodes), effort.replicas(REPLICAS)
        return play(right_pairs(horizon, states), *size, **team.keys).curve()

    return {
        "H": {horizon: curve(horizon, STATES) for horizon in HORIZONS},
        "S": {states: curve(HORIZON, states) for states in ALL_STATES},
    }


def study(effort: Effort) -> Finding:
    figure, axes = panels(1, 2)
    rows = []
    for name, team in TEAMS.items():
        coefficients, totals = [], []
        for panel, (letter, by_size) in zip(axes, curves(team, effort).items(), strict=True):
            runs = [(size, run, late_exponent(run) < SETTLED) for size, run in by_size.items()]
            peaks = [Point(size, root_coefficient(run), settled) for size, run, settled in runs]
            ends = [Point(size, run.mean[-1], settled) for size, run, settled in runs]
            coefficients.append(Series(letter, peaks))
            totals.append(Series(letter, ends))
            draw_series(panel, coefficients[-1], name)
            panel.set(ylabel="C, the peak of regret / sqrt(t)")
        exponents = [series.exponent for series in (*coefficients, *totals)]
        rows.append([name, f"{effort.episodes(team.episodes):,}", *exponents, left_out(*totals)])
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    header = ["Team", "T", "C in H", "C in S", "Regret at T in H", "Regret at T in S", "Left out"]
    return Finding(figure, [markdown(header, rows)])
