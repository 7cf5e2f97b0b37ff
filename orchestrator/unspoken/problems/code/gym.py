"""A Gymnasium environment with finitely many states, its action factored between two agents."""

import math
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from typing import Annotated, Any, Self

import pydantic
from pydantic import Field

from unspoken.problems import limits
from unspoken.problems.code.kind import AS_THEY_ARE, CodeKind
from unspoken.problems.kind import TWO_AGENTS_ONLY, Actions, Horizon
from unspoken.problems.levels import LevelKeys, distinct, plain_levels
from unspoken.problems.models import starting_in
from unspoken_environment.problem import Code, Problem, Source
from unspoken_runtime.errors import InputError
from unspoken_runtime.user_code.import_scope import scope_for

END = "end"
"""The label of the state that we add, in which an episode waits once it has ended."""


class Gym(CodeKind, LevelKeys):
    """A Gymnasium environment with discrete states; regret is exact if it publishes its model."""

    unsupported = AS_THEY_ARE | TWO_AGENTS_ONLY

    id: str | None = None
    function: Any = None
    actions: tuple[Actions, Actions] | None = None
    moves: (
        Annotated[list[Annotated[list[int], Field(min_length=1)]], Field(min_length=1)] | None
    ) = None
    horizon: Horizon | None = None
    state_labels: tuple[str | int, ...] | None = None
    model: bool = True

    def build(self) -> Problem:
        require_extra("gymnasium", 'environment.kind: "gym"')
        from unspoken.problems.code import gym_env

        code = self._code()
        name = self.id or code.name
        with (
            scope_for(code.target, code.pickled).entered(),
            closing(gym_env.make(code, name)) as env,
        ):
            states, actions = gym_env.state_names(env, name), gym_env.action_names(env, name)
            sizes, moves = self._factored(gym_env.action_sizes(env), name)
            horizon, notes = self._horizon(gym_env.time_limit(env), name)
            cells = horizon * (len(states) + 1) * len(moves)
            limits.require(f"environment: {name}", cells, "cells", limits.CELLS)
            problem = Problem(
                levels=self.relabel(plain_levels(sizes, "environment.actions")),
                horizon=horizon,
                start=starting_in(0, len(states) + 1),
                state_labels=self._state_labels(states),
                end_state=len(states),
                moves=tuple(actions[move] for move in moves),
                notes=notes,
            )
            obstacle = gym_env.obstacle_to_model(env) if self.model else "is not to be solved"
            if obstacle is None:
                model, start = gym_env.published_model(env, moves, name)
                if gym_env.obeys_model(env, model, start, moves, horizon, name):
                    problem = replace(problem, models=(model,), start=start)
                    place = f"environment: a reward of {name}"
                    return self.finish_varying(problem, lambda _: place)
                obstacle = "does not do what its model says"
        if self.range is None:
            raise InputError(
                f"environment.range: is required, since {name} {obstacle}; "
                "give the least and the greatest reward of a step, such as [-1, 1]"
            )
        source = Source("Stepped", {"name": name, "moves": moves}, code)
        notes += (f"{name} {obstacle}, so it is stepped for real and its regret is unknown",)
        return self.finish(replace(problem, source=source, notes=notes))

    def _code(self) -> Code:
        if self.id is None:
            return self.function_code(self.function)
        code = self.function_code("gymnasium:make")
        return replace(code, settings={**code.settings, "id": self.id})

    def _state_labels(self, states: list[str]) -> tuple[str, ...]:
        key = "environment.state_labels"
        labels = distinct(key, self.state_labels or states, len(states))
        return distinct(key, [*labels, END], len(states) + 1)

    def _factored(self, axes: list[int], name: str) -> tuple[tuple[int, int], list[int]]:
        """Return how many actions each agent has, and the number of each pair's move."""
        count = math.prod(axes)
        if self.moves is not None:
            moves = [move for row in self.moves for move in row]
            if not 0 <= min(moves) <= max(moves) < count:
                raise InputError(f"environment.moves: {name} has the actions 0 to {count - 1}")
            return (len(self.moves), len(self.moves[0])), moves
        squarest = max(rows for rows in range(1, math.isqrt(count) + 1) if count % rows == 0)
        rows = axes[0] if len(axes) > 1 else squarest
        if self.actions is None and rows == 1:
            raise InputError(
                f"environment.actions: is required, as the {count} actions of {name} have no two "
                f"factors; give [{count}, 1] or [1, {count}], or a table in environment.moves"
            )
        sizes = self.actions or (rows, count // rows)
        if math.prod(sizes) != count:
            raise InputError(
                f"environment.actions: {sizes[0]} x {sizes[1]} must be {count}, the number of "
                f"actions of {name}; environment.moves can leave out or repeat some"
            )
        return sizes, list(range(count))

    def _horizon(self, limit: int | None, name: str) -> tuple[int, tuple[str, ...]]:
        """Return the horizon, and a note if the time limit has shortened it."""
        horizon = self.horizon or limit
        if horizon is None:
            raise InputError(f"environment.horizon: is required, as {name} has no time limit")
        if limit is not None and horizon > limit:
            return limit, (
                f"{name} truncates an episode after {limit} steps, so that is the horizon; "
                "environment.options.max_episode_steps moves the limit",
            )
        limits.require("environment.horizon", horizon, "stages", limits.HORIZON)
        return horizon, ()

    @pydantic.model_validator(mode="after")
    def _agree(self) -> Self:
        if (self.id is None) == (self.function is None):
            raise ValueError('needs either id, such as "FrozenLake-v1", or function')
        if self.moves and (self.actions or len(set(map(len, self.moves))) > 1):
            raise ValueError("moves takes the place of actions, and its rows must be equally long")
        if self.range and not self.range[0] <= 0 <= self.range[1]:
            raise ValueError("range must hold 0, the reward of each stage after an episode's end")
        return self


def require_extra(module: str, place: str) -> None:
    if find_spec(module) is None:
        raise InputError(
            f'{place} needs {module}, which is not installed; our extra "gym" brings it'
        )
