"""Runs a benchmark by its name. `python -m benchmarks NAME --help` shows that one's options."""

from importlib import import_module

import click

SECTIONS = {
    "Speed": {
        "peers": "speed.against_peers",
        "feature-costs": "speed.feature_costs",
        "cores": "speed.cores",
        "recovery": "speed.recovery",
        "scale": "speed.scale",
        "slowest": "speed.slowest",
        "loading": "speed.loading",
        "mdp-learners": "speed.mdp_learners",
        "simple-form": "speed.simple_form",
        "sweeps": "speed.sweeps",
    },
    "Regret": {
        "bandits": "regret.bandits",
        "structures": "regret.structures",
        "feedback": "regret.feedback",
        "mdps": "regret.mdps",
    },
    "The paper": {"claims": "claims.all_studies"},
}
"""Each benchmark's module. Its `main` is the command, and its docstring begins with a summary."""
MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


class Benchmarks(click.Group):
    """Imports only the benchmark that is run, so that no other's imports are part of its cost."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return import_module(f"benchmarks.{MODULES[name]}").main if name in MODULES else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            rows = [(name, self.get_command(ctx, name).help.splitlines()[0]) for name in names]
            with formatter.section(title):
                formatter.write_dl(rows)


@click.group(cls=Benchmarks, help=__doc__, invoke_without_command=True)
@click.pass_context
def main(ctx: click.Context) -> None:
    if ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())


if __name__ == "__main__":
    main(max_content_width=100)
