"""The commands of a run across hosts: `tickets`, and one for each role."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from unspoken.cli import options
from unspoken.cli.printing import print_line, print_result, stdout_reserved
from unspoken_runtime.errors import InputError, RunError
from unspoken_runtime.user_code.import_scope import sole_role

ticket_file = click.argument("ticket_file", metavar="TICKET", type=options.PATH)
state = click.option("--state", type=options.PATH, help="Folder for this role's checkpoints.")
bind = click.option(
    "--bind", metavar="HOST[:PORT]", help="Where to listen, if not where the agents dial."
)
patience = click.option(
    "--patience",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="How long to wait for a peer.  [default: the scenario's, or 300]",
)


@click.command()
@click.argument("scenario")
@click.option("--host", required=True, help="The environment's address, as the agents dial it.")
@click.option("--port", type=int, default=7700, show_default=True, help="Seats use P, P+1, ...")
@bind
@click.option("--out", type=options.PATH, required=True, help="A new folder for the tickets.")
@options.record
@options.overrides
def tickets(scenario: str, settings: dict[str, Any], **where: Any) -> None:
    """Write one private file for each role: all that its host needs."""
    from unspoken.launch.hosts import cautions, write_tickets
    from unspoken.results.stored_scenario import open_scenario
    from unspoken.scenario.resolve import resolve

    spec = resolve(open_scenario(scenario, settings).overridden(settings))
    for path in write_tickets(spec, **where):
        print(path)
    for note in (*spec.notes, *cautions(spec)):
        print_line(f"note: {note}", sys.stderr)


@click.command()
@ticket_file
@options.out
@options.as_json
@options.record
@state
@bind
@patience
def environment(
    ticket_file: Path, as_json: bool, record: bool, patience: float | None, **where: Any
) -> None:
    """Be the environment of a run across hosts, and write its results."""
    from unspoken.launch.hosts import play_environment
    from unspoken_environment.plan import EnvironmentTicket

    ticket = _read(ticket_file, EnvironmentTicket, "environment")
    ticket = replace(
        ticket, record=record or ticket.record, patience_s=patience or ticket.patience_s
    )
    with stdout_reserved(), sole_role():
        result = play_environment(ticket, **where)
    print_result(result, as_json)


@click.command()
@ticket_file
@state
@patience
def leader(**given: Any) -> None:
    """Be the leader of a run across hosts."""
    take_seat("leader", **given)


@click.command()
@ticket_file
@state
@patience
def follower(**given: Any) -> None:
    """Be a follower, or a central learner, of a run across hosts."""
    take_seat("follower", **given)


@sole_role()
def take_seat(role: str, ticket_file: Path, state: Path | None, patience: float | None) -> None:
    from platformdirs import user_state_path

    from unspoken.scenario.catalogues import catalogue_of
    from unspoken_learning.serving import serve
    from unspoken_protocol.tickets import AgentTicket
    from unspoken_runtime.checkpoints import Checkpoints

    ticket = _read(ticket_file, AgentTicket, role)
    seat = ticket.briefing.seat
    if (seat == "leader") != (role == "leader"):
        raise InputError(f"{ticket_file} is the {seat}'s ticket, not a {role}'s")

    def say(text: str) -> None:
        print(f"{seat}: {text}", file=sys.stderr, flush=True)

    ticket = replace(ticket, patience_s=patience or ticket.patience_s)
    folder = state or user_state_path("unspoken") / ticket.run
    ending = serve(ticket, catalogue_of(seat), folder, say, say)
    if ending == "cut short":
        raise RunError("the run ended early; only the environment knows why")
    # If the environment died at the very end, it will need this seat's checkpoints to go on.
    if ending == "unconfirmed":
        say(f"every episode is played and the environment has gone; checkpoints stay in {folder}")
        return
    Checkpoints(folder, ticket.run, seat).clear()
    if state is None:
        with suppress(OSError):  # Another seat on this host may still be using it.
            folder.rmdir()
    say("the run is complete")


def _read[Ticket](file: Path, kind: type[Ticket], role: str) -> Ticket:
    from unspoken_protocol.tickets import read_ticket

    try:
        return read_ticket(file, kind)
    except InputError as error:
        if not file.name.startswith(role):
            error.add_note(f"this command takes the {role}.ticket that `unspoken tickets` writes")
        raise
