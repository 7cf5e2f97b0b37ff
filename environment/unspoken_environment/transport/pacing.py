"""Runs by the clock: `deadline_ms` for a slow seat, and `tick_ms` for the leader's messages."""

import math
import time

from unspoken_environment.agents import Agents, AgentsWrapper
from unspoken_environment.journal import Journal
from unspoken_environment.plan import Plan
from unspoken_environment.run_stats import RunStats
from unspoken_protocol.messages import Save, Step
from unspoken_runtime.arrays import Ints

SPARE = 0.25
"""The share of a tick kept for the environment's own work, after the last seat's time is up."""


class Paced(AgentsWrapper):
    """Gives up on a seat that is late, and journals that, so that a resumed run does the same.

    With a tick, the leader's next message leaves on the first tick that is at least half a tick
    after its own reply. That moment depends on the leader alone; the seats below share the wait.
    """

    def __init__(
        self, agents: Agents, plan: Plan, journal: Journal, stats: RunStats, logged_steps: int
    ) -> None:
        super().__init__(agents)
        self._plan, self._journal, self._stats = plan, journal, stats
        self._tick = (plan.tick_ms or 0) / 1000
        self._depth = max(len(seat.sees) for seat in plan.seats)
        self._missed = {(entry["step"], entry["seat"]) for entry in journal.read()}
        self._replayed_steps = max([logged_steps, *(step for step, _ in self._missed)])
        self._asked_at: dict[int, tuple[int, float]] = {}
        self._origin = self._led_at = 0.0
        self._release: float | None = None

    def start(self, episode: int, numbers: list[int]) -> None:
        super().start(episode, numbers)
        self._origin = time.perf_counter()

    def send(self, seat: int, message: Step | Save) -> None:
        if seat == 0 and self._release is not None:
            self._wait_for_tick(self._release)
        if isinstance(message, Step) and message.view is not None:
            step = message.view.episode * self._plan.problem.horizon + message.view.stage
            self._asked_at[seat] = (step, time.perf_counter())
        super().send(seat, message)

    def receive(self, seat: int, deadline: float = math.inf) -> Ints | None:
        step, asked_at = self._asked_at[seat]
        actions = None
        if (step, seat) not in self._missed:
            replaying = step < self._replayed_steps
            actions = super().receive(seat, deadline if replaying else self._due(seat, asked_at))
            if actions is None:
                self._journal.append({"step": step, "seat": seat})
        if seat == 0 and self._tick:  # In a replay too, or its end would show the last miss.
            self._led_at = time.perf_counter()
            self._release = self._tick_after(self._led_at + self._tick / 2)
        return actions

    def _tick_after(self, moment: float) -> float:
        return self._origin + math.ceil((moment - self._origin) / self._tick) * self._tick

    def _due(self, seat: int, asked_at: float) -> float:
        own = self._plan.seats[seat]
        due = asked_at + (own.deadline_ms or math.inf) / 1000
        if own.sees and self._release is not None:
            shared = self._release - SPARE * self._tick - self._led_at
            due = min(due, self._led_at + shared * len(own.sees) / self._depth)
        return due

    def _wait_for_tick(self, release: float) -> None:
        self._release = None
        if (now := time.perf_counter()) > release:  # Sending at once would show by how much.
            self._stats.late_ticks[0] += 1
            release = self._tick_after(now)
        # How long a sleep overshoots depends on its length, which the follower sets. So spin.
        time.sleep(max(0, release - time.perf_counter() - 0.001))
        while time.perf_counter() < release:
            pass
