"""What every world does, and what it is built from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unspoken_environment.plan import Plan
from unspoken_protocol.draws import Stream
from unspoken_protocol.seeds import derive_key, seed_streams
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.stateful import Stateful


@dataclass(frozen=True)
class Setup:
    plan: Plan
    folder: Path | None
    """Where to keep what must outlast a crash. None if the run keeps no state."""
    run: str = ""
    """The run's name, which tells its files there from those of others."""

    def stream(self, label: str, used: bool = True) -> Stream:
        """Return each replica's stream, independent of those under any other label.

        One that will not be `used` is not seeded, which saves time.
        """
        if not used:
            return Stream(np.zeros((self.plan.replicas, 4), np.uint64))
        key = derive_key(self.plan.key, label)
        return Stream(seed_streams(key, self.plan.first_replica, self.plan.replicas))


class World(Stateful, ABC):
    """All replicas of a problem. It returns new arrays, since messages keep them."""

    def compile(self) -> None:
        """Compile whatever `reset` and `step` need, so that no step has to wait for it."""

    @abstractmethod
    def reset(self, episode: int) -> Ints:
        """Return `[replica]` first states."""

    @abstractmethod
    def step(self, episode: int, stage: int, state: Ints, joint: Ints) -> tuple[list[Floats], Ints]:
        """Given `joint[branch, replica]`, return each seat's scores and the next states."""

    @property
    def logged_steps(self) -> int:
        """How many steps from the run's start already have outcomes that cannot be drawn again."""
        return 0

    @property
    def feedback_lost(self) -> bool:
        """Whether the last step lacks an answer in some replica, so that no seat hears of it."""
        return False

    def close(self) -> None:
        """Let go of whatever a user's code holds, however the run has ended."""
