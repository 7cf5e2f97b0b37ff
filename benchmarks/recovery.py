"""What it costs to be ready for faults when none happens.

A run with all the machinery takes turns with a bare one that has the same learners and sockets,
but numbers, keeps and acknowledges nothing, and has no checkpoints. A turn lasts a tenth of a
second, so the machine's drift hits both alike. It needs Linux and two cores.
"""

import math
import multiprocessing
import os
import statistics
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from timing import header, repeats, row
from unspoken.scenario.catalogues import catalogue_of
from unspoken.scenario.resolve import RunSpec, resolve
from unspoken.scenario.source import open_source
from unspoken_environment.agents import Agents
from unspoken_environment.game import Game
from unspoken_environment.hosting import LARGEST_FRAME, host
from unspoken_environment.worlds.world import Setup
from unspoken_learning.agent import Agent
from unspoken_learning.serving import serve
from unspoken_protocol.codec import Codec
from unspoken_protocol.links import Dialler, Listener
from unspoken_protocol.messages import End, Reply, Save, Start, Step
from unspoken_protocol.tickets import AgentTicket, Endpoint

KEYS = {"team": "paper", "replicas": 4096, "episodes": 20_000, "seed": 1}


def take_core(core: int) -> None:
    """Hold the layout that a run of this size chooses, since the turns would upset its trials."""
    os.sched_setaffinity(0, {core})
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def ignore(text: str) -> None:
    pass


def sit(ticket: AgentTicket, core: int, folder: Path | None) -> None:
    """Play a seat. With no folder, do so bare."""
    take_core(core)
    Dialler.eager = bool(ticket.briefing.above)
    catalogue = catalogue_of(ticket.briefing.seat)
    if folder:
        serve(ticket, catalogue, folder, ignore, print)
        return
    agent, codec = Agent(ticket, catalogue, None, print), Codec(ticket.briefing)
    agent.apply(Start(0, 1, 0))
    with closing(Dialler(ticket.address, None, 60, ignore)) as link:
        link.send(b"")
        while True:
            if frame := link.receive():
                if isinstance(message := codec.decode_to_agent(frame), End):
                    return
                if (actions := agent.apply(message)) is not None:
                    link.send(codec.encode(Reply(0, 0, actions)))


class BareRun(Agents):
    """It watches the full run, and catches up with it whenever it is told of progress."""

    say = staticmethod(ignore)

    def __init__(self, spec: RunSpec, listener: Listener) -> None:
        self.game, self._played = Game(Setup(spec.plan, None), linked=True), 0
        self._codecs = [Codec(seat.briefing) for seat in spec.plan.seats]
        self._listener, self.flush = listener, listener.flush

    def start(self, episode: int, numbers: list[int]) -> None:
        for seat in range(len(self._codecs)):
            self._frame(seat)

    def send(self, seat: int, message: Step | Save | End) -> None:
        self._listener.send(seat, self._codecs[seat].encode(message))

    def receive(self, seat: int, deadline: float = math.inf) -> Any:
        return self._codecs[seat].decode_to_environment(self._frame(seat)).actions

    def progress(self, episodes: int) -> None:
        for episode in range(self._played, episodes):
            self.game.play(episode, self)
        self._played = episodes

    def _frame(self, seat: int) -> bytes:
        while not ((arrival := self._listener.receive(seat, 1)) and arrival[0] == seat):
            pass
        return arrival[1]


def compare(cores: list[int], folder: Path) -> tuple[float, float]:
    """Return the seconds that the full run and the bare one spent stepping."""
    spec, outcomes = resolve(open_source("random-table").overridden(KEYS)), []
    full, bare = ([Endpoint(f"ipc://{folder}/{run}{seat}") for seat in (0, 1)] for run in "fb")
    spawn = multiprocessing.get_context("spawn")
    with closing(Listener(bare, LARGEST_FRAME)) as listener:
        twin, agents = BareRun(spec, listener), []
        for endpoints, state in ((full, folder), (bare, None)):
            for seat, endpoint in enumerate(endpoints):
                ticket = spec.agent_ticket("run", seat, endpoint.address)
                agents.append(spawn.Process(target=sit, args=(ticket, cores[seat], state)))
                agents[-1].start()
        twin.start(0, [])
        host(spec.environment_ticket("run", full, False), folder, None, twin, outcomes.append)
        twin.game.tracker.settle()
        for seat in (0, 1):
            twin.send(seat, End(True))
    for agent in agents:
        agent.join()
    assert (outcomes[0].digests == twin.game.tracker.snapshot.digests).all()
    return outcomes[0].facts.seconds, twin.game.stats.seconds


@click.command(help=__doc__)
@repeats
def main(repeats: int) -> None:
    cores = sorted(os.sched_getaffinity(0))
    take_core(cores[0])
    Listener.eager, costs = True, []
    header("Seconds with the machinery", "Bare", "Cost")
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            full, bare = compare(cores, Path(folder))
        costs.append(1 - bare / full)
        row(f"{full:.2f}", f"{bare:.2f}", f"{costs[-1]:.1%}")
    print(f"\nThe median cost is {statistics.median(costs):.1%} of the steps a second.")


if __name__ == "__main__":
    main()
