"""Hosts a run for agents that dial in."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path

from unspoken_environment.outcome import Outcome
from unspoken_environment.plan import EnvironmentTicket
from unspoken_environment.progress import Reporter
from unspoken_environment.run import Run
from unspoken_environment.transport.players import Players
from unspoken_environment.transport.remote_agents import RemoteAgents
from unspoken_protocol.links import Listener
from unspoken_runtime.process.cores import placed

LARGEST_FRAME = 2**26
"""Beyond this, and the seat's own actions, ZeroMQ drops the connection without reading on."""


def host(
    ticket: EnvironmentTicket,
    folder: Path,
    record: Path | None,
    reporter: Reporter,
    keep: Callable[[Outcome], None],
    players: Players | None = None,
) -> None:
    """Run to the end. However it ends, `keep` gets the outcome before the agents are let go."""
    largest, ticking = LARGEST_FRAME + 4 * ticket.plan.replicas, ticket.plan.tick_ms is not None
    with closing(Listener(ticket.endpoints, largest, first_apart=ticking)) as listener:
        run = Run(ticket, folder, record, reporter, linked=True)
        played = (players or Players(None, ticket.run)).add
        agents = RemoteAgents(ticket, listener, run.stats, reporter.say, run.restarts, played)
        cores: AbstractContextManager[None] = nullcontext()
        if not (ticket.plan.problem.source or ticket.plan.paced):
            cores = placed(ticket.run, lambda: run.game.seats[0].number)
        complete = False
        try:
            with run.kept_by(keep), cores:
                run.play(agents)
            complete = True
        finally:
            if complete and ticket.endpoints[0].keys:
                agents.end_over_tcp()
            else:
                agents.end(complete)
