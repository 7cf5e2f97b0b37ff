"""Keeps the roles of a run on one core while that makes the run faster.

Roles mostly take turns, and each message wakes three threads. Linux wakes a thread on an idle core
if there is one, and that can cost more than a step's work. Learners that work at the same time
gain from more cores, though. So each role briefly tries both ways, once a second, and keeps the one
that makes more steps. All go by one clock and count the same steps, so they agree with no word
between them.
"""

import os
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PERIOD, TRIAL = 0.125, 0.012
"""Seconds from one choice to the next, and for each trial."""
FIRST_TRIALS, PERIODS_A_TRIAL = 2, 8
"""So many periods in a row begin with trials, and after that one in so many."""
FEWEST_STEPS = 40
"""With fewer in a period, steps are so long that waking is a small part of them."""
MEMORY = 0.7
"""The weight of the earlier trials in a choice."""


@contextmanager
def placed(run: str, steps: Callable[[], int]) -> Iterator[None]:
    """Choose this process's cores meanwhile. Not for code that may want them all."""
    if not hasattr(os, "sched_setaffinity") or len(os.sched_getaffinity(0)) == 1:
        yield
        return
    chooser = _CoreChooser(run, steps)
    chooser.start()
    try:
        yield
    finally:
        chooser.done.set()
        chooser.join()


class _CoreChooser(threading.Thread):
    def __init__(self, run: str, steps: Callable[[], int]) -> None:
        super().__init__(daemon=True)
        self._run, self._steps = run, steps
        self._cores = sorted(os.sched_getaffinity(0))
        self._policy, self._priority = os.sched_getscheduler(0), os.sched_getparam(0)
        self._gain = 0.0  # How many more steps the trials made on one core than on all.
        self.done = threading.Event()

    def run(self) -> None:
        self._pin(True, period=0)
        steps = trials = 0
        while not self._wait_until((period := int(time.monotonic() / PERIOD) + 1) * PERIOD):
            before, steps = steps, self._steps()
            if steps - before >= FEWEST_STEPS:
                if trials < FIRST_TRIALS or period % PERIODS_A_TRIAL == 0:
                    unpinned, pinned = self._try(False, period), self._try(True, period)
                    self._gain, trials = MEMORY * self._gain + pinned - unpinned, trials + 1
                self._pin(self._gain > 0, period)
            elif before > 0:  # Until the first steps have been counted, nothing is known.
                self._pin(False, period)
        self._pin(False, period=0)

    def _try(self, pinned: bool, period: int) -> int:
        before = self._steps()
        self._pin(pinned, period)
        self._wait_until(period * PERIOD + (pinned + 1) * TRIAL)
        return self._steps() - before

    def _pin(self, pinned: bool, period: int) -> None:
        cores, policy = self._cores, self._policy
        if pinned:
            # Each second has another core, so that runs side by side do not stay on the same one.
            cores = [random.Random(f"{self._run} {period // PERIODS_A_TRIAL}").choice(cores)]
            if policy == os.SCHED_OTHER:
                policy = os.SCHED_BATCH  # A woken thread waits its turn, which saves two switches.
        for thread in Path("/proc/self/task").glob("*"):
            with suppress(OSError):  # The thread has ended, or the core has been taken away.
                os.sched_setaffinity(int(thread.name), cores)
                os.sched_setscheduler(int(thread.name), policy, self._priority)

    def _wait_until(self, moment: float) -> bool:
        return self.done.wait(moment - time.monotonic())
