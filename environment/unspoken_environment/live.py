"""A live problem: a user's function gives the rewards, and each is logged before it is used."""

import inspect
import reprlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from unspoken_environment import calling
from unspoken_environment.journal import Journal
from unspoken_environment.problem import Source
from unspoken_environment.world import Setup, World
from unspoken_protocol.arrays import Floats, Ints
from unspoken_protocol.errors import InputError, RunError

CONTEXT = ("episode", "stage", "state", "replica", "rng")
"""What the function is also given, if it has a parameter of that name."""


@dataclass(frozen=True)
class Call:
    """A line of the log. Actions and states are as the user gave them, and so is the reward."""

    episode: int
    stage: int
    replica: int
    state: Any
    actions: list[Any]
    reward: float
    next_state: Any


def log_file(folder: Path, run: str) -> Path:
    return folder / f"calls-{run}.jsonl"


class Live(World):
    """After a crash, steps that the log holds are answered from it, and the function is spared."""

    def __init__(self, setup: Setup, source: Source) -> None:
        self._plan, self._problem = setup.plan, setup.plan.problem
        self._name = Path(source.code.target).name.removeprefix("python:")
        self._actions, self._states = source.settings["actions"], source.settings["states"]
        self._numbers = {state: number for number, state in enumerate(self._states)}
        self._log = Journal(self._log_file(setup, source))
        self._logged: deque[Call] = deque(self._log.read(Call))
        self._settled = 0
        if self._logged:
            last = self._logged[-1]
            self._settled = last.episode * self._problem.horizon + last.stage + 1
        self._made: list[Any] = []
        self._start(source)

    @property
    def settled_steps(self) -> int:
        return self._settled

    def reset(self, episode: int) -> Ints:
        return np.zeros(self._plan.replicas, np.int64)

    def step(
        self, episode: int, stage: int, state: Ints, joint: list[Ints]
    ) -> tuple[list[Floats], Ints]:
        scores, next_state = np.empty(len(state)), np.empty_like(state)
        chosen = np.transpose(np.unravel_index(joint[0], self._problem.sizes)).tolist()
        for row, indices in enumerate(chosen):
            actions = [values[index] for values, index in zip(self._actions, indices, strict=True)]
            step = (episode, stage, self._plan.first_replica + row)
            question = (step, self._states[state[row]], actions)
            call = self._recall(*question) or self._ask(*question)
            scores[row] = calling.score(self._problem, call.reward)
            next_state[row] = self._numbers[call.next_state]
        return [scores] * len(self._plan.seats), next_state

    def close(self) -> None:
        calling.close_all(self._made, self._name)

    def _log_file(self, setup: Setup, source: Source) -> Path | None:
        return setup.folder and log_file(setup.folder, setup.run)

    def _start(self, source: Source) -> None:
        with calling.starting(self._name):
            function, options = calling.load(source.code)
            if isinstance(function, type):
                self._made += (function(**options) for _ in range(self._plan.replicas))
            self._functions = self._made or [partial(function, **options)] * self._plan.replicas
        self._context = self._wanted(self._functions[0], options)

    def _wanted(self, function: Callable[..., Any], options: dict[str, Any]) -> list[str]:
        """Which of `CONTEXT` the function takes. It must take an action from each agent."""
        try:
            signature = inspect.signature(function)
            wanted = [name for name in CONTEXT if name in signature.parameters]
            wanted = [name for name in wanted if self._made or name not in options]
            signature.bind(*self._actions, **dict.fromkeys(wanted))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"environment.function: {self._name} must take the {len(self._actions)} agents' "
                f"actions, then environment.options and any of {', '.join(CONTEXT)} ({error})"
            ) from None
        return wanted

    def _recall(self, step: tuple[int, int, int], state: Any, actions: list[Any]) -> Call | None:
        while self._logged:
            call = self._logged.popleft()
            if (call.episode, call.stage, call.replica) < step:  # From before the checkpoint.
                continue
            logged = ((call.episode, call.stage, call.replica), call.state, call.actions)
            if logged != (step, state, actions):
                raise RunError(
                    f"at {self._describe(step, actions)}, the log of calls has "
                    f"{self._describe(logged[0], call.actions)} instead; to be resumed, a learner "
                    "must draw only from its own stream"
                )
            return call
        return None

    def _ask(self, step: tuple[int, int, int], state: Any, actions: list[Any]) -> Call:
        episode, stage, replica = step
        known = {"episode": episode, "stage": stage, "state": state, "replica": replica}
        if "rng" in self._context:
            known["rng"] = np.random.default_rng(calling.seed_of(self._plan, replica, *step[:2]))
        function = self._functions[replica - self._plan.first_replica]
        try:
            answer = function(*actions, **{name: known[name] for name in self._context})
            call = Call(*step, state, actions, *self._checked(answer))
        except calling.FAILURES as error:
            raise calling.failure(error, self._name, self._describe(step, actions)) from None
        self._log.append(call)
        return call

    def _checked(self, answer: Any) -> tuple[float, Any]:
        """Return the reward and the next state."""
        if len(self._states) == 1:
            return calling.checked_reward(self._problem, answer), self._states[0]
        try:
            reward, state = answer
            state = self._states[self._numbers[state]]
        except (KeyError, TypeError, ValueError):
            raise calling.BadAnswerError(
                f"{reprlib.repr(answer)}, not a reward and one of environment.states"
            ) from None
        return calling.checked_reward(self._problem, reward), state

    def _describe(self, step: tuple[int, int, int], actions: list[Any]) -> str:
        return f"{calling.step_name(self._problem, *step)}, actions {actions}"
