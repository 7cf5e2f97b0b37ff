"""Plays the environment again with the recorded actions, and compares every message it sends."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, replace

import numpy as np

from unspoken.audit.record import CannotCheckError, Record, SilentReporter
from unspoken_environment.agents import Agents
from unspoken_environment.outcome import Outcome
from unspoken_environment.plan import EnvironmentTicket
from unspoken_environment.run import Run
from unspoken_environment.worlds.logged import LogEndsError, from_log
from unspoken_protocol.codec import Codec
from unspoken_protocol.messages import Reply, Save, Step
from unspoken_protocol.seats import Seat
from unspoken_runtime.arrays import Ints
from unspoken_runtime.errors import RunError


def rerun_environment(record: Record) -> str:
    """Finds a leak that hides in an allowed field, such as a reward's last bit."""
    linked = record.description.mode != "in-process"
    agents = _RecordedAgents(record, may_be_late=linked and record.ticket.plan.paced)
    run = Run(_repeatable(record), None, None, SilentReporter(), linked)
    breaks = (_RecordEndsError, LogEndsError) if record.description.partial else ()
    with suppress(*breaks):
        run.play(agents)
        agents.require_no_more()
    found = f"{agents.compared:,} messages, byte for byte"
    if agents.late:
        found += f"; {agents.late:,} answers were late, and the fallback played"
    if record.description.partial:
        return f"{found}, as far as this partial run's record goes"
    stored = Outcome.read(record.folder.outcome_file).digests
    if not np.array_equal(stored, run.outcome().digests):
        raise RunError("the digests in results.npz are not those of the recorded run")
    return f"{found}, and the results' digests"


def _repeatable(record: Record) -> EnvironmentTicket:
    """Return the environment's ticket without its clocks and without the user's code.

    The transcripts already say who was late, and a live problem's log has its code's answers.
    """
    ticket, problem = record.ticket, record.ticket.plan.problem
    if problem.source:
        logged = from_log(problem, record.folder.state("environment"), ticket.run)
        if logged is None:
            raise CannotCheckError(
                "the problem's own code gave the rewards and states, and state/environment in "
                "this folder has no log of them"
            )
        problem = logged
    seats = tuple(replace(seat, deadline_ms=None) for seat in ticket.plan.seats)
    plan = replace(ticket.plan, problem=problem, seats=seats, tick_ms=None)
    return replace(ticket, plan=plan, seal="")


class _RecordEndsError(Exception):
    """A partial run's transcript has no more."""


class _RecordedAgents(Agents):
    """Agents that give their recorded replies, and require the recorded messages."""

    def __init__(self, record: Record, may_be_late: bool) -> None:
        self._seats = record.ticket.plan.seats
        self._partial, self._may_be_late = record.description.partial, may_be_late
        self._codecs = [Codec(seat.briefing) for seat in self._seats]
        self._unread = [record.messages(seat) for seat in self._seats]
        self._next = [next(messages, None) for messages in self._unread]
        self._sent = [0] * len(self._seats)
        self.compared = self.late = 0

    def start(self, episode: int, numbers: list[int]) -> None:
        """A transcript has no Start. It reads as one unbroken run, even after restarts."""

    def send(self, seat: int, message: Step | Save) -> None:
        recorded, encode = self._peek(seat), self._codecs[seat].encode
        if encode(recorded) != encode(message):
            raise RunError(_discrepancy(self._seats[seat], recorded, message))
        self._advance(seat)
        self._sent[seat] = message.number
        self.compared += 1

    def receive(self, seat: int, deadline: float = math.inf) -> Ints | None:
        reply, asked = self._peek(seat), self._sent[seat]
        if self._may_be_late and not isinstance(reply, Reply):
            self.late += 1
            return None
        match reply:
            case Reply(number=number, session=0, actions=np.ndarray()) if number == asked:
                self._advance(seat)
                return reply.actions
        raise RunError(f"the {self._seats[seat].name} has no reply to message {asked:,}")

    def require_no_more(self) -> None:
        for seat, left in zip(self._seats, self._next, strict=True):
            if left is not None:
                raise RunError(f"the {seat.name}'s transcript goes on after the run's end")

    def _peek(self, seat: int) -> Step | Save | Reply:
        if (message := self._next[seat]) is not None:
            return message
        if self._partial:
            raise _RecordEndsError
        name, sent = self._seats[seat].name, self._sent[seat]
        raise RunError(f"the {name}'s transcript stops at message {sent:,}, before the run does")

    def _advance(self, seat: int) -> None:
        self._next[seat] = next(self._unread[seat], None)


def _discrepancy(seat: Seat, recorded: Step | Save | Reply, expected: Step | Save) -> str:
    differing = " and ".join(_differing_fields(recorded, expected)) or "its kind or number"
    return (
        f"message {expected.number:,} to the {seat.name} is not what the rules send after the "
        f"recorded actions: it differs in {differing}"
    )


def _differing_fields(recorded: Step | Save | Reply, expected: Step | Save) -> Iterator[str]:
    for part in ("feedback", "view"):
        found, correct = getattr(recorded, part, None), getattr(expected, part, None)
        if found is not None and correct is not None:
            for field in fields(correct):
                if not np.array_equal(getattr(found, field.name), getattr(correct, field.name)):
                    yield f"{part}.{field.name}"
        elif found is not correct:
            yield part
