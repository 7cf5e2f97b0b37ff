"""The log of a live problem's calls, which makes sure that none is made twice.

calls-RUN.jsonl       a line for each call, with its answer; it stays after the run
environment.intents   a line for each call, written before the call is made
environment.release   the release whose learners chose the logged actions
"""

import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from unspoken_environment.journal import Journal
from unspoken_runtime.files import write_text

type Place = tuple[int, int, int]
"""An episode, a stage and a replica. Calls are made in this order."""
SYNC_EVERY = 0.01
"""Seconds. To wait for the disk before every call would make a quick simulator crawl."""


@dataclass(frozen=True)
class Question:
    """What a live problem's function is asked, in the user's own values."""

    episode: int
    stage: int
    replica: int
    state: Any
    actions: list[Any]

    @property
    def place(self) -> Place:
        return self.episode, self.stage, self.replica


@dataclass(frozen=True)
class Call(Question):
    """A line of the log."""

    reward: float | None
    """None if the call is lost: it was begun, and gave no answer."""
    next_state: Any


class CallLog:
    """Opening a log changes no file. With no `folder` it keeps nothing."""

    def __init__(self, folder: Path | None, run: str) -> None:
        self._folder = folder
        self._answers = Journal(folder and log_file(folder, run))
        self._intents = Journal(folder and folder / "environment.intents")
        self._sync_at = 0.0
        self.calls: dict[Place, Call] = {call.place: call for call in self._answers.read(Call)}
        """Those that the log held when it was opened."""
        self.last = max(self.calls, default=None)
        self.lost = [call for call in self.calls.values() if call.reward is None]

    @property
    def last_begun(self) -> Place | None:
        begun = [question.place for question in self._intents.read(Question)]
        return max([*self.calls, *begun], default=None)

    @property
    def lacks_intents(self) -> bool:
        """Whether release 0.1.0 left the run, so that the log's next call may have been begun."""
        if self._folder is None:
            return False
        kinds = {path.suffix for path in self._folder.glob("environment.*")}
        return ".processes" in kinds and not kinds & {".intents", ".release"}

    @property
    def by_other_learners(self) -> bool:
        """Whether today's learners may choose other actions than the logged ones."""
        if self._folder is None or not self.calls:
            return False
        release = self._folder / "environment.release"
        return not release.exists() or release.read_text() != version("unspoken")

    def open_for_calls(self) -> None:
        """Log as lost each call that an earlier process began and did not finish."""
        if self._folder is not None and not self.calls and not self.lacks_intents:
            write_text(self._folder / "environment.release", version("unspoken"))
        for question in self._intents.read(Question):
            if self.last is None or question.place > self.last:
                self.calls[question.place], self.last = self.lose(question), question.place

    def begin(self, question: Question) -> None:
        self._intents.append(question)
        if time.monotonic() > self._sync_at:
            self._answers.sync()
            self._intents.sync()
            self._sync_at = time.monotonic() + SYNC_EVERY

    def finish(self, question: Question, reward: float | None, next_state: Any) -> Call:
        call = Call(**vars(question), reward=reward, next_state=next_state)
        self._answers.append(call)
        return call

    def lose(self, question: Question) -> Call:
        self.lost.append(self.finish(question, None, None))
        return self.lost[-1]


def log_file(folder: Path, run: str) -> Path:
    return folder / f"calls-{run}.jsonl"
