"""What the environment is to do, and the ticket that tells it so."""

from dataclasses import dataclass, field
from typing import Any

from unspoken_environment.problem import Problem
from unspoken_protocol.messages import VERSION
from unspoken_protocol.seats import Seat
from unspoken_protocol.tickets import Endpoint, RunName, Seconds, check_seal

REVISION = 1
"""Raise it when a checkpoint of the environment comes to mean something else."""


@dataclass(frozen=True)
class Faults:
    """What befalls each message on one link, in either direction."""

    latency_ms: float = 0.0
    jitter_ms: float = 0.0
    drop: float = 0.0
    duplicate: float = 0.0
    outages: tuple[tuple[float, float], ...] = ()
    """When the link is down: from and until, in seconds after stepping began."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    problem: Problem
    seats: tuple[Seat, ...]
    key: str
    """Seeds the environment's streams."""
    checkpoint_every: int
    faults: tuple[Faults, ...]
    """One for each seat's link."""
    tick_ms: float | None = None
    crashes: tuple[int, ...] = ()
    """Episodes at which the environment is to crash."""
    about: dict[str, Any] = field(default_factory=dict)
    """What whoever writes up the results needs to know. The environment never reads it."""

    @property
    def episodes(self) -> int:
        return self.seats[0].briefing.episodes

    @property
    def replicas(self) -> int:
        return self.seats[0].briefing.replicas

    @property
    def first_replica(self) -> int:
        return self.seats[0].briefing.first_replica

    @property
    def last_seats(self) -> list[int]:
        """The seat that ends each branch: no other sees its action. They come last."""
        seen = {index for seat in self.seats for index in seat.sees}
        return [index for index in range(len(self.seats)) if index not in seen]

    @property
    def paced(self) -> bool:
        """Whether the run goes on without a seat that is late."""
        return self.tick_ms is not None or any(seat.deadline_ms for seat in self.seats)


@dataclass(frozen=True, kw_only=True)
class EnvironmentTicket:
    protocol: int = VERSION
    run: RunName
    endpoints: tuple[Endpoint, ...]
    """One for each seat."""
    patience_s: Seconds = 300.0
    record: bool = False
    plan: Plan
    seal: str = ""

    def __post_init__(self) -> None:
        check_seal(self, self.plan)
        if len(self.endpoints) != len(self.plan.seats):
            raise ValueError(f"it needs {len(self.plan.seats)} endpoints, one for each seat")
