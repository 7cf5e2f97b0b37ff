"""Shows on standard error how a run is going."""

import sys
import time
from typing import TYPE_CHECKING, Self

from unspoken.description import Description
from unspoken.scenario import Table

if TYPE_CHECKING:
    import rich.progress

LOG_EVERY = 2.0
"""Seconds between lines of progress, where there is no terminal to draw a bar on."""


class Bar:
    """Counts up to `total`. Remarks are printed even when it is not `shown`."""

    def __init__(self, title: str, total: int, unit: str, shown: bool) -> None:
        self._title, self._total, self._unit, self._shown = title, total, unit, shown
        self._log_at = time.monotonic() + LOG_EVERY
        self._bar: rich.progress.Progress | None = None

    def __enter__(self) -> Self:
        if self._shown and (sys.stderr.isatty() or "ipykernel" in sys.modules):
            from rich import console, progress

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TextColumn(f"{{task.completed:,}} of {self._total:,} {self._unit}"),
                progress.TimeRemainingColumn(),
                console=console.Console(stderr=True, force_jupyter=False, force_terminal=True),
                transient=True,
                refresh_per_second=4,
                redirect_stdout=False,
            )
            self._task = self._bar.add_task(self._title, total=self._total)
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def say(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def progress(self, done: int) -> None:
        if self._bar is not None:
            self._bar.update(self._task, completed=done)
        elif self._shown and time.monotonic() > self._log_at:
            self._log_at = time.monotonic() + LOG_EVERY
            self.say(f"{self._title}: {done:,} of {self._total:,} {self._unit}")


class Progress(Bar):
    """The bar of one run. It opens with the run's seed and notes."""

    def __init__(self, scenario: Table, description: Description, shown: bool) -> None:
        title = f"{scenario['team']} on {description.name}"
        super().__init__(title, scenario["episodes"], "episodes", shown)
        if shown:
            self.say(
                f"{title}, seed {scenario['seed']}: loading kernels (a first run compiles them)"
            )
        for note in description.notes:
            self.say(f"note: {note}")
