"""`unspoken check`."""

import sys
from typing import Any

import click

from unspoken.cli import options
from unspoken.cli.printing import stdout_reserved


@click.command()
@click.argument("learner", metavar="FILE.py:Class")
@click.option("--set", "sets", multiple=True, metavar="KEY=VALUE", help="One of its settings.")
@click.option(
    "--seat",
    "seats",
    multiple=True,
    type=click.Choice(["leader", "follower", "central"]),
    help="A seat that it must play.  [default: worked out]",
)
@click.option(
    "--problem",
    "problems",
    multiple=True,
    type=click.Choice(["bandit", "mdp"], case_sensitive=False),
    help="A kind of problem that it must play.  [default: worked out]",
)
@click.option("--strict", is_flag=True, help="Count each limit as a failure.")
@click.option("--in-process", is_flag=True, help="Leave out the trial that starts processes.")
@click.option(
    "--time-limit", default=60.0, show_default=True, metavar="SECONDS", help="For each trial."
)
def check(
    learner: str,
    sets: tuple[str, ...],
    seats: tuple[str, ...],
    problems: tuple[str, ...],
    **how: Any,
) -> None:
    """Test a learner against the contract. It may also be module:Class, or a built-in name."""
    from unspoken import conformance

    settings = options.settings_of(sets)
    with stdout_reserved():
        verdict = conformance.check(
            learner, settings, seats=seats, problems=problems, exit_if_stuck=True, **how
        )
    click.echo(verdict)
    sys.exit(0 if verdict else 1)
