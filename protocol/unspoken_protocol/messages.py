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

from msgspec import Struct

from unspoken_protocol.contract import Briefing, Feedback, View
from unspoken_runtime.arrays import Ints

VERSION = 1
WINDOW = 64
"""The most messages that are on their way to one agent, unanswered."""
BLOCK = 2**36
"""Each agent process picks a block of so many session numbers, and gets its sessions from that."""
SESSIONS = 2**62
"""Every session number is below this."""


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


type ToAgent = Start | Step | Save | Refusal | End
type ToEnvironment = Hello | Reply | Failure


def integer_width(count: int) -> int:
    """The bytes of the narrowest signed integer that can number `count` things."""
    return 1 if count <= 2**7 else 2 if count <= 2**15 else 4


def step_bytes(briefing: Briefing) -> int:
    """About how many bytes it takes to keep what a seat is sent in one step."""
    counts = [briefing.actions, *briefing.above * 2, *[briefing.states] * 3 * (briefing.states > 1)]
    counts += [] if briefing.punctual else [briefing.replicas, briefing.max_delay + 1]
    score = 1 if briefing.binary else 8
    return 150 + briefing.replicas * (score + sum(map(integer_width, counts)))
