"""One replica of a world behind PettingZoo's agent-by-agent interface."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from unspoken_environment.plan import Plan
from unspoken_environment.worlds.opening import open_world
from unspoken_environment.worlds.world import Setup
from unspoken_protocol.seats import Seat
from unspoken_protocol.seeds import derive_key


class AecGame(AECEnv[str, dict[str, Any], Any]):  # type: ignore[misc]  # PettingZoo has no types.
    """The seats act in order, and all are paid once the last has acted.

    An observation is `[stage, state, *earlier actions]` with a mask of the actions on offer. An
    earlier action that has not been taken yet shows as the count of that seat's actions.
    """

    def __init__(self, plan: Plan, name: str) -> None:
        self.metadata = {"name": name, "render_modes": ["ansi"], "is_parallelizable": False}
        self.render_mode = "ansi"
        self._plan, self._problem = plan, plan.problem
        self._seats = {seat.name: seat for seat in plan.seats}
        self.possible_agents = list(self._seats)
        self.agents: list[str] = []
        self.observation_spaces = {seat.name: _observation_space(seat) for seat in plan.seats}
        self.action_spaces = {
            seat.name: spaces.Discrete(seat.briefing.actions) for seat in plan.seats
        }
        self._world, self._episode = open_world(Setup(plan, None)), -1
        self._stage, self._state = 0, np.zeros(1, np.int64)
        self._taken: list[int] = []

    def observation_space(self, agent: str) -> spaces.Space[dict[str, Any]]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self._world.close()
            plan = replace(self._plan, key=derive_key(seed, "environment"))
            self._world, self._episode = open_world(Setup(plan, None)), -1
        self._episode += 1
        self._stage, self._state, self._taken = 0, self._world.reset(self._episode), []
        self.agents = list(self.possible_agents)
        self.agent_selection = self.agents[0]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}

    def observe(self, agent: str) -> dict[str, Any]:
        seat = self._seats[agent]
        above, allowed = seat.briefing.above, seat.briefing.allowed
        seen = [self._taken[earlier] for earlier in seat.sees if earlier < len(self._taken)]
        offered = allowed.reshape(*above, -1)[tuple(seen)].reshape(-1, allowed.shape[1]).any(axis=0)
        view = [self._stage, self._state[0], *seen, *above[len(seen) :]]
        return {"observation": np.array(view, np.int64), "action_mask": offered.astype(np.int8)}

    def step(self, action: Any) -> None:
        if not self.agents:
            raise RuntimeError("no episode is going on; call reset() first")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        if not (action in self.action_spaces[agent] and self.observe(agent)["action_mask"][action]):
            raise ValueError(f"{action!r} is not on offer to the {agent}; see its action_mask")
        taken = [*self._taken, int(action)]
        if len(taken) == len(self._seats):
            self._play(taken)
        else:
            self._taken = taken
            self._clear_rewards()
        self._cumulative_rewards[agent] = 0.0
        self._accumulate_rewards()
        self.agent_selection = self.possible_agents[len(self._taken)]

    def render(self) -> str:
        """The stage and the state, which every agent knows."""
        labels, state = self._problem.state_labels, self._state[0]
        return f"stage {self._stage}, state {labels[state] if labels else state}"

    def close(self) -> None:
        self._world.close()

    def _play(self, taken: list[int]) -> None:
        problem = self._problem
        joint = [
            np.ravel_multi_index([[taken[i]] for i in levels], [problem.sizes[i] for i in levels])
            for levels in problem.branches
        ]
        scores, self._state = self._world.step(
            self._episode, self._stage, self._state, np.array(joint)
        )
        self._stage, self._taken = self._stage + 1, []
        low, high = problem.range
        rewards = (low + (high - low) * float(score[0]) for score in scores)
        self.rewards = dict(zip(self.agents, rewards, strict=True))
        # A problem's horizon is its true end, unless it has an end of its own that was not reached.
        timed_out = self._stage == problem.horizon
        ended = timed_out if problem.end_state is None else self._state[0] == problem.end_state
        self.terminations = dict.fromkeys(self.agents, bool(ended))
        self.truncations = dict.fromkeys(self.agents, timed_out and not ended)


def _observation_space(seat: Seat) -> spaces.Dict:
    briefing = seat.briefing
    counts = [briefing.horizon + 1, briefing.states, *(count + 1 for count in briefing.above)]
    mask = spaces.MultiBinary(briefing.actions)
    return spaces.Dict({"observation": spaces.MultiDiscrete(counts), "action_mask": mask})
