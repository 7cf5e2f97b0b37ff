"""All that an agent is told before a run."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from unspoken_protocol.arrays import Flags, Ints, Streams
from unspoken_protocol.seeds import seed_streams

Noise: TypeAlias = Literal["bernoulli", "gaussian", "bounded", "none"]
MISSED = -1
"""Stands for an earlier action that the seat failed to see."""


def integer_width(count: int) -> int:
    """The bytes of the narrowest signed integer that can number `count` things."""
    return 1 if count <= 2**7 else 2 if count <= 2**15 else 4


@dataclass(frozen=True, kw_only=True)
class Briefing:
    """The public facts of a run, as one seat sees them, and that seat's own random key."""

    seat: str = "leader"
    key: str
    """Seeds this seat's streams. It tells nothing of the run's seed or of another seat's key."""

    actions: int
    above: tuple[int, ...] = ()
    """How many actions each seat has whose action this one sees, the leader first."""
    below: tuple[int, ...] = ()
    """How many actions each seat has that sees this one's action."""
    side_by_side: bool = False
    """The seats below act at once, and this seat gets the average of their rewards."""
    offers: tuple[tuple[int, ...], ...] | None = None
    """`[context][action]`: the joint actions on offer under each action. None means all."""

    states: int = 1
    horizon: int = 1
    episodes: int
    replicas: int
    first_replica: int = 0
    """The number of the first replica here, when a run is split among workers."""
    stationary: bool = True
    """Transitions and mean rewards, as this seat sees them, are the same at every stage."""
    shared_objective: bool = True

    range: tuple[float, float] = (0.0, 1.0)
    """Holds every mean reward. A *score* is a reward rescaled so that this range is [0, 1]."""
    noise: Noise = "bernoulli"
    """A reward is an end of the range, normal about its mean, anywhere in the range, or exact."""
    sigma: float = 0.0
    """The standard deviation of Gaussian noise, in the units of `range`."""
    totals_only: bool = False
    """Rewards are zero until an episode's last stage, which brings the episode's total."""

    max_delay: int = 0
    """Feedback comes up to this many episodes late."""
    lossy: bool = False
    """Some feedback never comes."""
    misses: bool = False
    """The leader's action is sometimes `MISSED`."""

    @property
    def is_bandit(self) -> bool:
        return self.states == 1 and self.horizon == 1

    @property
    def punctual(self) -> bool:
        """Whether each step's feedback comes, for every replica, before the next step."""
        return self.max_delay == 0 and not self.lossy

    @property
    def span(self) -> float:
        """The width of the range: a reward is `range[0] + span * score`."""
        return self.range[1] - self.range[0]

    @property
    def step_bytes(self) -> int:
        """About how many bytes it takes to keep what the seat is sent in one step."""
        counts = [self.actions, *self.above * 2, *[self.states] * 3 * (self.states > 1)]
        counts += [] if self.punctual else [self.replicas, self.max_delay + 1]
        score = 1 if self.binary else 8
        return 150 + self.replicas * (score + sum(map(integer_width, counts)))

    @property
    def binary(self) -> bool:
        """Whether every score is 0 or 1."""
        return self.noise == "bernoulli" and not self.totals_only

    @property
    def actions_below(self) -> int:
        """The joint actions under each own action; for seats side by side, their mean count."""
        if self.side_by_side:
            return round(sum(self.below) / len(self.below))
        return math.prod(self.below)

    @property
    def contexts(self) -> int:
        """How many different things the seat can see of earlier actions. See `context`."""
        return math.prod(self.above) + self.misses

    @cached_property
    def joint_below(self) -> Ints:
        """`[context, action]`: the joint actions on offer under each; 0 where it is not offered.

        After a miss, the seat is offered the actions that are on offer whatever came before.
        """
        if self.offers is None:
            return np.full((self.contexts, self.actions), self.actions_below)
        offers = np.array(self.offers, np.int64)
        if self.misses:
            return np.vstack([offers, offers[offers.any(axis=1)].min(axis=0)])
        return offers

    @cached_property
    def allowed(self) -> Flags:
        """`[context, action]`: whether the action is on offer."""
        return self.joint_below > 0

    def context(self, earlier_actions: tuple[Ints, ...], count: int) -> Ints:
        """Number `count` combinations of earlier actions, row by row; any miss comes last."""
        if not earlier_actions:
            return self._zeros if count == self.replicas else np.zeros(count, np.int64)
        context = earlier_actions[0]
        for level in range(1, len(earlier_actions)):
            context = context * self.above[level] + earlier_actions[level]
        if self.misses:
            return np.where(earlier_actions[0] == MISSED, self.contexts - 1, context)
        return context

    def streams(self) -> Streams:
        """Return fresh generator states, a row for each replica, for `unspoken_protocol.draws`."""
        return seed_streams(self.key, self.first_replica, self.replicas)

    def generators(self) -> list[np.random.Generator]:
        """Return a fresh NumPy generator for each replica."""
        return [np.random.Generator(np.random.PCG64(row)) for row in self.streams()]

    @cached_property
    def _zeros(self) -> Ints:
        return np.zeros(self.replicas, np.int64)
