"""Tells whoever started a run how it is going."""

import time
from typing import Protocol

PROGRESS_EVERY = 0.1
"""Seconds."""


class Reporter(Protocol):
    """Takes a run's remarks and its progress: a terminal, a supervisor or a sweep."""

    def say(self, text: str) -> None: ...

    def progress(self, episodes: int) -> None: ...


class ProgressTimer:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._report_at = 0.0

    def before_episode(self, episode: int) -> None:
        if (now := time.perf_counter()) >= self._report_at:
            self._reporter.progress(episode)
            self._report_at = now + PROGRESS_EVERY
