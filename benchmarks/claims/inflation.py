"""Without the inflated bonus the leader gets stuck.

The inflation multiplies the B in the leader's bonus: it is `kappa` for the paper's leader and
`inflation` for the default one. The paper prescribes 1.
"""

import numpy as np

from benchmarks.claims.findings import Finding, panels
from benchmarks.claims.fits import late_exponent
from benchmarks.claims.trials import Effort, play
from benchmarks.tables import markdown
from unspoken.results.run_result import RunResult
from unspoken.results.statistics import interval

SETTINGS = {"paper": "kappa", "default": "inflation"}
INFLATIONS = (0, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4)
ROWS, COLUMNS = 5, (10, 40)
ROUNDS, REPLICAS = 30_000, 128


def on_the_needle(team: str, columns: int, inflation: float, effort: Effort) -> RunResult:
    needle = {"kind": "needle", "rows": ROWS, "columns": columns}
    rounds, replicas = effort.episodes(ROUNDS), effort.replicas(REPLICAS)
    return play(needle, rounds, replicas, team=team, leader={SETTINGS[team]: inflation})


def study(effort: Effort) -> Finding:
    figure, (regret_panel, stuck_panel) = panels(1, 2)
    labels = [f"1/{1 / value:.0f}" if 0 < value < 1 else str(value) for value in INFLATIONS]
    rows = []
    for colour, team in enumerate(SETTINGS):
        for columns, line in zip(COLUMNS, ("--", "-"), strict=True):
            results = [on_the_needle(team, columns, value, effort) for value in INFLATIONS]
            regret, half_width = np.transpose([interval(result.regret) for result in results])
            stuck = [100 * (1 - result.share_on_best) for result in results]
            look = {"color": f"C{colour}", "linestyle": line, "marker": "o"}
            regret_panel.errorbar(labels, regret, half_width, **look)
            stuck_panel.plot(labels, stuck, label=f"{team}, B = {columns}", **look)
            cells = [f"{r:,.0f} ({share:.0f}%)" for r, share in zip(regret, stuck, strict=True)]
            growth = f"{late_exponent(results[0].curve()):.2f}"
            rows.append([f"`{team}`, B = {columns}", *cells, growth])
    regret_panel.set(xlabel="inflation", ylabel="regret", yscale="log")
    stuck_panel.set(xlabel="inflation", ylabel="replicas that end off the needle, %")
    stuck_panel.legend()
    return Finding(figure, [markdown(["Inflation", *labels, "Late exponent at 0"], rows)])
