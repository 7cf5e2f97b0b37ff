"""Hosts a run for agents that dial in."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path

from unspoken_environment.outcome import Outcome
from unspoken_environment.plan import EnvironmentTicket
from unspoken_environment.players import Players
from unspoken_environment.run import Run, Watcher
from unspoken_environment.switchboard import Switchboard
from unspoken_protocol.links import Listener
from unspoken_protocol.placement import placed

LARGEST_FRAME = 2**26
"""Beyond this, and the seat's own actions, ZeroMQ drops the connection without reading on."""


def host(
    ticket: EnvironmentTicket,
    folder: Path,
    record: Path | None,
    watcher: Watcher,
    keep: Callable[[Outcome], None],
    players: Players | None = None,
) -> None:
    """Run to the end. However it ends, `keep` gets the outcome before the agents are let go."""
    largest, ticking = LARGEST_FRAME + 4 * ticket.plan.replicas, ticket.plan.tick_ms is not None
    with closing(Listener(ticket.endpoints, largest, first_apart=ticking)) as listener:
        run = Run(ticket, folder, record, watcher, linked=True)
        played = (players or Players(None, ticket.run)).add
        switchboard = Switchboard(
            ticket, listener, run.game.tally, watcher.say, run.meet, run.life, played
        )
        cores: AbstractContextManager[None] = nullcontext()
        if not (ticket.plan.problem.source or ticket.plan.paced):
            cores = placed(ticket.run, "environment", listener, lambda: run.game.desks[0].number)
        complete = False
        try:
            with run.kept_by(keep), cores:
                run.play(switchboard)
            complete = True
        finally:
            if complete and ticket.endpoints[0].keys:
                switchboard.end_over_tcp()
            else:
                switchboard.end(complete)
