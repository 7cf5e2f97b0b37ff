"""What a run with `--record` leaves in its folder, opened for an audit."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from unspoken.results.description import Description
from unspoken.results.folder import Folder
from unspoken.scenario.keys import Table
from unspoken_environment.plan import EnvironmentTicket
from unspoken_environment.transport.recording import transcript_file
from unspoken_protocol.messages import Reply, Save, Step
from unspoken_protocol.seats import Seat
from unspoken_protocol.tickets import AgentTicket, encode_ticket, read_ticket, ticket_file
from unspoken_protocol.transcript import read_messages
from unspoken_runtime.errors import InputError, RunError


class CannotCheckError(Exception):
    """A check does not apply to this run. It neither passes nor fails."""


class SilentReporter:
    """An audit reports its findings, and not the progress of what it runs."""

    def say(self, text: str) -> None: ...

    def progress(self, episodes: int) -> None: ...


@dataclass(frozen=True)
class Record:
    folder: Folder
    description: Description
    scenario: Table
    ticket: EnvironmentTicket

    def transcript(self, seat: Seat) -> Path:
        return transcript_file(self.folder.record, seat.name)

    def messages(self, seat: Seat) -> Iterator[Step | Save | Reply]:
        return read_messages(self.transcript(seat), seat.briefing, self.description.partial)

    def learner_of(self, seat: Seat) -> str:
        """The name under which the results report a seat's learner."""
        return self.description.learners.get(seat.name, "")

    def ticket_of(self, seat: Seat) -> AgentTicket:
        """Read an agent's ticket, which must hold nothing that reading it would overlook."""
        path = ticket_file(self.folder.record, seat.name)
        withheld = self.description.mode == "hosts" and ".py:" in self.learner_of(seat)
        if (withheld or seat.name in self.description.substituted) and not path.exists():
            raise CannotCheckError(
                f"the ticket, with its code, stayed on its host; copy it to {path}"
            )
        ticket = read_ticket(path, AgentTicket)
        if json.loads(path.read_bytes()) != json.loads(encode_ticket(ticket)):
            raise RunError(f"{path} has other fields than those of a ticket")
        return ticket


def open_record(path: Path) -> Record:
    folder = Folder(path)
    description = folder.description()
    if not folder.record.is_dir():
        raise InputError(f"{path} has no record to audit; run it again with --record")
    ticket = read_ticket(ticket_file(folder.record, "environment"), EnvironmentTicket)
    return Record(folder, description, folder.scenario(), ticket)
