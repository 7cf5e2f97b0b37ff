"""An agent's process in an audit. The argument is its transcript.

It loads nothing of the environment or of another seat.
"""

import sys
from pathlib import Path

import numpy as np

from unspoken.scenario.catalogues import catalogue_of
from unspoken_learning.agent import Agent
from unspoken_protocol.messages import Reply, Save, Start, Step
from unspoken_protocol.tickets import AgentTicket, decode_ticket
from unspoken_protocol.transcript import read_messages
from unspoken_runtime.errors import RunError
from unspoken_runtime.process.child import Parent


def replay(ticket: AgentTicket) -> None:
    """Raise RunError at the first recorded reply that the agent does not give again."""
    agent = Agent(ticket, catalogue_of(ticket.briefing.seat), None, lambda _: None)
    # Messages wait for a recorded reply, so a step at which the agent failed is not tried again.
    unapplied: list[Start | Step | Save] = [Start(0, 1, 0)]
    for message in read_messages(Path(sys.argv[1]), ticket.briefing, "--partial" in sys.argv):
        if not isinstance(message, Reply):
            unapplied.append(message)
            continue
        actions = None
        for waiting in unapplied:
            actions = agent.apply(waiting)
        unapplied.clear()
        if actions is None or message.actions is None:
            raise RunError(f"the reply to message {message.number:,} answers no view")
        if len(differing := np.flatnonzero(actions != message.actions)):
            replica = differing[0]
            raise RunError(
                f"at message {message.number:,}, replica {replica} played "
                f"{message.actions[replica]} in the run and {actions[replica]} in the replay: "
                "its ticket and its messages do not explain what it did"
            )


if __name__ == "__main__":
    Parent().serve(lambda line: replay(decode_ticket(line, AgentTicket, "standard input")))
