"""Puts the waits of a run in separate processes to use. It changes no result."""

from collections.abc import Callable, Sequence

from unspoken_environment.agents import Agents, AgentsWrapper
from unspoken_environment.plan import Plan
from unspoken_environment.seat_state import SeatState
from unspoken_protocol.messages import Save, Step
from unspoken_runtime.arrays import Floats, Ints

EARLY_FEEDBACK_FROM = 512
"""From this many replicas, and in any MDP, followers get their feedback in a message of its own.
They then learn while the leader acts, which saves more than the message costs."""


class Overlapped(AgentsWrapper):
    """Followers learn while the leader acts, and regret is added up while the last seat acts."""

    def __init__(
        self,
        agents: Agents,
        plan: Plan,
        seats: Sequence[SeatState],
        observe: Callable[[int, int, Ints, list[Floats]], None],
    ) -> None:
        """`observe` hears of each step during the next one, while the joint actions still stand."""
        super().__init__(agents)
        early = plan.replicas >= EARLY_FEEDBACK_FROM or not plan.problem.is_bandit
        self._told_early = seats[1:] if early else ()
        self._last_seat, self._observe = len(seats) - 1, observe
        self._unobserved: tuple[int, int, Ints, list[Floats]] | None = None

    def send(self, seat: int, message: Step | Save) -> None:
        if seat == 0 and self._told_early and isinstance(message, Step) and message.view:
            for follower in self._told_early:
                self._agents.send(follower.index, follower.step(None))
        self._agents.send(seat, message)
        if seat == self._last_seat:
            self.catch_up_observer()

    def after_step(self, episode: int, stage: int, state: Ints, scores: list[Floats]) -> None:
        self._unobserved = episode, stage, state, scores

    def catch_up_observer(self) -> None:
        """Pass on the last step, unless that has been done."""
        if self._unobserved is not None:
            step, self._unobserved = self._unobserved, None
            self._observe(*step)
