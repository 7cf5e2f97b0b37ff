"""The loop that serves a seat over a socket."""

import math
import secrets
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal, NoReturn

from unspoken_learning.agent import Agent
from unspoken_learning.catalogue import Catalogue
from unspoken_protocol.codec import Codec
from unspoken_protocol.inbox import Inbox
from unspoken_protocol.links import Dialler
from unspoken_protocol.messages import End, Failure, Refusal
from unspoken_protocol.tickets import AgentTicket, decode_ticket
from unspoken_runtime.errors import InputError, LearnerError, ProtocolError, RunError
from unspoken_runtime.process.child import Parent
from unspoken_runtime.process.cores import placed

type Ending = Literal["complete", "cut short", "unconfirmed"]
"""`unconfirmed` means that every episode was played, and the environment left without an End."""
WAIT_FOR_END = 10.0
"""How many seconds an agent that has had the run's last Save waits for a lost environment."""
_FINAL_MESSAGES = (End, Refusal)


def serve(
    ticket: AgentTicket,
    catalogue: Catalogue,
    folder: Path,
    say: Callable[[str], None],
    warn: Callable[[str], None],
) -> Ending:
    """Serve a seat until the run ends, and return how it ended.

    A failure is raised here and also told to the environment, whose host has the results.
    """
    with closing(Dialler(ticket.address, ticket.keys, ticket.patience_s, say)) as link:
        codec = Codec(ticket.briefing)
        try:
            agent = Agent(ticket, catalogue, folder, warn)
            last = _serve_link(ticket, link, codec, agent, min(WAIT_FOR_END, ticket.patience_s / 2))
        except (RunError, InputError) as error:
            failure = Failure(str(error)[-20_000:], isinstance(error, LearnerError))
            _send_before_closing(link, codec.encode(failure))
            raise
    if isinstance(last, Refusal):  # This process is no part of the run, which goes on without it.
        raise RunError(f"refused by the environment: {last.reason}")
    return "unconfirmed" if last is None else "complete" if last.complete else "cut short"


def _serve_link(
    ticket: AgentTicket, link: Dialler, codec: Codec, agent: Agent, wait_for_end: float
) -> End | Refusal | None:
    """Answer messages until the final one, and return it, or None if it never came."""
    inbox = Inbox(agent.apply, secrets.token_hex(8), Path(ticket.learner.algorithm).name)

    def is_over() -> bool:
        return link.seconds_apart > wait_for_end and inbox.has_reached(ticket.briefing.episodes)

    if not agent.needs_one_core:
        return _message_loop(link, codec, inbox, is_over)
    with placed(ticket.run, lambda: agent.steps):
        return _message_loop(link, codec, inbox, is_over)


def _message_loop(
    link: Dialler, codec: Codec, inbox: Inbox, is_over: Callable[[], bool]
) -> End | Refusal | None:
    def send_hello() -> None:
        if hello := inbox.hello(time.monotonic()):
            link.send(codec.encode(hello))

    send_hello()
    while True:
        if (frame := link.receive()) is not None:
            try:
                message = codec.decode_to_agent(frame)
            except ProtocolError as error:
                raise ProtocolError(f"the environment sent {error}") from None
            if isinstance(message, _FINAL_MESSAGES):
                return message
            if (reply := inbox.receive(message)) is not None:
                link.send(codec.encode(reply))
                continue
        if link.connected:  # Without a connection, Hellos would only pile up in the socket.
            send_hello()
        elif frame is None and is_over():
            return None


def _send_before_closing(link: Dialler, frame: bytes) -> None:
    """Send a frame after a short wait for a connection, without which closing would drop it."""
    until = time.monotonic() + 2.0
    with suppress(RunError):
        while not link.connected and time.monotonic() < until:
            link.receive()
    link.send(frame)


def serve_supervised(catalogue: Catalogue) -> NoReturn:
    """Be an agent's process under a local supervisor. The argument is the checkpoints' folder.

    A failure is reported to the supervisor only, which also decides when to stop waiting.
    """
    parent = Parent()

    def play(line: bytes) -> None:
        ticket = decode_ticket(line, AgentTicket, "standard input")
        with closing(Dialler(ticket.address, ticket.keys, math.inf, lambda _: None)) as link:
            agent = Agent(ticket, catalogue, Path(sys.argv[1]).resolve(), parent.say)
            _serve_link(ticket, link, Codec(ticket.briefing), agent, math.inf)

    parent.serve(play)
