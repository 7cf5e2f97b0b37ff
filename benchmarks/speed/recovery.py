"""What it costs to be ready for faults when none happens.

A full run takes turns with a bare one that has the same learners and sockets,
but numbers, keeps and acknowledges nothing, and has no checkpoints. A turn lasts a tenth of a
second, so the machine's drift hits both alike. All processes share one core, so no cost hides in
another's wait. It needs Linux.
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

from benchmarks.speed.timing import repeats
from benchmarks.tables import header, row
from unspoken.scenario.catalogues import catalogue_of
from unspoken.scenario.resolve import RunSpec, resolve
from unspoken.scenario.source import open_source
from unspoken_environment.agents import Agents
from unspoken_environment.game import Game, Observers
from unspoken_environment.hosting import LARGEST_FRAME, host
from unspoken_environment.regret.tracker import RegretTracker
from unspoken_environment.run_stats import RunStats
from unspoken_environment.transport.overlap import Overlapped
from unspoken_environment.worlds.world import Setup
from unspoken_learning.agent import Agent
from unspoken_learning.serving import serve
from unspoken_protocol.codec import Codec
from unspoken_protocol.links import Dialler, Listener
from unspoken_protocol.messages import End, Reply, Save, Start, Step
from unspoken_protocol.tickets import AgentTicket, Endpoint


def keep_to_one_core() -> None:
    """Fix the layout, here and in child processes, since the turns would upset a run's trials."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def ignore(text: str) -> None:
    pass


def play_seat(ticket: AgentTicket, folder: Path | None) -> None:
    """Play a seat. With no folder, do so bare."""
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
        plan = spec.plan
        self._codecs = [Codec(seat.briefing) for seat in plan.seats]
        self._listener, self._played = listener, 0
        self._game = Game(Setup(plan, None))
        self.tracker, self.stats = RegretTracker(plan, self._game.joint), RunStats(len(plan.seats))
        self._overlapped = Overlapped(self, plan, self._game.seats, self.tracker.after_step)
        self._observers = Observers(
            [self.stats.start_clock], [self._overlapped.after_step, self.stats.after_step]
        )

    def start(self, episode: int, numbers: list[int]) -> None:
        for seat in range(len(self._codecs)):
            self._frame(seat)

    def send(self, seat: int, message: Step | Save | End) -> None:
        self._listener.send(seat, self._codecs[seat].encode(message))

    def receive(self, seat: int, deadline: float = math.inf) -> Any:
        return self._codecs[seat].decode_to_environment(self._frame(seat)).actions

    def progress(self, episodes: int) -> None:
        self._game.play(range(self._played, episodes), self._overlapped, self._observers)
        self._overlapped.catch_up_observer()
        self._played = episodes

    def _frame(self, seat: int) -> bytes:
        while not ((arrival := self._listener.receive(seat, 1)) and arrival[0] == seat):
            pass
        return arrival[1]


def compare(keys: dict[str, Any], folder: Path) -> tuple[float, float]:
    """Return the seconds that the full run and the bare one spent stepping."""
    spec, outcomes = resolve(open_source("random-table").overridden(keys)), []
    full, bare = ([Endpoint(f"ipc://{folder}/{run}{seat}") for seat in (0, 1)] for run in "fb")
    spawn = multiprocessing.get_context("spawn")
    with closing(Listener(bare, LARGEST_FRAME)) as listener:
        bare_run, agents = BareRun(spec, listener), []
        for endpoints, state in ((full, folder), (bare, None)):
            for seat, endpoint in enumerate(endpoints):
                ticket = spec.agent_ticket("run", seat, endpoint.address)
                agents.append(spawn.Process(target=play_seat, args=(ticket, state), daemon=True))
                agents[-1].start()
        bare_run.start(0, [])
        host(spec.environment_ticket("run", full, False), folder, None, bare_run, outcomes.append)
        for seat in (0, 1):
            bare_run.send(seat, End(True))
    for agent in agents:
        agent.join()
    assert (outcomes[0].digests == bare_run.tracker.snapshot.digests).all()
    return outcomes[0].facts.seconds, bare_run.stats.seconds


@click.command(help=__doc__)
@repeats
@click.option("--replicas", default=4096, show_default=True)
@click.option("--episodes", default=20_000, show_default=True)
def main(repeats: int, replicas: int, episodes: int) -> None:
    keep_to_one_core()
    keys, costs = {"team": "paper", "replicas": replicas, "episodes": episodes, "seed": 1}, []
    header("Seconds when ready for faults", "Bare", "Cost")
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            full, bare = compare(keys, Path(folder))
        costs.append(1 - bare / full)
        row(f"{full:.2f}", f"{bare:.2f}", f"{costs[-1]:.1%}")
    print(f"\nThe median cost is {statistics.median(costs):.1%} of the steps a second.")
