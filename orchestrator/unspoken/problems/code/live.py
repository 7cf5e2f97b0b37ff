"""A problem whose rewards come from the user's function, simulator or device."""

import math
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from unspoken.problems import limits
from unspoken.problems.code.kind import AS_THEY_ARE, CodeKind
from unspoken.problems.kind import Actions, Horizon, States
from unspoken.problems.levels import distinct, plain_levels
from unspoken.problems.models import starting_in
from unspoken_environment.problem import Problem, Source
from unspoken_runtime.errors import InputError

type Values = Annotated[list[bool | int | float | str], Field(min_length=1)]


class LiveKind(CodeKind):
    """Your function, simulator or device gives the rewards, so the optimum is unknown."""

    unsupported = AS_THEY_ARE | {
        "labels": "a live problem's actions are their own labels; list them in environment.actions"
    }

    function: Any
    actions: Annotated[list[Actions | Values], Field(min_length=2, max_length=limits.LEVELS)]
    names: tuple[str, ...] | None = None
    states: States | Values | None = None
    horizon: Horizon = 1
    stationary: bool = True
    repeat_calls: bool = False

    def build(self) -> Problem:
        actions, states = list(map(_listed, self.actions)), _listed(self.states or 1)
        sizes = list(map(len, actions))
        if len(sizes) > 2 and len(states) * self.horizon > 1:
            raise InputError("environment.actions: with states or stages, there are two agents")
        if len(states) > 1 and self.horizon == 1:
            raise InputError("environment.horizon: with states, an episode needs several stages")
        limits.require("environment.states", len(states), "states", limits.STATES)
        cells = self.horizon * len(states) * math.prod(sizes)
        limits.require("environment.actions", cells, "cells", limits.CELLS)
        plain = plain_levels(sizes, "environment.actions")
        names = distinct("environment.names", self.names or [x.name for x in plain], len(plain))
        levels = tuple(
            replace(level, name=name, labels=_labels(f"environment.actions item {n}", values))
            for n, (level, name, values) in enumerate(zip(plain, names, actions, strict=True), 1)
        )
        settings = {"actions": actions, "states": states, "repeat_calls": self.repeat_calls}
        code = self.function_code(self.function)
        problem = Problem(
            levels=levels,
            source=Source("Live", settings, code, self.stationary),
            horizon=self.horizon,
            start=starting_in(0, len(states)),
            state_labels=_labels("environment.states", states),
        )
        return self.finish(problem)


def _listed(given: int | list[Any]) -> list[Any]:
    return list(range(given)) if isinstance(given, int) else given


def _labels(key: str, values: list[Any]) -> tuple[str, ...]:
    return distinct(key, values, len(values))
