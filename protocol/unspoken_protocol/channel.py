"""The environment's end of one seat's link, with no I/O: it numbers, keeps, resends and replays."""

import math

from unspoken_protocol.codec import Codec
from unspoken_protocol.messages import BLOCK, SESSIONS, WINDOW, Hello, Reply, Save, Start, Step
from unspoken_runtime.arrays import Ints
from unspoken_runtime.errors import ProtocolError

SETBACKS = 3
"""After this many processes in a row have got no further, replaying is no longer progress."""
SESSIONS_PER_PROCESS = 2**20
TIMING_EVERY = 0.002
"""Seconds between round trips that are timed. To time every one would slow quick steps."""
BACK_OFF = 1.2
"""Doubling would be too steep: with a fifth of messages lost, half of all exchanges fail."""
SPARE_BYTES_PER_SECOND = 200
"""The most that is spent on repeats while nothing is known to be lost. On a slow link the first
copy is still on its way, and further ones would hold up the next message."""


class RoundTrips:
    """A timeout that follows the measured round trip and its spread, as in RFC 6298."""

    def __init__(self, margin: float, expected: float = 0.0) -> None:
        """The timeout exceeds the mean round trip by at least `margin`. Times are in seconds."""
        self._margin = margin
        self._mean, self._spread = expected, math.nan
        self.timeout = expected + max(margin, 0.1)

    def measure(self, seconds: float) -> None:
        if math.isnan(self._spread):
            self._mean, self._spread = seconds, seconds / 2
        self._spread += (abs(seconds - self._mean) - self._spread) / 4
        self._mean += (seconds - self._mean) / 8
        self.timeout = self._mean + max(self._margin, 4 * self._spread)

    def longer(self, timeout: float) -> float:
        """Back off, but never so far that a link which has healed stays idle for long."""
        return max(timeout, min(timeout * BACK_OFF, max(1.0, 10 * self._margin, 4 * self._mean)))


class Channel:
    """Gets each message to the agent's present process, whichever that is.

    Call `post`, `greet` and `acknowledge` as things happen, and send whatever `outgoing` then
    returns. If nothing has happened by the time `due`, send what `overdue` returns.
    """

    def __init__(
        self, codec: Codec, episode: int, number: int, timer: RoundTrips, restarts: int = 0
    ) -> None:
        """Begin at the Save numbered `number`, after so many `restarts` of the environment."""
        self._codec, self._timer = codec, timer
        self._checkpoint = (episode, number)
        self._log: list[bytes] = []  # Every message after the checkpoint.
        self._token: str | None = None
        # A reply meant for a past environment must not pass for one in a session of this one.
        self._session = restarts * SESSIONS_PER_PROCESS
        self._acknowledged = self._transmitted = self._furthest = number - 1
        self._setbacks = 0
        self._asked = number  # The last message that needs a reply.
        self._wants_actions = False
        self._timed: tuple[int, float] | None = None  # A message sent just once, and when.
        self._time_from = -math.inf
        self._waiting = 0.0  # The timeout, once it has run out since the last reply.
        self._held_back = (-math.inf, 0.0)  # The `due` that a held repeat set, and since when.
        self.due = math.inf
        self.answered = False
        """Whether the last question has its answer. If it asked for `actions`, they are there."""
        self.actions: Ints | None = None
        self.last_saved = episode
        """The episode of the last Save that was posted."""

    @property
    def greeted(self) -> bool:
        return self._token is not None

    @property
    def keeps_dying(self) -> bool:
        return self._setbacks >= SETBACKS and self._acknowledged <= self._furthest

    def has_applied(self, number: int) -> bool:
        return self._acknowledged >= number

    def post(self, message: Step | Save) -> None:
        """Queue the next message."""
        self._log.append(self._codec.encode(message))
        if isinstance(message, Save):
            self._asked, self._wants_actions, self.answered = message.number, False, False
            self.last_saved = message.episode
        elif message.view is not None:
            self._asked, self._wants_actions, self.answered = message.number, True, False

    def forget_up_to(self, episode: int, number: int) -> None:
        """Let restarts begin at this Save, which the agent has applied."""
        del self._log[: number - self._checkpoint[1]]
        self._checkpoint = (episode, number)

    def greet(self, hello: Hello) -> bool:
        """Open a session, and say so, if this channel has not started the Hello's process."""
        if not 0 <= hello.session < SESSIONS:
            raise ProtocolError(f"session {hello.session}, which no Start has named")
        if hello.token != self._token:
            self._setbacks = 0 if self._acknowledged > self._furthest else self._setbacks + 1
            self._furthest = max(self._furthest, self._acknowledged)
        elif hello.session < self._session + self.has_applied(self._checkpoint[1]):
            return False  # It has been started, or would still obey the Start that is on its way.
        block, theirs = divmod(hello.session, BLOCK)
        self._token = hello.token
        self._session = _next_session(block * BLOCK + max(self._session % BLOCK, theirs))
        self._acknowledged = self._transmitted = self._checkpoint[1] - 1
        self._timed, self._waiting, self.due, self.answered = None, 0.0, math.inf, False
        return True

    def acknowledge(self, reply: Reply, now: float) -> bool:
        """Take in a reply, and say whether it brings the run any further."""
        number = reply.number
        if reply.session != self._session or number <= self._acknowledged:
            return False
        if number > self._asked or self._token is None:
            raise ProtocolError(f"a reply to message {number} out of turn")
        if number == self._asked:
            if self._wants_actions and reply.actions is None:
                raise ProtocolError(f"no actions in its reply to message {number}")
            self.actions, self.answered = reply.actions, True
        if self._timed is not None and self._timed[0] == number:
            self._timer.measure(now - self._timed[1])
        if number > self._transmitted:  # It was sent in an earlier session, and came late.
            self._transmitted = number
        self._acknowledged, self._waiting, self.due = number, 0.0, math.inf
        return number > self._furthest or self._setbacks < SETBACKS

    def outgoing(self, now: float) -> list[bytes]:
        """Return the frames that have not been sent yet and that the window has room for."""
        if self._token is None:
            return []
        episode, base = self._checkpoint
        if self._acknowledged < base:
            last = base
            start = Start(base, self._session, episode)
            frames = [self._codec.encode(start)] if self._transmitted < base else []
        else:
            last, room = base + len(self._log), self._acknowledged + WINDOW
            last = last if last < room else room  # Much quicker than `min`.
            frames = self._log[self._transmitted - base : last - base]
            if now >= self._time_from and self._transmitted < self._asked <= last:
                self._timed, self._time_from = (self._asked, now), now + TIMING_EVERY
        self._transmitted = last
        if self.due == math.inf and not self.answered:
            self.due = now + self._timer.timeout
        return frames

    def overdue(self, now: float, may_be_lost: bool = True) -> list[bytes]:
        """Return every unanswered frame again, and wait longer this time.

        If the wire knows of no loss, they are held back for a time that grows with their size.
        """
        if not may_be_lost and self._holds_back(now):
            return []
        timer = self._timer
        if self._waiting:
            self._waiting = timer.longer(self._waiting)
        else:  # If the round trip has grown, only a longer timeout can measure it again.
            self._waiting = timer.timeout = timer.longer(timer.timeout)
        self._transmitted = self._acknowledged
        frames = self.outgoing(now)
        self._timed, self.due = None, now + self._waiting
        return frames

    def _holds_back(self, now: float) -> bool:
        due, since = self._held_back
        if due != self.due:  # This wait is a new one.
            since = self.due - (self._waiting or self._timer.timeout)
        base = self._checkpoint[1]
        unanswered = self._log[max(self._acknowledged - base, 0) : max(self._transmitted - base, 0)]
        if sum(map(len, unanswered)) <= SPARE_BYTES_PER_SECOND * (now - since):
            return False
        self._timed, self.due = None, now + self._timer.timeout
        self._held_back = (self.due, since)
        return True


def _next_session(session: int) -> int:
    """The next number that a 64-bit float holds exactly, since JavaScript has no other kind."""
    gap = max(1, int(math.ulp(session)))
    return (session // gap + 1) * gap
