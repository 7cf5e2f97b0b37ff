"""The learner contract: all that a learner is told, and all that it must do.

    class Greedy:
        def __init__(self, briefing, **settings): ...    # once, with a `Briefing`
        def act(self, view): ...                         # in every step, with a `View`
        def learn(self, feedback): ...                   # with each `Feedback`, before the next act

A run plays many independent *replicas* of one problem at once. In the *simple form* each replica
has its own instance of the class, and the fields below hold Python numbers. In the *batch form*,
which a class chooses with `batch = True`, one instance plays all replicas, and the fields that
differ between replicas hold NumPy arrays. The *compiled form*, with `compiled = True`, is written
like the simple form, and numba compiles its methods. It is that of the built-in learners.
Everything counts from zero.

1. A replica's moves depend only on its own feedback and its own random stream, never on the other
   replicas or on how many there are.
2. `act` returns an action that is on offer.
3. Feedback may be late or lost, and names its own state and action. Learn from those.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, cast

import numpy as np

from unspoken_protocol.seeds import seed_streams
from unspoken_runtime.arrays import Flags, Floats, Ints, Streams
from unspoken_runtime.stateful import Stateful

if TYPE_CHECKING:  # It loads numba, which takes a while.
    from unspoken_protocol.draws import Stream

type Noise = Literal["bernoulli", "gaussian", "bounded", "none"]
MISSED = -1
"""In the batch and compiled forms, stands for an earlier action that the seat failed to see."""

_NOT_SENT = cast(Any, None)
"""Marks a field that follows from the briefing. The seat fills it in for a user's learner."""


@dataclass(frozen=True, kw_only=True)
class Briefing:
    """The public facts of a run, as one seat sees them, and that seat's own random key."""

    seat: str = "leader"
    """`leader`, `follower`, `follower-2` and so on, or `central`."""
    key: str
    """Seeds this seat's streams. It tells nothing of the run's seed or of another seat's key."""

    actions: int
    """How many actions the seat has. A central seat's are the joint actions of all agents."""
    above: tuple[int, ...] = ()
    """How many actions each seat has whose action this one sees, the leader first."""
    below: tuple[int, ...] = ()
    """How many actions each seat has that sees this one's action."""
    side_by_side: bool = False
    """The seats below act at once, and this seat gets the average of their rewards."""
    offers: tuple[tuple[int, ...], ...] | None = None
    """`[prefix][action]`: the joint actions on offer under each action. None means all."""

    states: int = 1
    horizon: int = 1
    """The stages of an episode. A bandit has one state and one stage."""
    episodes: int
    replicas: int
    first_replica: int = 0
    """The number of the first replica here, when a run is split among workers."""
    stationary: bool = True
    """Transitions and mean rewards, as this seat sees them, are the same at every stage."""
    shared_objective: bool = True
    """All agents get the same mean reward. That is not so in a general-sum game."""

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
    def prefixes(self) -> int:
        """How many different prefixes the seat can see. See `prefix`."""
        return math.prod(self.above) + self.misses

    @cached_property
    def joint_below(self) -> Ints:
        """`[prefix, action]`: the joint actions on offer under each; 0 where it is not offered.

        After a miss, the seat is offered the actions that are on offer whatever came before.
        """
        if self.offers is None:
            return np.full((self.prefixes, self.actions), self.actions_below)
        offers = np.array(self.offers, np.int64)
        if self.misses:
            return np.vstack([offers, offers[offers.any(axis=1)].min(axis=0)])
        return offers

    @cached_property
    def allowed(self) -> Flags:
        """`[prefix, action]`: whether the action is on offer."""
        return self.joint_below > 0

    def prefix(self, earlier_actions: tuple[Ints, ...], count: int) -> Ints:
        """Number `count` prefixes, row by row, as an index for tables. Any miss comes last.

        A *prefix* is the part of the joint action that the seat sees: the earlier actions.
        """
        if not earlier_actions:
            return self._zeros if count == self.replicas else np.zeros(count, np.int64)
        prefix = earlier_actions[0]
        for level in range(1, len(earlier_actions)):
            prefix = prefix * self.above[level] + earlier_actions[level]
        if self.misses:
            return np.where(earlier_actions[0] == MISSED, self.prefixes - 1, prefix)
        return prefix

    def streams(self) -> Streams:
        """Return fresh generator states, a row for each replica, for `unspoken_protocol.draws`."""
        return seed_streams(self.key, self.first_replica, self.replicas)

    def generators(self) -> list[np.random.Generator]:
        """Return a fresh NumPy generator for each replica."""
        return [np.random.Generator(np.random.PCG64(row)) for row in self.streams()]

    @cached_property
    def _zeros(self) -> Ints:
        return np.zeros(self.replicas, np.int64)


@dataclass(frozen=True, kw_only=True)
class SimpleBriefing(Briefing):
    """In the simple form, an instance is also told which replica it plays."""

    replica: int
    rng: np.random.Generator
    """This replica's own stream. Draw from nothing else."""


@dataclass(frozen=True, kw_only=True)
class CompiledBriefing(Briefing):
    """In the compiled form, `__init__` runs once, and every replica gets a copy of what it built.

    An optional method `start(self)` then runs for each replica, and may draw its first values.
    """

    rng: "Stream"  # noqa: UP037
    """Keep it in an attribute, which is then each replica's own stream. Draw from nothing else."""


@dataclass(slots=True)
class View[Index = Ints, Seen = Ints]:
    """What a seat sees when it must act. In the batch form, arrays are `[replica]`."""

    episode: int
    stage: int
    state: Index
    earlier_actions: tuple[Seen, ...]
    """The action of each seat that this one sees, the leader's first. One that the seat failed to
    see is None in the simple form, and `MISSED` in the batch form."""
    allowed: Flags = _NOT_SENT
    """`[action]`, or in the batch form `[replica, action]`: whether it is on offer. Read-only."""

    @property
    def leader_action(self) -> Seen | None:
        """None in a seat that sees no action."""
        return self.earlier_actions[0] if self.earlier_actions else None


@dataclass(slots=True)
class Feedback[Index = Ints, Seen = Ints, Real = Floats]:
    """What came of earlier steps. A *piece* is one step of one replica.

    The simple form gets one piece at a time. In the batch form, arrays are `[piece]`. On time there
    is one piece for each replica, in order. With delay or loss a replica may have none or several,
    oldest first.
    """

    released: int
    """The episode in which the environment let these pieces go."""
    stage: int
    """The stage that all these pieces belong to. A delay is a whole number of episodes."""
    replica: Index
    """Whose piece it is, counted from `briefing.first_replica`."""
    delay: Index
    """How many episodes late it comes."""
    state: Index
    earlier_actions: tuple[Seen, ...]
    """These two are as the step's `View` had them."""
    action: Index
    """What the seat played: its own choice, or the fallback if it missed a deadline."""
    score: Real
    """The reward, rescaled so that the briefing's range is [0, 1]. Gaussian noise is unclipped."""
    next_state: Index
    """Where the step led."""
    reward: Real = _NOT_SENT
    """In the problem's own units. More is better: a cost arrives as its negative."""

    @property
    def episode(self) -> Index:
        """The episode that the piece belongs to."""
        return cast(Index, self.released - cast(Any, self.delay))

    @property
    def leader_action(self) -> Seen | None:
        return self.earlier_actions[0] if self.earlier_actions else None


class CompiledView(NamedTuple):
    """A `View` in the compiled form."""

    episode: int
    stage: int
    state: int
    prefix: int
    """Numbers the earlier actions from 0 to `briefing.prefixes - 1`, as an index for tables."""
    leader_action: int
    """`MISSED` after a miss, and in a seat that sees no action."""
    earlier_actions: Ints
    allowed: Flags


class CompiledFeedback(NamedTuple):
    """One piece of `Feedback` in the compiled form."""

    episode: int
    released: int
    delay: int
    stage: int
    state: int
    prefix: int
    leader_action: int
    earlier_actions: Ints
    action: int
    score: float
    reward: float
    next_state: int
    remaining: int
    """How many more pieces come with this one. It is 0 unless delays vary."""


class Learner(Stateful, ABC):
    """What an agent calls: the batch form, to which the other forms are adapted.

    A user's class need not inherit from it.

    Its whole state is in its public attributes, which checkpoints then hold. It is handed the
    seat's own arrays rather than copies, so it changes none, nor any that it has returned.
    """

    batch: ClassVar[bool] = True

    @abstractmethod
    def act(self, view: View) -> Ints:
        """Return a new array `[replica]` of actions that are on offer."""

    @abstractmethod
    def learn(self, feedback: Feedback) -> None:
        """Take in what came of earlier steps."""
