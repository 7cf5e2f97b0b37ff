"""The environment's end of one seat's link, with no I/O: it numbers, keeps, resends and replays."""

import math

from unspoken_protocol.arrays import Ints
from unspoken_protocol.codec import Codec
from unspoken_protocol.errors import ProtocolError
from unspoken_protocol.messages import WINDOW, Hello, Reply, Save, Start, Step

LONGEST_TIMEOUT = 1.0
BACK_OFF = 1.2
"""Doubling would be too steep: with a fifth of messages lost, half of all exchanges fail."""


class Channel:
    """Gets each message to the agent's present process, whichever that is.

    Call `post`, `greet` and `acknowledge` as things happen, then send whatever `outgoing` returns,
    and call it again no later than `due`.
    """

    def __init__(self, codec: Codec, episode: int, number: int, least_timeout: float) -> None:
        self._codec = codec
        self._checkpoint = (episode, number)
        self._log: list[bytes] = []  # Every message after the checkpoint.
        self._token: str | None = None
        self._session = 0
        self._acknowledged = self._transmitted = number - 1
        self._asked = number  # The last message that needs a reply.
        self._wants_actions = False
        self._timer = RoundTrips(least_timeout)
        self._timed: tuple[int, float] | None = None  # A message sent just once, and when.
        self._resent_up_to = number - 1
        self.due = math.inf
        self.actions: Ints | None = None

    @property
    def greeted(self) -> bool:
        return self._token is not None

    def has_applied(self, number: int) -> bool:
        return self._acknowledged >= number

    @property
    def answered(self) -> bool:
        """Whether the last question has its answer. If it asked for `actions`, they are there."""
        return self._acknowledged >= self._asked

    def post(self, message: Step | Save) -> bytes:
        """Queue the next message, and return its frame."""
        frame = self._codec.encode(message)
        self._log.append(frame)
        if isinstance(message, Save) or message.view is not None:
            self._asked, self._wants_actions = message.number, isinstance(message, Step)
        return frame

    def forget_up_to(self, episode: int, number: int) -> None:
        """Let restarts begin at this Save, which the agent has applied."""
        del self._log[: number - self._checkpoint[1]]
        self._checkpoint = (episode, number)

    def greet(self, hello: Hello) -> None:
        """Open a new session for a new process, or for one that a past environment started."""
        started = self.has_applied(self._checkpoint[1])
        if hello.token != self._token or (not started and hello.session >= self._session):
            if not 0 <= hello.session < 2**62:
                raise ProtocolError(f"session {hello.session}, which no Start has named")
            self._token, self._session = hello.token, max(self._session, hello.session) + 1
            self._acknowledged = self._transmitted = self._resent_up_to = self._checkpoint[1] - 1
            self._timed, self.due = None, math.inf

    def acknowledge(self, reply: Reply, now: float) -> bool:
        """Take in a reply, and say whether it was news."""
        if reply.session != self._session or reply.number <= self._acknowledged:
            return False
        if reply.number > self._asked or not self.greeted:
            raise ProtocolError(f"a reply to message {reply.number} out of turn")
        if reply.number == self._asked:
            if self._wants_actions and reply.actions is None:
                raise ProtocolError(f"no actions in its reply to message {reply.number}")
            self.actions = reply.actions
        if self._timed is not None and self._timed[0] == reply.number:
            self._timer.measure(now - self._timed[1])
        self._acknowledged = reply.number
        self._transmitted = max(self._transmitted, reply.number)
        self.due = math.inf
        return True

    def outgoing(self, now: float) -> list[bytes]:
        """Return the frames to send now: new ones, or all unanswered ones after a timeout."""
        if self._token is None:
            return []
        if now >= self.due:
            self._resent_up_to, self._transmitted = self._transmitted, self._acknowledged
            self._timed, self.due = None, math.inf
            self._timer.back_off()
        episode, base = self._checkpoint
        if self._acknowledged < base:
            last = base
            start = Start(base, self._session, episode)
            frames = [self._codec.encode(start)] if self._transmitted < base else []
        else:
            last = min(base + len(self._log), self._acknowledged + WINDOW)
            frames = self._log[self._transmitted - base : last - base]
        if frames and last == self._asked and last > self._resent_up_to:
            self._timed = (last, now)
        self._transmitted = last
        if self.due == math.inf and self._acknowledged < self._asked:
            self.due = now + self._timer.timeout
        return frames


class RoundTrips:
    """A timeout that follows the measured round trip and its spread, as in RFC 6298."""

    def __init__(self, least: float) -> None:
        self._least = least
        self._mean: float | None = None
        self._spread = 0.0
        self.timeout = max(least, 0.1)

    def measure(self, seconds: float) -> None:
        if self._mean is None:
            self._mean, self._spread = seconds, seconds / 2
        self._spread += (abs(seconds - self._mean) - self._spread) / 4
        self._mean += (seconds - self._mean) / 8
        self.timeout = self._mean + max(self._least, 4 * self._spread)

    def back_off(self) -> None:
        ceiling = max(LONGEST_TIMEOUT, 4 * (self._mean or 0))
        self.timeout = max(self.timeout, min(self.timeout * BACK_OFF, ceiling))
