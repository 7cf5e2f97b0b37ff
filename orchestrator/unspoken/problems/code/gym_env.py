"""Reads what a Gymnasium environment says of itself: its spaces, its time limit and its model."""

import math
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

from unspoken.problems import limits
from unspoken.problems.code.gym_trial import follows_model
from unspoken.problems.mdp import TOLERANCE
from unspoken.problems.models import offsets
from unspoken.validation import shown
from unspoken_environment.problem import Code, Model
from unspoken_environment.worlds import gym_spaces, user_calls
from unspoken_runtime.arrays import Floats
from unspoken_runtime.errors import InputError

type Env = gymnasium.Env[Any, Any]
type ModelOutcome = tuple[float, int, float]
"""A probability, a next state and a reward."""

MOVE_NAMES = {
    "FrozenLakeEnv": ["left", "down", "right", "up"],
    "CliffWalkingEnv": ["up", "right", "down", "left"],
    "TaxiEnv": ["south", "north", "east", "west", "pick up", "drop off"],
    "BlackjackEnv": ["stick", "hit"],
}
"""Gymnasium gives these only in its documentation."""
_HARMLESS = (OrderEnforcing, PassiveEnvChecker, TimeLimit)
_DYNAMICS = ("step", "reset")


def make(code: Code, name: str) -> Env:
    with user_calls.starting(name):
        function, options = user_calls.load(code)
        try:
            env = function(**options)
        except gymnasium.error.Error as error:
            raise InputError(f"environment: {name} cannot be made: {error}") from None
    if not isinstance(env, gymnasium.Env):
        raise InputError(f"environment.function: must return a gymnasium.Env, not {shown(env)}")
    return env


def state_names(env: Env, name: str) -> list[str]:
    return _names(env.observation_space, f"environment: {name}", "states", limits.STATES)


def action_names(env: Env, name: str) -> list[str]:
    numbers = _names(env.action_space, f"environment: {name}", "actions", limits.ACTIONS)
    known = MOVE_NAMES.get(type(env.unwrapped).__name__, [])
    return known if len(known) == len(numbers) and not _has_other_wrappers(env) else numbers


def action_sizes(env: Env) -> list[int]:
    return list(map(len, gym_spaces.axes_of(env.action_space) or []))


def time_limit(env: Env) -> int | None:
    steps = [layer._max_episode_steps for layer in _wrappers(env) if isinstance(layer, TimeLimit)]
    return min(steps, default=None)


def obstacle_to_model(env: Env) -> str | None:
    """Why the environment cannot be solved from what it publishes, or None if it can."""
    core = env.unwrapped
    if not (hasattr(core, "P") and hasattr(core, "initial_state_distrib")):
        return "publishes no model (P and initial_state_distrib)"
    if _has_other_wrappers(env):
        return "has a wrapper that its model leaves out"
    if getattr(core, "fickle_passenger", False):
        return "has a fickle passenger, whom its model leaves out"
    for method in _DYNAMICS:
        patched = any(method in vars(layer) for layer in (*_wrappers(env), core))
        if patched or len(_definitions(core, method)) > 1:
            return f"overrides {method}, which its model leaves out"
    return None


def obeys_model(
    env: Env, model: Model, start: Floats, moves: list[int], horizon: int, name: str
) -> bool:
    """Try out an environment that has a `step` or a `reset` other than Gymnasium's own."""
    methods = [_definitions(env.unwrapped, method) for method in _DYNAMICS]
    if not all(methods):
        return True  # It cannot be stepped, so its model is all that there is.
    if all(getattr(found[0], "__module__", "").startswith("gymnasium.") for found in methods):
        return True
    with user_calls.starting(name):
        return follows_model(env, model, start, moves, horizon)


def published_model(env: Env, moves: list[int], name: str) -> tuple[Model, Floats]:
    """Return the model and the start, with one more state to which every termination leads."""
    core: Any = env.unwrapped
    states, actions = (
        gym_spaces.members(env.observation_space),
        gym_spaces.members(env.action_space),
    )
    numbers, end = {state: number for number, state in enumerate(states)}, len(states)
    cells: list[list[ModelOutcome]] = []
    for state in states:
        for move in moves:
            place = f"environment: {name} P[{state}][{actions[move]}]"
            try:
                cell = [
                    (float(chance), end if ended else numbers[gym_spaces.key(to)], float(reward))
                    for chance, to, reward, ended in core.P[state][actions[move]]
                    if chance != 0
                ]
            except (LookupError, TypeError, ValueError) as error:
                raise InputError(
                    f"{place}: must list (probability, next state, reward, terminated), "
                    f"but gave {error!r}; environment.model = false does without it"
                ) from None
            if not all(abs(reward) <= limits.MAGNITUDE for _, _, reward in cell):
                raise InputError(f"{place}: a reward is not a number within {limits.MAGNITUDE:g}")
            total = _total([chance for chance, _, _ in cell], place)
            cells.append([(chance / total, to, reward) for chance, to, reward in cell])
    cells += [[(1.0, end, 0.0)]] * len(moves)
    chance, to, reward = map(np.array, zip(*(o for cell in cells for o in cell), strict=True))
    first = offsets(np.array(list(map(len, cells))))
    return Model(1, first, chance, to, reward[np.newaxis]), _start(core, end, name)


def _start(core: Any, states: int, name: str) -> Floats:
    place = f"environment: {name} initial_state_distrib"
    with user_calls.starting(name):
        start: Floats = np.append(np.asarray(core.initial_state_distrib, float), 0.0)
    if len(start) != states + 1:
        raise InputError(f"{place}: must have a probability for each of the {states} states")
    return start / _total(start.tolist(), place)


def _total(chances: list[float], place: str) -> float:
    total = sum(chances)
    if not (abs(total - 1) <= TOLERANCE and min(chances) >= 0):
        raise InputError(f"{place}: the probabilities must be at least 0 and sum to 1")
    return total


def _names(space: gymnasium.Space[Any], place: str, what: str, limit: int) -> list[str]:
    axes = gym_spaces.axes_of(space)
    if axes is None:
        raise InputError(
            f"{place}: its {what} are a {type(space).__name__} space; they must be Discrete, "
            "MultiDiscrete, MultiBinary or a Tuple of Discrete, which a wrapper can make them"
        )
    limits.require(place, math.prod(map(len, axes)), what, limit)
    return list(map(str, gym_spaces.members(space)))


def _definitions(core: Env, method: str) -> list[Any]:
    """The method as each of the environment's classes defines it, the one in force first."""
    classes = [each for each in type(core).__mro__ if each is not gymnasium.Env]
    found = [vars(each)[method] for each in classes if method in vars(each)]
    return [each for each in found if not getattr(each, "__isabstractmethod__", False)]


def _wrappers(env: Env) -> Iterator[Env]:
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def _has_other_wrappers(env: Env) -> bool:
    return any(type(layer) not in _HARMLESS for layer in _wrappers(env))
