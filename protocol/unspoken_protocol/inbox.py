"""An agent's end of its link, with no I/O: it applies each message once, in order."""

import math
import zlib
from collections.abc import Callable

from unspoken_protocol.messages import BLOCK, VERSION, WINDOW, Hello, Reply, Save, Start, Step
from unspoken_runtime.arrays import Ints

type Apply = Callable[[Start | Step | Save], Ints | None]
"""Carries out a message, and returns the actions if it has a view."""
HELLO_EVERY = 0.5
"""Seconds without progress after which an agent says Hello, in case the environment is new."""


class Inbox:
    """Orders what the network has shuffled, and answers again what the network has lost."""

    def __init__(self, apply: Apply, token: str, learner: str | None = None) -> None:
        self._apply = apply
        self._token, self._learner = token, learner
        self._block = self._session = zlib.crc32(token.encode()) % 2**26 * BLOCK
        self._early: dict[int, Step | Save] = {}
        self._last_reply: Reply | None = None
        self._noted, self._hello_at = -1, -math.inf
        self.applied = -1
        """The number of the last message carried out."""
        self._last_save: Save | None = None

    def has_reached(self, episodes: int) -> bool:
        """Whether the last message carried out is the Save after so many episodes."""
        return self._last_save == Save(self.applied, episodes)

    def hello(self, now: float) -> Hello | None:
        """Return a Hello if one is due. Call it first, then whenever no reply is."""
        if self.applied != self._noted:
            self._noted, self._hello_at = self.applied, now + HELLO_EVERY
        if now < self._hello_at:
            return None
        self._hello_at = now + HELLO_EVERY
        return Hello(VERSION, self._token, self._session, self._learner)

    def receive(self, message: Start | Step | Save) -> Reply | None:
        """Take in a message, and return the reply to send, if any."""
        if isinstance(message, Start):
            # A Start for an earlier process may name a checkpoint that is long gone.
            if not self._session < message.session < self._block + BLOCK:
                return self._repeat(message.number)
            self._session = message.session
            self._early.clear()
        elif message.number != self.applied + 1 or self.applied < 0:
            if self.applied < message.number <= self.applied + WINDOW:
                self._early[message.number] = message
            return self._repeat(message.number)

        reply = None
        following: Start | Step | Save | None = message
        while following is not None:
            actions = self._apply(following)
            self.applied = following.number
            if actions is not None or not isinstance(following, Step):
                reply = self._last_reply = Reply(following.number, self._session, actions)
                if actions is None:
                    self._last_save = following if isinstance(following, Save) else None
            following = self._early.pop(self.applied + 1, None)
        return reply

    def _repeat(self, number: int) -> Reply | None:
        last = self._last_reply
        return last if last is not None and last.number == number else None
