"""Steps a Gymnasium environment for real: one instance for each replica."""

import reprlib
from typing import Any

import numpy as np

from unspoken_environment.problem import Source
from unspoken_environment.worlds import gym_spaces, user_calls
from unspoken_environment.worlds.world import Setup, World
from unspoken_runtime.arrays import Floats, Ints

SEEDS = 2**32
"""An environment may pass its seed to NumPy's `RandomState`, which takes no more."""


class Stepped(World):
    """Every episode is reset with a seed of its own, so a checkpoint needs nothing from here."""

    def __init__(self, setup: Setup, source: Source) -> None:
        self._plan, self._problem = setup.plan, setup.plan.problem
        self._name = source.settings["name"]
        self._envs: list[Any] = []
        with user_calls.starting(self._name, undo=self.close):
            make, options = user_calls.load(source.code)
            self._envs.extend(make(**options) for _ in range(setup.plan.replicas))
        self._actions = self._envs[0].action_space
        actions = gym_spaces.members(self._actions)
        self._moves = [actions[move] for move in source.settings["moves"]]
        states = gym_spaces.members(self._envs[0].observation_space)
        self._states = {member: number for number, member in enumerate(states)}
        self._end = self._problem.states - 1

    def reset(self, episode: int) -> Ints:
        state = np.empty(len(self._envs), np.int64)
        for row, env in enumerate(self._envs):
            replica = self._plan.first_replica + row
            seed = user_calls.seed_of(self._plan, episode, 0, replica) % SEEDS
            try:
                observation, _ = env.reset(seed=seed)
                state[row] = self._number(observation)
            except user_calls.FAILURES as error:
                step = f"the reset for episode {episode}, replica {replica}"
                raise user_calls.failure(error, self._name, step) from None
        return state

    def step(self, episode: int, stage: int, state: Ints, joint: Ints) -> tuple[list[Floats], Ints]:
        problem = self._problem
        scores = np.full(len(state), user_calls.score(problem, 0.0))
        next_state = np.full_like(state, self._end)
        for row in np.flatnonzero(state != self._end).tolist():
            move = gym_spaces.native(self._actions, self._moves[joint[0][row]])
            try:
                observation, reward, terminated, truncated, _ = self._envs[row].step(move)
                scores[row] = user_calls.score(problem, user_calls.checked_reward(problem, reward))
                # A time limit at the horizon is no property of the state, so it is not taught.
                if not (terminated or (truncated and stage + 1 < problem.horizon)):
                    next_state[row] = self._number(observation)
            except user_calls.FAILURES as error:
                step = user_calls.step_name(problem, episode, stage, self._plan.first_replica + row)
                raise user_calls.failure(error, self._name, f"{step}, action {move}") from None
        return [scores] * len(self._plan.seats), next_state

    def close(self) -> None:
        user_calls.close_all(self._envs, self._name)

    def _number(self, observation: Any) -> int:
        try:
            return self._states[gym_spaces.key(observation)]
        except KeyError, TypeError, ValueError:
            raise user_calls.BadAnswerError(
                f"the observation {reprlib.repr(observation)}, which is not in its space"
            ) from None
