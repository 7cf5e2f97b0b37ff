"""Has each agent replayed in a fresh process, which is `unspoken.audit.agent_process`."""

from dataclasses import replace
from pathlib import Path

from unspoken.audit.record import CannotCheckError, Record, SilentReporter
from unspoken.launch.role_process import Role
from unspoken.launch.supervisor import Supervisor
from unspoken.scenario.catalogues import catalogue_of
from unspoken_protocol.seats import Seat
from unspoken_protocol.tickets import encode_ticket
from unspoken_runtime.errors import InputError


def replay_agent(record: Record, seat: Seat, run_code: bool) -> str:
    """An agent that acted on anything but its ticket and its messages acts differently here."""
    if seat.name in record.description.substituted:
        raise CannotCheckError(
            f"the seat was played by {record.learner_of(seat)}, not by its ticket's learner alone"
        )
    ticket = record.ticket_of(seat)
    if ticket.learner.algorithm.startswith("python:"):
        raise CannotCheckError(
            "its class was given in Python, and a folder keeps no pickle; name it as file.py:Class"
        )
    catalogue = catalogue_of(ticket.briefing.seat)
    algorithm = ticket.learner.algorithm
    built_in = algorithm in catalogue.fit_for(ticket.briefing)
    if not built_in and not run_code:
        raise CannotCheckError(
            f"{Path(algorithm).name} is not built in; if you trust its code, pass --run-code"
        )
    if catalogue.revision_of(algorithm, ticket.briefing) != record.description.revision_of(
        seat.name
    ):
        release = record.description.versions.get("unspoken")
        raise CannotCheckError(
            f'"{algorithm}" has changed since unspoken {release} made this run; '
            "audit it with that release to replay it"
        )
    command = ["unspoken.audit.agent_process", str(record.transcript(seat).absolute())]
    command += ["--partial"] * record.description.partial
    role = Role(seat.name, command, encode_ticket(replace(ticket, crashes=())))
    try:
        Supervisor([role], 0, SilentReporter()).run()
    except InputError as error:
        if built_in:  # It always loads, unless the ticket is at fault.
            raise
        cause = str(error).splitlines()[-1]
        raise CannotCheckError(f"its learner cannot be loaded here ({cause})") from None
    return "the same actions from its own ticket and transcript, in a fresh process"
