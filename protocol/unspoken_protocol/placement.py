"""Chooses the cores for roles that share a machine.

Roles mostly take turns, and each message wakes three threads. Linux wakes a thread on an idle core
if there is one, and that can cost more than a step's work. What is best depends on the learners
and on what else the machine is doing, so each role tries every layout briefly, once a second, and
keeps the one that makes the most steps. All go by one clock and count the same steps, so they
agree with no word between them.
"""

import os
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from pathlib import Path

from unspoken_protocol.links import Dialler, Listener

SPELL, TRIAL = 0.125, 0.012
"""Seconds from one choice of layout to the next, and for each trial."""
FIRST_TRIALS, SPELLS_A_TRIAL = 2, 8
"""So many spells in a row begin with trials, and after that one in so many."""
FEWEST_STEPS = 40
"""With fewer in a spell, steps are so long that waking is a small part of them."""
MEMORY = 0.7
"""The weight of the past in a layout's record."""


class Layout(IntEnum):
    FREE = 0
    """The system places each thread."""
    TOGETHER = 1
    """All roles share one core."""
    APART = 2
    """The followers have the next core, and neither core sleeps while it waits for the other."""


@contextmanager
def placed(
    run: str, role: str, link: Listener | Dialler, steps: Callable[[], int]
) -> Iterator[None]:
    """Choose this process's cores meanwhile. Not for code that may want them all."""
    if not hasattr(os, "sched_setaffinity") or len(os.sched_getaffinity(0)) == 1:
        yield
        return
    placer = _Placer(run, role, link, steps)
    placer.start()
    try:
        yield
    finally:
        placer.done.set()
        placer.join()


class _Placer(threading.Thread):
    def __init__(
        self, run: str, role: str, link: Listener | Dialler, steps: Callable[[], int]
    ) -> None:
        super().__init__(daemon=True)
        self._run, self._role, self._link, self._steps = run, role, link, steps
        self._cores = sorted(os.sched_getaffinity(0))
        self._policy, self._priority = os.sched_getscheduler(0), os.sched_getparam(0)
        self._records = dict.fromkeys(Layout, 0.0)
        self.done = threading.Event()

    def run(self) -> None:
        self._adopt(Layout.TOGETHER, spell=0)
        steps = trials = 0
        while not self._wait_until((spell := int(time.monotonic() / SPELL) + 1) * SPELL):
            before, steps = steps, self._steps()
            if steps - before >= FEWEST_STEPS:
                if trials < FIRST_TRIALS or spell % SPELLS_A_TRIAL == 0:
                    self._try_each(spell)
                    trials += 1
                self._adopt(max(Layout, key=self._records.__getitem__), spell)
            elif before > 0:  # Until the first steps have been counted, nothing is known.
                self._adopt(Layout.FREE, spell)
        self._adopt(Layout.FREE, spell=0)

    def _try_each(self, spell: int) -> None:
        for layout in Layout:
            before = self._steps()
            self._adopt(layout, spell)
            self._wait_until(spell * SPELL + (layout + 1) * TRIAL)
            made = self._steps() - before
            self._records[layout] = MEMORY * self._records[layout] + made

    def _adopt(self, layout: Layout, spell: int) -> None:
        # Each second has another core, so that runs side by side do not stay in each other's way.
        drawn = random.Random(f"{self._run} {spell // SPELLS_A_TRIAL}").getrandbits(32)
        drawn += layout == Layout.APART and self._role.startswith("follower")
        cores = self._cores if layout == Layout.FREE else [self._cores[drawn % len(self._cores)]]
        self._link.eager = layout == Layout.APART and self._role != "leader"
        policy = self._policy
        if layout != Layout.FREE and policy == os.SCHED_OTHER:
            policy = os.SCHED_BATCH  # A woken thread waits its turn, which saves two switches.
        for thread in Path("/proc/self/task").glob("*"):
            with suppress(OSError):  # The thread has ended, or the core has been taken away.
                os.sched_setaffinity(int(thread.name), cores)
                os.sched_setscheduler(int(thread.name), policy, self._priority)

    def _wait_until(self, moment: float) -> bool:
        return self.done.wait(moment - time.monotonic())
