"""The CPU time and the memory that each MDP learner of a team takes."""

import time
from typing import Any

import click

from benchmarks.claims.trials import scenario
from benchmarks.direct_agent import DirectAgent
from benchmarks.tables import markdown
from unspoken.scenario.catalogues import catalogue_of
from unspoken.scenario.resolve import resolve
from unspoken.scenario.source import open_source
from unspoken_environment.agents import InProcess
from unspoken_environment.game import Game, Observers
from unspoken_environment.worlds.world import Setup
from unspoken_protocol.messages import Save, Start, Step
from unspoken_runtime.arrays import Ints

SIZES = (
    # states, next states of a cell, actions of a seat, stages, replicas
    (10, 3, 3, 5, 1024),
    (10, 10, 3, 5, 1024),
    (50, 3, 5, 10, 64),
    (50, 50, 5, 10, 64),
    (1000, 3, 3, 10, 8),
)


class TimedAgent(DirectAgent):
    seconds = 0.0

    def __call__(self, message: Start | Step | Save) -> Ints | None:
        began = time.thread_time()
        actions = super().__call__(message)
        self.seconds += time.thread_time() - began
        return actions


def measure(problem: dict[str, Any], episodes: int, replicas: int, team: str) -> list[str]:
    """Return each seat's microseconds for a replica and step, and its state beside the estimate."""
    spec = resolve(open_source(scenario(problem, episodes, replicas, team=team)))
    tickets = [spec.agent_ticket("timed", seat, "") for seat in range(len(spec.learners))]
    seated = [TimedAgent(ticket) for ticket in tickets]
    Game(Setup(spec.plan, None)).play(range(episodes), InProcess(seated), Observers())
    steps = episodes * problem["horizon"] * replicas
    sizes = []
    for agent, ticket in zip(seated, tickets, strict=True):
        briefing = ticket.briefing
        algorithm = catalogue_of(briefing.seat).mdp[ticket.learner.algorithm]
        held = sum(array.nbytes for array in agent.learner.save().values())
        sizes.append(f"{held / 1e6:.0f} ({algorithm.memory(briefing) * replicas / 1e6:.0f})")
    return [" + ".join(f"{1e6 * agent.seconds / steps:.2f}" for agent in seated), " + ".join(sizes)]


@click.command(help=__doc__)
@click.option("--team", default="default")
@click.option("--episodes", default=2000)
def main(team: str, episodes: int) -> None:
    measure({"kind": "random-mdp", "horizon": 2}, 2, 2, team)  # Compiles.
    rows = []
    for states, successors, actions, horizon, replicas in SIZES:
        problem = {"kind": "random-mdp", "states": states, "successors": successors}
        problem |= {"rows": actions, "columns": actions, "horizon": horizon}
        sizes = [states, successors, f"{actions}x{actions}", horizon, replicas]
        rows.append([*map(str, sizes), *measure(problem, episodes, replicas, team)])
    header = ["States", "Next states", "Actions", "Stages", "Replicas", "CPU, µs", "MB (bound)"]
    print(markdown(header, rows))
