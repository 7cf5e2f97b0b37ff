"""What every world does, and what it is built from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from unspoken_environment.plan import Plan
from unspoken_protocol.seeds import derive_key, seed_streams
from unspoken_runtime.arrays import Floats, Ints, Streams
from unspoken_runtime.stateful import Stateful


@dataclass(frozen=True)
class Setup:
    plan: Plan
    folder: Path | None
    """Where to keep what must outlast a crash. None if the run keeps no state."""
    run: str = ""
    """The run's name, which tells its files there from those of others."""

    def streams(self, label: str) -> Streams:
        """Return one stream for each replica, independent of those under any other label."""
        key = derive_key(self.plan.key, label)
        return seed_streams(key, self.plan.first_replica, self.plan.replicas)


class World(Stateful, ABC):
    """All replicas of a problem. It returns new arrays, since messages keep them."""

    @abstractmethod
    def reset(self, episode: int) -> Ints:
        """Return `[replica]` first states."""

    @abstractmethod
    def step(
        self, episode: int, stage: int, state: Ints, joint: list[Ints]
    ) -> tuple[list[Floats], Ints]:
        """Given each branch's joint actions, return each seat's scores and the next states."""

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
