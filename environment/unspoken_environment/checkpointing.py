"""Takes checkpoints between episodes, without making the run wait for any agent's disk.

A wait would show the leader how long the follower took. So the environment asks the agents to
save, keeps a copy of its own state, and writes that copy once all of them have confirmed.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from unspoken_environment.agents import Agents
from unspoken_environment.plan import Plan
from unspoken_environment.run_stats import RunStats
from unspoken_environment.seat_state import SeatState
from unspoken_runtime.arrays import NamedArrays
from unspoken_runtime.checkpoints import Checkpoints
from unspoken_runtime.errors import RunError


@dataclass(frozen=True)
class _Pending:
    """The environment's half of a checkpoint that the agents have yet to confirm."""

    episode: int
    numbers: list[int]
    arrays: NamedArrays


@dataclass
class Checkpointer:
    plan: Plan
    seats: Sequence[SeatState]
    agents: Agents
    stats: RunStats
    state: Callable[[], NamedArrays]
    """Returns the environment's state."""
    checkpoints: Checkpoints | None
    """With None nothing is written, but the agents get the same messages."""
    first_episode: int
    _pending: _Pending | None = None

    def before_episode(self, episode: int) -> None:
        """Finish the last checkpoint if that can be done, and begin another if one is due."""
        due = episode % self.plan.checkpoint_every == 0 and episode > self.first_episode
        if not (due or self._pending):
            return
        began = time.perf_counter()
        if self._pending:
            self._finish(self._pending, due)
        if due:
            numbers = ask_to_save(self.seats, episode, self.agents)
            arrays = {name: array.copy() for name, array in self.state().items()}
            self._pending = _Pending(episode, numbers, arrays)
        self.stats.seconds += time.perf_counter() - began

    def save_now(self, episode: int) -> None:
        """Take a whole checkpoint at once. Only agents in this process can be waited for so."""
        began = time.perf_counter()
        numbers = ask_to_save(self.seats, episode, self.agents)
        self._finish(_Pending(episode, numbers, self.state()), next_is_due=True)
        self.stats.seconds += time.perf_counter() - began

    def _finish(self, pending: _Pending, next_is_due: bool) -> None:
        agents, ticking = self.agents, self.plan.tick_ms is not None
        # With ticks, not before the next is due: a leader that rejoins is told the newest
        # checkpoint, which would show it whether the follower has answered the last Save.
        if ticking and not next_is_due:
            return
        if next_is_due and not agents.have_applied(pending.numbers):
            if ticking:
                raise RunError("an agent has fallen a whole checkpoint behind the ticks")
            agents.catch_up()
        if agents.have_applied(pending.numbers):
            if self.checkpoints:
                self.checkpoints.write(pending.episode, pending.arrays)
            agents.forget_up_to(pending.episode, pending.numbers)
            self._pending = None


def ask_to_save(seats: Sequence[SeatState], episodes: int, agents: Agents) -> list[int]:
    """Send each seat its last feedback and a Save, and return the numbers of the Saves."""
    for seat in seats:
        agents.send(seat.index, seat.step(None))
        agents.send(seat.index, seat.checkpoint(episodes))
    return [seat.number for seat in seats]
