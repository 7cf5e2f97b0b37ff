"""The information structure as data: who acts when, what each sees, and which reward it gets."""

from dataclasses import dataclass

from unspoken_protocol.contract import Briefing, Noise


@dataclass(frozen=True, kw_only=True)
class Seat:
    """One agent's place, as the environment knows it. Seats that see equally many act at once."""

    briefing: Briefing
    """What the agent is told, but for its key."""
    sees: tuple[int, ...] = ()
    """The earlier seats whose actions it is sent, the leader first."""
    branches: tuple[int, ...] = (0,)
    """The problem's branches whose rewards it gets, averaged."""
    objective: int = 0
    """Whose reward it gets in a general-sum game: 0 the leader's, 1 the follower's."""
    noise: Noise = "bernoulli"
    sigma: float = 0.0
    """The noise on each of those rewards, before they are averaged."""

    min_delay: int = 0
    """Each piece of feedback is late by a uniform draw from here to the briefing's `max_delay`."""
    loss: float = 0.0
    miss: float = 0.0
    deadline_ms: float | None = None

    @property
    def name(self) -> str:
        return self.briefing.seat
