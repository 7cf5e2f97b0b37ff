"""Shows on standard error how a run is going."""

import sys
import time
from typing import TYPE_CHECKING, Self

from unspoken.results.description import Description
from unspoken.results.team_label import team_changes, team_label
from unspoken.scenario.keys import Table
from unspoken.text import clipped, plain

if TYPE_CHECKING:
    import rich.progress

LOG_EVERY, LOG_AT_LEAST_EVERY = 2.0, 60.0
"""Seconds between lines of progress, where there is no terminal to draw a bar on: at first, and
once the run has gone on for long."""
_STARTING = "starting (a first run compiles)"


class Bar:
    """Counts up to `total`. Remarks are printed even when it is not `shown`."""

    def __init__(self, title: str, total: int, unit: str, shown: bool) -> None:
        self._title, self._total, self._unit, self._shown = plain(title), total, unit, shown
        self._began = time.monotonic()
        self._log_at = self._began + LOG_EVERY
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> Self:
        if self._shown and (sys.stderr.isatty() or "ipykernel" in sys.modules):
            from rich import console, progress  # It is slow to import, and a log does without.

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TextColumn("{task.fields[status]}"),
                progress.TimeRemainingColumn(compact=True),
                console=console.Console(stderr=True, force_jupyter=False, force_terminal=True),
                transient=True,
                refresh_per_second=4,
                redirect_stdout=False,
            )
            self._task = self._bar.add_task(clipped(self._title, 30), total=None, status=_STARTING)
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def say(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def progress(self, done: int) -> None:
        status = f"{done:,} of {self._total:,} {self._unit}"
        if self._bar is not None:
            self._bar.update(self._task, total=self._total, completed=done, status=status)
        elif self._shown and (now := time.monotonic()) > self._log_at:
            self._log_at = now + min(max(LOG_EVERY, (now - self._began) / 10), LOG_AT_LEAST_EVERY)
            self.say(f"{self._title}: {status}")


class Progress(Bar):
    """The bar of one run. It opens with the run's seed and notes."""

    def __init__(self, scenario: Table, description: Description, shown: bool) -> None:
        team = team_label(scenario["team"], team_changes(scenario, description.learners))
        title = f"{team} on {description.name}"
        super().__init__(title, scenario["episodes"], "episodes", shown)
        if shown:
            self.say(f"{self._title}, seed {scenario['seed']}: {_STARTING}")
        for note in description.notes:
            self.say(f"note: {plain(note)}")
