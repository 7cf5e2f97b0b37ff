"""The loop that serves a seat over a socket."""

import math
import secrets
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NoReturn

from unspoken_learning.agent import Agent
from unspoken_learning.catalogue import Catalogue
from unspoken_protocol.child import Parent
from unspoken_protocol.codec import Codec
from unspoken_protocol.errors import InputError, LearnerError, ProtocolError, RunError
from unspoken_protocol.inbox import Inbox
from unspoken_protocol.links import Dialler
from unspoken_protocol.messages import End, Failure, Refusal
from unspoken_protocol.placement import placed
from unspoken_protocol.tickets import AgentTicket

_LAST_WORDS = (End, Refusal)


def serve(
    ticket: AgentTicket,
    catalogue: Catalogue,
    folder: Path,
    say: Callable[[str], None],
    warn: Callable[[str], None],
) -> bool:
    """Play a seat until the run ends, and return whether it was complete.

    A failure is raised here and also told to the environment, whose host has the results.
    """
    with closing(Dialler(ticket.address, ticket.keys, ticket.patience_s, say)) as link:
        codec = Codec(ticket.briefing)
        try:
            last = _converse(ticket, link, codec, Agent(ticket, catalogue, folder, warn))
        except (RunError, InputError) as error:
            link.send(codec.encode(Failure(str(error)[-20_000:], isinstance(error, LearnerError))))
            _see_off(link)
            raise
    if isinstance(last, Refusal):  # This process is no part of the run, which goes on without it.
        raise RunError(f"refused by the environment: {last.reason}")
    return last.complete


def _converse(ticket: AgentTicket, link: Dialler, codec: Codec, agent: Agent) -> End | Refusal:
    inbox = Inbox(agent.apply, secrets.token_hex(8))
    if not agent.needs_one_core:
        return _answer(link, codec, inbox)
    with placed(ticket.run, ticket.briefing.seat, link, lambda: agent.steps):
        return _answer(link, codec, inbox)


def _answer(link: Dialler, codec: Codec, inbox: Inbox) -> End | Refusal:
    def say_hello() -> None:
        if hello := inbox.hello(time.monotonic()):
            link.send(codec.encode(hello))

    say_hello()
    while True:
        if (frame := link.receive()) is not None:
            try:
                message = codec.decode_to_agent(frame)
            except ProtocolError as error:
                raise ProtocolError(f"the environment sent {error}") from None
            if isinstance(message, _LAST_WORDS):
                return message
            if (reply := inbox.receive(message)) is not None:
                link.send(codec.encode(reply))
                continue
        if link.connected:  # With nobody there, more Hellos would only pile up in the socket.
            say_hello()


def _see_off(link: Dialler) -> None:
    """Give a last message time to leave: a link that seems unconnected closes without waiting."""
    until = time.monotonic() + 1.0
    with suppress(RunError):
        while not link.connected and time.monotonic() < until:
            link.receive()


def serve_supervised(catalogue: Catalogue) -> NoReturn:
    """Be an agent's process under a local supervisor. The argument is the checkpoints' folder.

    The supervisor alone hears of a failure, and it alone decides when to stop waiting.
    """
    parent = Parent()

    def play(ticket: AgentTicket) -> None:
        with closing(Dialler(ticket.address, ticket.keys, math.inf, lambda _: None)) as link:
            agent = Agent(ticket, catalogue, Path(sys.argv[1]).resolve(), parent.say)
            _converse(ticket, link, Codec(ticket.briefing), agent)

    parent.serve(AgentTicket, play)
