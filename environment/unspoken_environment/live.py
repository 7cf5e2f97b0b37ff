"""A live problem: a user's function gives the rewards, and each is logged before it is used."""

import inspect
import reprlib
from functools import partial
from typing import Any

import numpy as np

from unspoken_environment import calling
from unspoken_environment.call_log import Call, Logged, Question
from unspoken_environment.problem import Source
from unspoken_environment.world import Setup
from unspoken_protocol.errors import InputError

CONTEXT = ("episode", "stage", "state", "replica", "rng")
"""What the function is also given, if it has a parameter of that name."""


class Live(Logged):
    """Calls the function for each step that the log does not hold. A class serves one replica."""

    def __init__(self, setup: Setup, source: Source) -> None:
        super().__init__(setup, source)
        self._name, replicas = source.code.name, setup.plan.replicas
        self._instances: list[Any] = []
        with calling.starting(self._name, undo=self.close):
            function, options = calling.load(source.code)
            if isinstance(function, type):
                self._instances.extend(function(**options) for _ in range(replicas))
                function, options = self._instances[0], {}
            self._context = self._wanted(function, options)
        self._functions = list(self._instances) or [partial(function, **options)] * replicas

    def close(self) -> None:
        calling.close_all(self._instances, self._name)

    def _wanted(self, function: Any, options: dict[str, Any]) -> list[str]:
        """Which of `CONTEXT` the function takes. It must take an action from each agent."""
        try:
            signature = inspect.signature(function)
            wanted = [name for name in CONTEXT if name in signature.parameters.keys() - options]
            signature.bind(*self._actions, **options, **dict.fromkeys(wanted))
        except ValueError:  # Compiled code may not say what it takes.
            return []
        except TypeError as error:
            raise InputError(
                f"environment.function: {self._name} must take the {len(self._actions)} agents' "
                f"actions, then environment.options and any of {', '.join(CONTEXT)} ({error})"
            ) from None
        return wanted

    def _ask(self, question: Question) -> Call:
        known = dict(vars(question))
        if "rng" in self._context:
            known["rng"] = np.random.default_rng(calling.seed_of(self._plan, *question.place))
        function = self._functions[question.replica - self._plan.first_replica]
        try:
            answer = function(*question.actions, **{name: known[name] for name in self._context})
            reward, next_state = self._checked(answer)
        except calling.FAILURES as error:
            raise calling.failure(error, self._name, question.described(self._problem)) from None
        call = Call(**vars(question), reward=reward, next_state=next_state)
        self._log.append(call)
        return call

    def _checked(self, answer: Any) -> tuple[float, Any]:
        """Return the reward and the next state."""
        reward, state = answer, self._states[0]
        if len(self._states) > 1:
            try:
                reward, state = answer
                state = self._states[self._numbers[state]]
            except (KeyError, TypeError, ValueError):
                raise calling.BadAnswerError(
                    f"{reprlib.repr(answer)}, not a reward and one of environment.states"
                ) from None
        return calling.checked_reward(self._problem, reward), state
