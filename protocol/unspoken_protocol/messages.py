"""Every message between the environment and an agent. `docs/protocol.md` has their bytes.

    agent                        environment
    Hello   ------------------>                 whenever it has nothing to do
            <------------------  Start          go to this checkpoint; asks for a Reply
            <------------------  Step           learn; with a view, also act and Reply
            <------------------  Save           write a checkpoint; asks for a Reply
            <------------------  End

Start, Step and Save are numbered for each seat, and applied once each, in order.
Nobody changes a message or its arrays once it is sent.
"""

from dataclasses import dataclass
from typing import TypeAlias

from msgspec import Struct

from unspoken_protocol.arrays import Floats, Ints

VERSION = 1
WINDOW = 64
"""The most messages that are on their way to one agent, unanswered."""
BLOCK = 2**36
"""Each agent process picks a block of so many session numbers, and gets its sessions from that."""
SESSIONS = 2**62
"""Every session number is below this."""


@dataclass(slots=True)
class View:
    """What a seat sees when it must act. Arrays are `[replica]`."""

    episode: int
    stage: int
    state: Ints
    earlier_actions: tuple[Ints, ...]
    """One array for each seat that this one sees, the leader's first. It may hold `MISSED`."""


@dataclass(slots=True)
class Feedback:
    """What came of earlier steps. Arrays are `[piece]`; a piece is one step of one replica.

    On time, there is one piece for each replica, in order. With delay or loss a replica may have
    none or several, oldest first.
    """

    released: int
    """The episode in which the environment let these pieces go."""
    stage: int
    """The stage that all these pieces belong to. A delay is a whole number of episodes."""
    replica: Ints
    delay: Ints
    state: Ints
    earlier_actions: tuple[Ints, ...]
    action: Ints
    """What the seat played: its own choice, or the fallback if it missed a deadline."""
    score: Floats
    """The reward, rescaled so that the briefing's range is [0, 1]. Gaussian noise is unclipped."""
    next_state: Ints

    @property
    def episode(self) -> Ints:
        """The episode that each piece belongs to."""
        return self.released - self.delay


class Hello(Struct, array_like=True, tag="hello"):
    """An agent is there. Its token is new for each process; so is its block of sessions."""

    version: int
    token: str
    session: int
    learner: str | None = None
    """The learner that plays, for the results. An agent that is not ours may leave it out."""


class Start(Struct, array_like=True, tag="start"):
    """Return to the state after `episode` episodes, and expect `number + 1` next."""

    number: int
    session: int
    episode: int


class Step(Struct):
    """Learn from the feedback, if any, and then act on the view, if any."""

    number: int
    feedback: Feedback | None
    view: View | None


class Save(Struct, array_like=True, tag="save"):
    """Keep the present state as that after `episode` episodes, and the checkpoint before it.

    The Save after the last episode only asks whether all has arrived: nothing needs keeping.
    """

    number: int
    episode: int


class Reply(Struct):
    """All messages up to `number` are applied. If that one had a view, these are the actions."""

    number: int
    session: int
    actions: Ints | None


class Failure(Struct, array_like=True, tag="failure"):
    """The agent is about to exit. With `retry`, starting it again may help."""

    reason: str
    retry: bool


class Refusal(Struct, array_like=True, tag="refusal"):
    """The environment cannot work with the agent that said Hello."""

    reason: str


class End(Struct, array_like=True, tag="end"):
    """The run is over. It never says why: the reason might be another agent's."""

    complete: bool


ToAgent: TypeAlias = Start | Step | Save | Refusal | End
ToEnvironment: TypeAlias = Hello | Reply | Failure
