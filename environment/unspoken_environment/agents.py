"""How the game reaches its agents: over links, or by calling them in this process."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

from unspoken_protocol.inbox import Apply
from unspoken_protocol.messages import Save, Start, Step
from unspoken_runtime.arrays import Ints


class Agents(ABC):
    """Seats are numbered as in the plan. `numbers` has a message number for each seat."""

    @abstractmethod
    def start(self, episode: int, numbers: list[int]) -> None:
        """Wait until every agent is at the checkpoint after `episode` episodes."""

    @abstractmethod
    def send(self, seat: int, message: Step | Save) -> None: ...

    @abstractmethod
    def receive(self, seat: int, deadline: float = math.inf) -> Ints | None:
        """Wait for the actions for the seat's last view. Return None if they are late."""

    def catch_up(self) -> None:  # noqa: B027
        """Wait until every agent has answered all that it was asked."""

    def have_applied(self, numbers: list[int]) -> bool:
        """Whether every agent is known to have got this far."""
        return True

    def forget_up_to(self, episode: int, numbers: list[int]) -> None:  # noqa: B027
        """Note that every role has this checkpoint, so that nothing before it will be needed."""


class InProcess(Agents):
    """Agents that are plain function calls. The same messages reach them, unencoded."""

    def __init__(self, agents: Sequence[Apply]) -> None:
        self._agents = agents
        self._actions: list[Ints | None] = [None] * len(agents)

    def start(self, episode: int, numbers: list[int]) -> None:
        for apply, number in zip(self._agents, numbers, strict=True):
            apply(Start(number, 1, episode))

    def send(self, seat: int, message: Step | Save) -> None:
        self._actions[seat] = self._agents[seat](message)

    def receive(self, seat: int, deadline: float = math.inf) -> Ints | None:
        return self._actions[seat]


class AgentsWrapper(Agents):
    """Passes everything on to other agents. A subclass adds something on the way."""

    def __init__(self, agents: Agents) -> None:
        self._agents = agents

    def start(self, episode: int, numbers: list[int]) -> None:
        self._agents.start(episode, numbers)

    def send(self, seat: int, message: Step | Save) -> None:
        self._agents.send(seat, message)

    def receive(self, seat: int, deadline: float = math.inf) -> Ints | None:
        return self._agents.receive(seat, deadline)

    def catch_up(self) -> None:
        self._agents.catch_up()

    def have_applied(self, numbers: list[int]) -> bool:
        return self._agents.have_applied(numbers)

    def forget_up_to(self, episode: int, numbers: list[int]) -> None:
        self._agents.forget_up_to(episode, numbers)
