"""The key property: the leader's Q(h, s, a) is never below the follower's best Q(h, s, a, b).

Neither agent can check it, since neither sees the other's table. So this drives the real game, and
reads both tables from outside after every episode.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.claims.findings import Finding, panels
from benchmarks.claims.trials import Effort, scenario
from benchmarks.direct_agent import DirectAgent
from benchmarks.tables import markdown
from unspoken.scenario.keys import Table
from unspoken.scenario.resolve import resolve
from unspoken.scenario.source import open_source
from unspoken_environment.agents import InProcess
from unspoken_environment.checkpointing import ask_to_save
from unspoken_environment.game import Game, Observers
from unspoken_environment.worlds.world import Setup
from unspoken_runtime.arrays import Floats

PROOF_RATIO = 16
"""The proof takes the leader's constant c' to be at least this many times the follower's c."""
RATIOS = (PROOF_RATIO, 4, 1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)
FOLLOWER_CONSTANTS = (1, 0.1, 0.01)
PROBLEM = {"kind": "random-mdp", "states": 3, "horizon": 3, "rows": 2, "columns": 3}
EPISODES, REPLICAS = 10_000, 32
ROUNDING = 1e-9


class WatchedRun:
    def __init__(self, table: Table) -> None:
        spec = resolve(open_source(table))
        self.game = Game(Setup(spec.plan, None))
        self._episodes = spec.plan.episodes
        self._agents = [DirectAgent(spec.agent_ticket("watched", seat, "")) for seat in (0, 1)]

    def values(self) -> Iterator[tuple[Floats, Floats]]:
        """After each episode, the leader's Q and the follower's best: `[replica, h, s, a]`."""
        agents = InProcess(self._agents)
        leader, follower = (agent.learner.state for agent in self._agents)
        for episode in range(self._episodes):
            self.game.play(range(episode, episode + 1), agents, Observers())
            ask_to_save(self.game.seats, episode + 1, agents)  # Delivers the last stage's feedback.
            yield leader.q.squeeze(axis=3), follower.q.max(axis=-1)


@dataclass(frozen=True)
class Margins:
    margins: Floats
    """`[episode, replica]`: the least, over all cells, of the leader's Q less the follower's."""
    learnt: float
    """The share of cells in which the follower's Q fell. While it is H, the property is cheap."""

    @property
    def failing_episodes(self) -> float:
        return float(np.mean(self.margins < -ROUNDING))

    @property
    def failing_replicas(self) -> float:
        return float(np.mean(self.margins.min(axis=0) < -ROUNDING))


def paper_team(c: float, ratio: float) -> Table:
    return {"team": "paper", "leader": {"c": ratio * c}, "follower": {"c": c}}


def check(table: Table) -> Margins:
    margins = []
    for leaders, followers in WatchedRun(table).values():
        margins.append((leaders - followers).min(axis=(1, 2, 3)))
    horizon = followers.shape[1]
    return Margins(np.array(margins), float(np.mean(followers < horizon)))


def study(effort: Effort) -> Finding:
    figure, (episodes_panel, replicas_panel) = panels(1, 2)
    labels = [f"1/{1 / ratio:.0f}" if ratio < 1 else str(ratio) for ratio in RATIOS]
    size, rows = (effort.episodes(EPISODES), effort.replicas(REPLICAS)), []
    for c in FOLLOWER_CONSTANTS:
        verdicts = [check(scenario(PROBLEM, *size, **paper_team(c, ratio))) for ratio in RATIOS]
        episodes = [100 * verdict.failing_episodes for verdict in verdicts]
        replicas = [100 * verdict.failing_replicas for verdict in verdicts]
        episodes_panel.plot(labels, episodes, "o-", label=f"c = {c}")
        replicas_panel.plot(labels, replicas, "o-")
        cells = [f"{share:.3g}%" if share else "never" for share in episodes]
        rows.append([f"c = {c}", *cells, f"{verdicts[0].learnt:.0%}"])
    episodes_panel.set(xlabel="c' / c", ylabel="episodes in which it fails, %")
    replicas_panel.set(xlabel="c' / c", ylabel="replicas in which it ever fails, %")
    episodes_panel.legend()
    return Finding(figure, [markdown(["c' / c", *labels, f"Learnt at {PROOF_RATIO}"], rows)])
