"""The log of a live problem's calls, and a world that answers from it alone."""

from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from unspoken_environment import calling
from unspoken_environment.journal import Journal
from unspoken_environment.problem import Problem, Source
from unspoken_environment.world import Setup, World
from unspoken_protocol.arrays import Floats, Ints
from unspoken_protocol.errors import RunError

LIVE = "unspoken_environment.live:Live"


@dataclass(frozen=True)
class Question:
    """What a live problem's function is asked, in the user's own values."""

    episode: int
    stage: int
    replica: int
    state: Any
    actions: list[Any]

    @property
    def place(self) -> tuple[int, int, int]:
        return self.episode, self.stage, self.replica

    def described(self, problem: Problem) -> str:
        return f"{calling.step_name(problem, *self.place)}, actions {self.actions}"


@dataclass(frozen=True)
class Call(Question):
    """A line of the log."""

    reward: float
    next_state: Any


class LogEndsError(RunError):
    """A step was asked of a log that does not reach it."""


def log_file(folder: Path, run: str) -> Path:
    return folder / f"calls-{run}.jsonl"


def from_log(problem: Problem, folder: Path, run: str) -> Problem | None:
    """A live problem as its run met it, with no code to call. None if it left no log there."""
    source, log = problem.source, log_file(folder, run)
    if source is None or source.target != LIVE or not log.is_file():
        return None
    settings = {**source.settings, "log": str(log)}
    return replace(problem, source=replace(source, target=f"{__name__}:Logged", settings=settings))


class Logged(World):
    def __init__(self, setup: Setup, source: Source) -> None:
        self._plan, self._problem = setup.plan, setup.plan.problem
        self._actions, self._states = source.settings["actions"], source.settings["states"]
        self._numbers = {state: number for number, state in enumerate(self._states)}
        own = setup.folder and log_file(setup.folder, setup.run)
        self._log = Journal(Path(source.settings["log"]) if "log" in source.settings else own)
        self._unused: deque[Call] = deque(self._log.read(Call))
        self._settled = 0
        if self._unused:
            last = self._unused[-1]
            self._settled = last.episode * self._problem.horizon + last.stage + 1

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
            replica = self._plan.first_replica + row
            question = Question(episode, stage, replica, self._states[state[row]], actions)
            call = self._recall(question) or self._ask(question)
            scores[row] = calling.score(self._problem, call.reward)
            next_state[row] = self._numbers[call.next_state]
        return [scores] * len(self._plan.seats), next_state

    def _ask(self, question: Question) -> Call:
        raise LogEndsError(f"the log of calls ends before {question.described(self._problem)}")

    def _recall(self, question: Question) -> Call | None:
        while self._unused and self._unused[0].place < question.place:  # Before the checkpoint.
            self._unused.popleft()
        if not self._unused:
            return None
        call, problem = self._unused.popleft(), self._problem
        if not vars(question).items() <= vars(call).items():
            raise RunError(
                f"the run has come to {question.described(problem)}, but its log of calls has "
                f"{call.described(problem)}; a learner must draw only from its own stream"
            )
        try:
            calling.checked_reward(problem, call.reward)
            self._numbers[call.next_state]
        except (calling.BadAnswerError, KeyError, TypeError):
            raise RunError(f"the log of calls is damaged at {call.described(problem)}") from None
        return call
