"""Counts what depends on the machines and the network, and so never on the scenario alone."""

import math
from time import perf_counter

import numpy as np

from unspoken_environment.outcome import LATENCY_BINS
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.stateful import Stateful

_LOWEST = float(LATENCY_BINS[0])
_BINS_PER_LOG = 1 / math.log(LATENCY_BINS[1] / _LOWEST)


class RunStats(Stateful):
    """The counts are `[seat]`."""

    def __init__(self, seats: int) -> None:
        self.seconds = self._step_began = 0.0
        self.latency = np.zeros(len(LATENCY_BINS) - 1, np.int64)
        self._bins = self.latency.data  # Quicker than NumPy to add one to.
        self.retransmissions = np.zeros(seats, np.int64)
        self.dropped = np.zeros(seats, np.int64)
        self.duplicated = np.zeros(seats, np.int64)
        self.late_ticks = np.zeros(seats, np.int64)

    def start_clock(self, episode: int) -> None:
        self._step_began = perf_counter()

    def after_step(self, episode: int, stage: int, state: Ints, scores: list[Floats]) -> None:
        self.after_steps(1)

    def after_steps(self, steps: int) -> None:
        """Share the time since the clock started, or since the last call, among these steps."""
        now = perf_counter()
        seconds, self._step_began = now - self._step_began, now
        self.seconds += seconds
        share = max(seconds / steps / _LOWEST, 1.0)
        self._bins[min(int(math.log(share) * _BINS_PER_LOG), len(self._bins) - 1)] += steps
