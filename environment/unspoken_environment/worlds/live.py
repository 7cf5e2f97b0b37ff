"""A live problem: a user's function gives the rewards, and each is logged before it is used."""

import inspect
import reprlib
from annotationlib import Format
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from unspoken_environment.problem import Source
from unspoken_environment.worlds import user_calls
from unspoken_environment.worlds.call_log import Call, Question
from unspoken_environment.worlds.logged import Logged
from unspoken_environment.worlds.world import Setup
from unspoken_runtime.errors import InputError, RunError

EXTRAS = ("episode", "stage", "state", "replica", "rng")
"""What the function is also given, if it has a parameter of that name."""


class Live(Logged):
    """Calls the function for each step that the log does not hold. A class serves one replica."""

    def __init__(self, setup: Setup, source: Source) -> None:
        super().__init__(setup, source)
        self._name, replicas = source.code.name, setup.plan.replicas
        self._repeat_calls = source.settings.get("repeat_calls", False)
        self._next_is_lost = self._log.lacks_intents and not self._repeat_calls
        self._log.open_for_calls()
        self._instances: list[Any] = []
        with user_calls.starting(self._name, undo=self.close):
            function, options = user_calls.load(source.code)
            if isinstance(function, type):
                self._instances.extend(function(**options) for _ in range(replicas))
                function, options = self._instances[0], {}
            self._extras = self._wanted(function, options)
        self._functions = list(self._instances) or [partial(function, **options)] * replicas

    def close(self) -> None:
        user_calls.close_all(self._instances, self._name)

    def _wanted(self, function: Any, options: dict[str, Any]) -> list[str]:
        """Which of `EXTRAS` the function takes. It must take an action from each agent."""
        try:
            signature = inspect.signature(function, annotation_format=Format.STRING)
            wanted = [name for name in EXTRAS if name in signature.parameters.keys() - options]
            signature.bind(*self._actions, **options, **dict.fromkeys(wanted))
        except ValueError:  # Compiled code may not say what it takes.
            return []
        except TypeError as error:
            raise InputError(
                f"environment.function: {self._name} must take the {len(self._actions)} agents' "
                f"actions, then environment.options and any of {', '.join(EXTRAS)} ({error})"
            ) from None
        return wanted

    def _ask(self, question: Question) -> Call:
        if self._next_is_lost:
            self._next_is_lost = False
            return self._log.lose(question)
        if self._repeat_calls:
            return self._log.finish(question, *self._call(question))
        self._log.begin(question)
        try:
            answer = self._call(question)
        except BaseException:
            with suppress(RunError):  # On a full disk, the next process finds the intent.
                self._log.lose(question)
            raise
        return self._log.finish(question, *answer)

    def _call(self, question: Question) -> tuple[float, Any]:
        known = dict(vars(question))
        if "rng" in self._extras:
            known["rng"] = np.random.default_rng(user_calls.seed_of(self._plan, *question.place))
        function = self._functions[question.replica - self._plan.first_replica]
        try:
            answer = function(*question.actions, **{name: known[name] for name in self._extras})
            return self._checked(answer)
        except user_calls.FAILURES as error:
            raise user_calls.failure(error, self._name, self._described(question)) from None

    def _checked(self, answer: Any) -> tuple[float, Any]:
        """Return the reward and the next state."""
        reward, state = answer, self._states[0]
        if len(self._states) > 1:
            try:
                reward, state = answer
                state = self._states[self._numbers[state]]
            except KeyError, TypeError, ValueError:
                raise user_calls.BadAnswerError(
                    f"{reprlib.repr(answer)}, not a reward and one of environment.states"
                ) from None
        return user_calls.checked_reward(self._problem, reward), state
