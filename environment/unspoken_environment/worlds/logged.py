"""A world that answers from the log of a live problem's calls alone."""

import math
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from unspoken_environment.agents import Agents, AgentsWrapper
from unspoken_environment.problem import Problem, Source
from unspoken_environment.worlds import user_calls
from unspoken_environment.worlds.call_log import Call, CallLog, Question, log_file
from unspoken_environment.worlds.world import Setup, World
from unspoken_protocol.messages import Save, Step
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.errors import RunError


class LogEndsError(RunError):
    """A step was asked of a log that does not reach it."""


def from_log(problem: Problem, folder: Path, run: str) -> Problem | None:
    """A live problem as its run met it, with no code to call. None if it left no log there."""
    source = problem.source
    if source is None or source.world != "Live" or not log_file(folder, run).is_file():
        return None
    settings = {**source.settings, "log": str(folder)}
    return replace(problem, source=replace(source, target="Logged", settings=settings))


class Logged(World):
    """A lost call ends its replica's episode, since the state after it is unknown."""

    def __init__(self, setup: Setup, source: Source) -> None:
        self._plan, self._problem = setup.plan, setup.plan.problem
        self._actions, self._states = source.settings["actions"], source.settings["states"]
        self._numbers = {state: number for number, state in enumerate(self._states)}
        folder = Path(source.settings["log"]) if "log" in source.settings else setup.folder
        self._log = CallLog(folder, setup.run)
        self._ended: dict[int, float] = {}  # By row, what each unanswered step counts as.

    @property
    def logged_steps(self) -> int:
        last = self._log.last
        return 0 if last is None else last[0] * self._problem.horizon + last[1] + 1

    @property
    def feedback_lost(self) -> bool:
        return bool(self._ended)

    @property
    def lost_calls(self) -> int:
        return len(self._log.lost)

    @property
    def steps_without_feedback(self) -> int:
        first_stages = {call.episode: call.stage for call in reversed(self._log.lost)}
        return sum(self._problem.horizon - stage for stage in first_stages.values())

    @property
    def by_other_learners(self) -> bool:
        return self._log.by_other_learners

    def reset(self, episode: int) -> Ints:
        self._ended.clear()
        return np.zeros(self._plan.replicas, np.int64)

    def step(self, episode: int, stage: int, state: Ints, joint: Ints) -> tuple[list[Floats], Ints]:
        scores, next_state = np.empty(len(state)), state.copy()
        chosen = np.transpose(np.unravel_index(joint[0], self._problem.sizes)).tolist()
        for row, indices in enumerate(chosen):
            if row in self._ended:
                scores[row] = self._ended[row]
                continue
            actions = [values[index] for values, index in zip(self._actions, indices, strict=True)]
            replica = self._plan.first_replica + row
            question = Question(episode, stage, replica, self._states[state[row]], actions)
            call = self._recall(question) or self._ask(question)
            if call.reward is None:
                scores[row] = self._ended[row] = self._mean_score_before(question)
            else:
                scores[row] = user_calls.score(self._problem, call.reward)
                next_state[row] = self._numbers[call.next_state]
        return [scores] * len(self._plan.seats), next_state

    def logged_actions(self, episode: int, stage: int, seat: int, chosen: Ints) -> Ints:
        """Put the seat's logged action in the place of its choice, wherever the log has one."""
        actions, central = chosen.copy(), len(self._plan.seats) == 1
        for row in range(len(actions)):
            if call := self._log.calls.get((episode, stage, self._plan.first_replica + row)):
                try:
                    pairs = zip(self._actions, call.actions, strict=True)
                    indices = [values.index(value) for values, value in pairs]
                except ValueError:
                    raise self._damaged(call) from None
                joint = np.ravel_multi_index(indices, self._problem.sizes)
                actions[row] = joint if central else indices[seat]
        return actions

    def _mean_score_before(self, lost: Question) -> float:
        """Any fixed value for an unanswered step would favour or harm a run that loses calls."""
        rewards = [
            call.reward
            for call in self._log.calls.values()
            if call.replica == lost.replica and call.place < lost.place and call.reward is not None
        ]
        return user_calls.score(self._problem, fmean(rewards)) if rewards else 0.5

    def _ask(self, question: Question) -> Call:
        raise LogEndsError(f"the log of calls ends before {self._described(question)}")

    def _recall(self, question: Question) -> Call | None:
        if self._log.last is None or question.place > self._log.last:
            return None
        if (call := self._log.calls.get(question.place)) is None:
            raise self._damaged(question)
        if call.reward is None:
            return call
        if not vars(question).items() <= vars(call).items():
            raise RunError(
                f"the run has come to {self._described(question)}, but its log of calls has "
                f"{self._described(call)}; a learner must draw only from its own stream"
            )
        try:
            user_calls.checked_reward(self._problem, call.reward)
            self._numbers[call.next_state]
        except user_calls.BadAnswerError, KeyError, TypeError:
            raise self._damaged(call) from None
        return call

    def _described(self, question: Question) -> str:
        return f"{user_calls.step_name(self._problem, *question.place)}, actions {question.actions}"

    def _damaged(self, question: Question) -> RunError:
        return RunError(f"the log of calls is damaged at {self._described(question)}")


class LoggedActions(AgentsWrapper):
    """Plays the logged actions as far as the log goes, whatever the agents choose.

    Feedback names the action that was played, so other learners than the log's can learn from it.
    """

    def __init__(self, agents: Agents, world: Logged) -> None:
        super().__init__(agents)
        self._world = world
        self._episode = self._stage = 0

    def send(self, seat: int, message: Step | Save) -> None:
        if isinstance(message, Step) and message.view is not None:
            self._episode, self._stage = message.view.episode, message.view.stage
        super().send(seat, message)

    def receive(self, seat: int, deadline: float = math.inf) -> Ints | None:
        if (chosen := super().receive(seat, deadline)) is None:
            return None
        return self._world.logged_actions(self._episode, self._stage, seat, chosen)
