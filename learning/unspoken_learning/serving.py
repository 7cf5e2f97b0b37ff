"""The loop that serves a seat over a socket."""

import secrets
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NoReturn

from unspoken_learning.agent import Agent
from unspoken_learning.catalogue import Catalogue
from unspoken_protocol.child import Supervisor
from unspoken_protocol.codec import Codec
from unspoken_protocol.errors import InputError, LearnerError, ProtocolError, RunError
from unspoken_protocol.inbox import Inbox
from unspoken_protocol.links import Dialler
from unspoken_protocol.messages import End, Failure, Refusal
from unspoken_protocol.tickets import AgentTicket

HELLO_EVERY = 0.5
"""Seconds without progress after which an agent says Hello, in case the environment is new."""


def serve(
    ticket: AgentTicket,
    catalogue: Catalogue,
    folder: Path,
    say: Callable[[str], None],
    warn: Callable[[str], None],
) -> bool:
    """Play a seat until the run ends, and return whether it was complete."""
    codec = Codec(ticket.briefing)
    with closing(Dialler(ticket.address, ticket.keys, ticket.patience_s, say)) as link:
        try:
            agent = Agent(ticket, catalogue, folder, warn)
            return _converse(link, codec, Inbox(agent.apply, secrets.token_hex(8)))
        except (RunError, InputError) as error:
            link.send(codec.encode(Failure(str(error)[-20_000:], isinstance(error, LearnerError))))
            raise


def _converse(link: Dialler, codec: Codec, inbox: Inbox) -> bool:
    link.send(codec.encode(inbox.hello()))
    hello_at = time.monotonic() + HELLO_EVERY
    while True:
        applied = inbox.applied
        if (frame := link.receive()) is not None:
            try:
                message = codec.decode_to_agent(frame)
            except ProtocolError as error:
                raise ProtocolError(f"the environment sent {error}") from None
            if isinstance(message, End):
                return message.complete
            if isinstance(message, Refusal):
                raise RunError(f"refused by the environment: {message.reason}")
            if (reply := inbox.receive(message)) is not None:
                link.send(codec.encode(reply))
        now = time.monotonic()
        if inbox.applied != applied:
            hello_at = now + HELLO_EVERY
        elif now > hello_at and (link.connected or frame is not None):
            link.send(codec.encode(inbox.hello()))
            hello_at = now + HELLO_EVERY


def serve_supervised(catalogue: Catalogue) -> NoReturn:
    """Be an agent's process under a local supervisor. The argument is the checkpoints' folder."""
    supervisor = Supervisor()

    def play(ticket: AgentTicket) -> None:
        folder = Path(sys.argv[1])
        serve(ticket, catalogue, folder, lambda _: None, supervisor.say)

    supervisor.serve(AgentTicket, play)
