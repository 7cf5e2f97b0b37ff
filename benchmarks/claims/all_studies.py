"""Tests of the paper's claims: the tables and figures of docs/claims.md."""

from pathlib import Path

import click

from benchmarks.claims import bandit_growth, inflation, key_property, mdp_growth
from benchmarks.claims.trials import Effort

STUDIES = {
    "bandit-growth": bandit_growth.study,
    "inflation": inflation.study,
    "key-property": key_property.study,
    "mdp-growth": mdp_growth.study,
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(STUDIES)))
@click.option("--effort", default=1.0, help="The share of the episodes and replicas to run.")
@click.option("--out", type=Path, default="docs/figures", help="The folder for the figures.")
def main(names: tuple[str, ...], effort: float, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for name in names or STUDIES:
        finding = STUDIES[name](Effort(effort))
        finding.figure.savefig(out / f"{name}.png", dpi=100)
        print(f"## {name}", *finding.tables, sep="\n\n", end="\n\n", flush=True)
