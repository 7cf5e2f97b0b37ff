"""Has each agent replayed in a fresh process, which is `unspoken.replaying`."""

from dataclasses import replace

from unspoken.audit.record import CannotCheckError, Record, Unwatched
from unspoken.supervisor import Role, Supervisor
from unspoken_protocol.errors import InputError
from unspoken_protocol.seats import Seat
from unspoken_protocol.tickets import encode_ticket


def replay_agent(record: Record, seat: Seat) -> str:
    """An agent that acted on anything but its ticket and its messages acts differently here."""
    ticket = record.ticket_of(seat)
    if ticket.learner.algorithm.startswith("python:"):
        raise CannotCheckError(
            "its class was given in Python, and a folder keeps no pickle; name it as file.py:Class"
        )
    command = ["unspoken.replaying", str(record.transcript(seat).absolute())]
    command += ["--partial"] * record.description.partial
    role = Role(seat.name, command, encode_ticket(replace(ticket, crashes=())))
    try:
        Supervisor([role], 0, Unwatched()).run()
    except InputError as error:
        if ":" not in ticket.learner.algorithm:  # A built-in learner always loads.
            raise
        cause = str(error).splitlines()[-1]
        raise CannotCheckError(f"its learner cannot be loaded here ({cause})") from None
    return "the same actions from its own ticket and transcript, in a fresh process"
