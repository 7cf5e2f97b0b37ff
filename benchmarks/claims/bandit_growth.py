"""Regret grows like sqrt(A B T) on hard tables, and like ln T on a fixed one.

A hard table has one cell that is better than all others by a gap. Fixing that gap in advance at
sqrt(A B / T) would give even random play the claimed exponents, so each point is the regret at the
gap that is worst for the team, found by search.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

from benchmarks.claims.findings import Finding, draw_series, panels
from benchmarks.claims.fits import SETTLED, Point, Series, late_exponent, left_out
from benchmarks.claims.trials import Effort, final_regret, play
from benchmarks.tables import markdown
from unspoken.scenario.keys import Table

FIRST_RUNGS = {"paper": 4, "default": 0}
"""Where each team's search for the worst gap starts."""
RUNG = 1.5
"""The gaps tried are sqrt(A B / T) times the powers of this."""
SIZE, SIZES = 4, (4, 8, 16, 32, 64)
ROUNDS, HARD_ROUNDS = 32_000, (4_000, 8_000, 16_000, 32_000, 64_000)
FIXED_GAP, FIXED_ROUNDS = 0.4, tuple(2_000 * 2**doublings for doublings in range(8))
REPLICAS = 64


def one_better_cell(rows: int, columns: int, gap: float) -> Table:
    low, high = (1 - gap) / 2, (1 + gap) / 2
    means = {"plain": low, "hay": low, "needle": high}
    return {"kind": "needle", "rows": rows, "columns": columns, **means}


def worst_gap(regret_at: Callable[[float], float], start: float) -> tuple[float, bool]:
    """Climb to the largest regret, and say whether a wider gap was seen to give less.

    While regret is linear it is proportional to the gap, so then the climb ends at the widest.
    """

    @cache
    def regret(rung: int) -> float:
        gap = start * RUNG**rung
        return regret_at(gap) if gap <= 1 else -math.inf

    rung = min(0, math.floor(-math.log(start, RUNG)))
    while (higher := max(rung, rung - 1, rung + 1, key=regret)) != rung:
        rung = higher
    return regret(rung), regret(rung + 1) > -math.inf


def on_hard_tables(team: str, effort: Effort) -> list[Series]:
    """The worst regret as each of A, B and T grows alone."""

    @cache
    def worst(rows: int, columns: int, rounds: int) -> tuple[float, bool]:
        def regret_at(gap: float) -> float:
            table = one_better_cell(rows, columns, gap)
            return final_regret(play(table, rounds, effort.replicas(REPLICAS), team=team))

        return worst_gap(regret_at, RUNG ** FIRST_RUNGS[team] * math.sqrt(rows * columns / rounds))

    rounds, all_rounds = effort.episodes(ROUNDS), map(effort.episodes, HARD_ROUNDS)
    return [
        Series("A", [Point(rows, *worst(rows, SIZE, rounds)) for rows in SIZES]),
        Series("B", [Point(columns, *worst(SIZE, columns, rounds)) for columns in SIZES]),
        Series("T", [Point(length, *worst(SIZE, SIZE, length)) for length in all_rounds]),
    ]


def on_a_fixed_table(team: str, effort: Effort) -> Series:
    """A run for each T, since the paper's leader has T in its bonus."""
    table, points = one_better_cell(SIZE, SIZE, FIXED_GAP), []
    for rounds in map(effort.episodes, FIXED_ROUNDS):
        result = play(table, rounds, effort.replicas(REPLICAS), team=team)
        points.append(Point(rounds, final_regret(result), late_exponent(result.curve()) < SETTLED))
    return Series("T", points)


def added_by_doubling(points: Sequence[Point]) -> list[float]:
    """These stay level under ln T, and rise by 41% each time under sqrt(T)."""
    return [b.value - a.value for a, b in pairwise(points) if a.settled and b.settled]


def study(effort: Effort) -> Finding:
    figure, axes = panels(2, 2)
    hard_rows, fixed_rows = [], []
    for team in FIRST_RUNGS:
        hard, fixed = on_hard_tables(team, effort), on_a_fixed_table(team, effort)
        for panel, series in zip(axes, hard, strict=False):
            draw_series(panel, series, team)
            panel.set(title="Hard tables", ylabel="regret at the worst gap")
        axes[3].semilogx(*zip(*((p.size, p.value) for p in fixed.points), strict=True), "o-")
        added = ", ".join(f"{step:.0f}" for step in added_by_doubling(fixed.points))
        hard_rows.append([f"`{team}`", *(series.exponent for series in hard), left_out(*hard)])
        fixed_rows.append([f"`{team}`", added, fixed.exponent, left_out(fixed)])
    axes[0].legend()
    axes[3].set(title="A fixed table: ln T is a straight line", xlabel="T", ylabel="regret")
    axes[3].set_ylim(bottom=0)
    tables = [
        markdown(["Hard tables", "Exponent in A", "In B", "In T", "Left out"], hard_rows),
        markdown(
            ["Fixed table", "Regret added by each doubling of T", "Exponent in T", "Left out"],
            fixed_rows,
        ),
    ]
    return Finding(figure, tables)
