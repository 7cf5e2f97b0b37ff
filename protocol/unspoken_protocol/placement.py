"""Keeps roles that share a machine on one core, for as long as that is faster.

Roles mostly take turns, and each message wakes three threads. Linux wakes a thread on an idle core
if there is one, and that costs more than a light step does. What is best depends on the learners
and on what else the machine is doing, so each role tries every layout briefly, twice a second, and
keeps the one that makes the most steps. All go by one clock and count the same steps, so they
agree with no word between them.
"""

import os
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SPELL, TRIAL = 0.5, 0.012
"""Seconds from one set of trials to the next, and for each trial."""
FEWEST_STEPS = 4
"""With fewer in a trial, steps are so long that waking is a small part of them."""
MEMORY = 0.7
"""The weight of the past in a layout's record."""
FREE, TOGETHER, APART = LAYOUTS = range(3)
"""The system places each thread; all are on one core; the followers are on the next core."""


@contextmanager
def placed(run: str, follows: bool, steps: Callable[[], int]) -> Iterator[None]:
    """Choose this process's cores meanwhile. Not for users' code, which may want them all."""
    if not hasattr(os, "sched_setaffinity") or len(os.sched_getaffinity(0)) == 1:
        yield
        return
    placer = _Placer(run, follows, steps)
    placer.start()
    try:
        yield
    finally:
        placer.done.set()
        placer.join()


class _Placer(threading.Thread):
    def __init__(self, run: str, follows: bool, steps: Callable[[], int]) -> None:
        super().__init__(daemon=True)
        self._run, self._follows, self._steps = run, follows, steps
        self._cores = sorted(os.sched_getaffinity(0))
        self._records = [0.0 for _ in LAYOUTS]
        self.done = threading.Event()

    def run(self) -> None:
        idle = self._steps()
        self._adopt(TOGETHER, spell=0)
        while not self._wait_until((spell := int(time.monotonic() / SPELL) + 1) * SPELL):
            if self._steps() != idle:
                self._adopt(self._best(spell), spell)
        self._adopt(FREE, spell=0)

    def _best(self, spell: int) -> int:
        for layout in LAYOUTS:
            before = self._steps()
            self._adopt(layout, spell)
            self._wait_until(spell * SPELL + (layout + 1) * TRIAL)
            made = self._steps() - before
            if layout == FREE and made < FEWEST_STEPS:
                return FREE
            self._records[layout] = MEMORY * self._records[layout] + made
        return max(LAYOUTS, key=self._records.__getitem__)

    def _adopt(self, layout: int, spell: int) -> None:
        # Each spell draws another core, so that runs side by side do not stay in each other's way.
        drawn = random.Random(f"{self._run} {spell}").getrandbits(32)
        drawn += layout == APART and self._follows
        cores = self._cores if layout == FREE else [self._cores[drawn % len(self._cores)]]
        for thread in Path("/proc/self/task").glob("*"):
            with suppress(OSError):  # The thread has ended, or the core has been taken away.
                os.sched_setaffinity(int(thread.name), cores)

    def _wait_until(self, moment: float) -> bool:
        return self.done.wait(moment - time.monotonic())
