"""Plays a Gymnasium environment at random, to see whether it does what its model says."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np

from unspoken_environment.problem import Model
from unspoken_environment.worlds import gym_spaces
from unspoken_runtime.arrays import Floats

type ObservedOutcome = tuple[int | None, float]
"""A next state, which is None if it is outside the space, and a reward."""

STEPS = 5000
FALSE_ALARM = 1e-12
"""The chance that one true probability is rejected, by Hoeffding's inequality."""
START = -1
"""Stands for `reset` among the model's cells."""


def follows_model(
    env: gymnasium.Env[Any, Any], model: Model, start: Floats, moves: list[int], horizon: int
) -> bool:
    """Whether every outcome met is in the model, and about as frequent as the model says."""
    seen: dict[int, Counter[ObservedOutcome]] = defaultdict(Counter)
    for cell, outcome in _random_play(env, moves, horizon):
        seen[cell][outcome] += 1
    return all(_agree(counts, _chances(model, start, cell)) for cell, counts in seen.items())


def _random_play(
    env: gymnasium.Env[Any, Any], moves: list[int], horizon: int
) -> Iterator[tuple[int, ObservedOutcome]]:
    """Yield each step's cell of the model and its outcome. Fixed seeds make it repeatable."""
    numbers = {state: n for n, state in enumerate(gym_spaces.members(env.observation_space))}
    actions, end = gym_spaces.members(env.action_space), len(numbers)
    state: int | None = end
    stage = 0
    for step, pair in enumerate(np.random.default_rng(0).integers(len(moves), size=STEPS).tolist()):
        if state == end or stage == horizon:
            state, stage = numbers.get(gym_spaces.key(env.reset(seed=step)[0])), 0
            yield START, (state, 0.0)
        if state is None:
            return
        move = gym_spaces.native(env.action_space, actions[moves[pair]])
        observation, reward, terminated, truncated, _ = env.step(move)
        cell, stage = state * len(moves) + pair, stage + 1
        ended = terminated or (truncated and stage < horizon)
        state = end if ended else numbers.get(gym_spaces.key(observation))
        yield cell, (state, float(reward))


def _chances(model: Model, start: Floats, cell: int) -> Mapping[ObservedOutcome, float]:
    if cell == START:
        return {(int(state), 0.0): start[state] for state in np.flatnonzero(start)}
    chances: dict[ObservedOutcome, float] = defaultdict(float)
    for at in range(model.first[cell], model.first[cell + 1]):
        chances[int(model.next_state[at]), float(model.reward[0, at])] += model.probability[at]
    return chances


def _agree(counts: Counter[ObservedOutcome], chances: Mapping[ObservedOutcome, float]) -> bool:
    matched: Counter[ObservedOutcome] = Counter()
    for (state, reward), count in counts.items():
        # An environment may pay in single precision.
        alike = [o for o in chances if o[0] == state and math.isclose(o[1], reward, rel_tol=1e-6)]
        if not alike:
            return False
        matched[min(alike, key=lambda outcome: abs(outcome[1] - reward))] += count
    total = counts.total()
    slack = math.sqrt(math.log(2 / FALSE_ALARM) / (2 * total))
    return all(abs(matched[outcome] / total - p) <= slack for outcome, p in chances.items())
