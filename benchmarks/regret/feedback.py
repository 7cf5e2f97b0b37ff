"""The default team's regret on the suite's bandits when feedback is late or lost.

It exits 1 if 100 episodes of delay cost more than twice the undelayed regret plus 100, or if
losing 30% of the feedback more than doubles it.
"""

import sys
from pathlib import Path

import click
from matplotlib.figure import Figure

import unspoken
from benchmarks.folders import SUITE_FOLDER
from benchmarks.tables import header, row
from unspoken.report.palette import STYLES

BANDITS = ("uniform", "needle", "wide-needle", "climbing", "flat", "rare", "smooth")
FAULTS = {"delay": (0, 10, 100, 1000), "loss": (0, 0.3, 0.5, 0.7)}
AXES = {"delay": "delay, in episodes", "loss": "share of feedback lost"}
SEED = 1

Regrets = dict[str, list[float]]
"""By fault: the mean regret at each of its sizes."""


def measure(bandit: str, replicas: int) -> Regrets:
    def regret(**feedback: float) -> float:
        keys = {"replicas": replicas, "seed": SEED, "team": "default", "feedback": feedback}
        result = unspoken.run(SUITE_FOLDER / f"{bandit}.toml", in_process=True, **keys)
        return float(result.regret.mean())

    clean = regret()
    return {
        fault: [regret(**{fault: size}) if size else clean for size in sizes]
        for fault, sizes in FAULTS.items()
    }


def within_bounds(regrets: Regrets) -> bool:
    late, lost = (dict(zip(FAULTS[fault], regrets[fault], strict=True)) for fault in FAULTS)
    return late[100] <= 2 * late[0] + 100 and lost[0.3] <= 2 * lost[0]


def draw(measured: dict[str, Regrets], file: Path) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for panel, (fault, sizes) in zip(panels, FAULTS.items(), strict=True):
        for (bandit, regrets), style in zip(measured.items(), STYLES, strict=False):
            panel.plot(sizes, regrets[fault], color=style.colour, marker=style.marker, label=bandit)
        if fault == "delay":
            panel.set_xscale("symlog", linthresh=10)
        panel.set_xticks(sizes, [f"{size:g}" for size in sizes])
        panel.set_xlabel(AXES[fault])
        panel.grid(alpha=0.3)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="mean regret of the default team", ylim=(0, None))
    figure.legend(*panel.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(file, dpi=100)


@click.command(help=__doc__)
@click.option("--replicas", default=32, show_default=True)
@click.option("--figure", type=Path, help="Where to save the picture.")
def main(replicas: int, figure: Path | None) -> None:
    columns = [f"{fault} {size:g}" for fault, sizes in FAULTS.items() for size in sizes if size]
    header("Bandit", "No faults", *columns)
    measured = {}
    for bandit in BANDITS:
        regrets = measured[bandit] = measure(bandit, replicas)
        means = [*regrets["delay"], *regrets["loss"][1:]]
        row(bandit, *(f"{mean:,.0f}" for mean in means))
    if figure:
        draw(measured, figure)
    if beyond := [bandit for bandit, regrets in measured.items() if not within_bounds(regrets)]:
        sys.exit(f"Beyond the bounds: {', '.join(beyond)}")
