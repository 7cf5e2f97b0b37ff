"""Hosts and a network on a virtual clock, around the real inbox and codec."""

import heapq
import zlib
from collections import deque
from itertools import count

import numpy as np

from unspoken_protocol.codec import Codec
from unspoken_protocol.inbox import HELLO_EVERY, Inbox
from unspoken_protocol.messages import End, Save, Start

STRAGGLER_S = 0.3
"""The longest that the network holds a frame back. A frame can outlive its process."""


class Killed(BaseException):
    """Unwinds a simulated process."""


class Witness:
    """A learner whose every move depends on all that it was ever sent, in order."""

    def __init__(self, briefing):
        self._briefing, self._codec = briefing, Codec(briefing)
        self._replicas = np.arange(briefing.replicas)
        self.disk = {0: 0}
        self.memory = self._number = None
        self.steps = 0

    def apply(self, message):
        if isinstance(message, Start):
            self.memory, self._number = self.disk[message.episode], message.number
            return None
        assert message.number == self._number + 1, f"{message.number} came after {self._number}"
        self._number = message.number
        self.memory = zlib.crc32(self._codec.encode(message), self.memory)
        if isinstance(message, Save):
            self._save(message.episode)
            return None
        self.steps += 1
        return message.view and (self.memory >> self._replicas) % self._briefing.actions

    def _save(self, episode):
        if episode < self._briefing.episodes:
            for old in sorted(kept for kept in self.disk if 0 < kept < episode)[:-1]:
                del self.disk[old]
            self.disk[episode] = self.memory


class AgentHost:
    """Runs one seat's process, and starts another whenever it dies."""

    def __init__(self, network, seat, briefing):
        self._network, self._seat, self._codec = network, seat, Codec(briefing)
        self._inbox, self._busy_until, self._newest_sender = None, 0.0, 0
        self.witness = Witness(briefing)
        self.lives = 0
        network.after(network.rng.uniform(0, 1), self._boot)

    def kill(self):
        if self._inbox is not None:
            self._inbox = self.witness.memory = None
            self._network.after(self._network.rng.uniform(0.01, 1.5), self._boot)

    def freeze(self):
        self._busy_until = self._network.now() + self._network.rng.uniform(0.01, 3)

    def hear(self, load):
        sender, frame = load
        if self._inbox is None or sender < self._newest_sender:  # The one promise of a `Wire`.
            return
        if (pause := self._busy_until - self._network.now()) > 0:
            self._network.after(pause + 1e-9, self.hear, load)
            return
        self._newest_sender = sender
        message = self._codec.decode_to_agent(frame)
        if not isinstance(message, End):
            reply = self._inbox.receive(message)
            self._network.tempt_fate()  # Between doing and saying so.
            if self._inbox is not None:
                self._say(reply or self._inbox.hello(self._network.now()))

    def _boot(self):
        self.lives += 1
        self._inbox = Inbox(self.witness.apply, f"process {self.lives}")
        self._idle(self._inbox)

    def _idle(self, inbox):
        if inbox is self._inbox:
            if self._network.now() >= self._busy_until:
                self._say(inbox.hello(self._network.now()))
            self._network.after(HELLO_EVERY / 2, self._idle, inbox)

    def _say(self, message):
        if message is not None:
            self._network.carry(
                self._network.arrivals.append, (self._seat, self._codec.encode(message))
            )


class Network:
    """The environment's `Wire`. Time passes only while the environment waits on it."""

    def __init__(self, rng, briefings, stragglers, failures):
        """`failures` maps a moment, counted in calls of `tempt_fate`, to `(what, roles)`."""
        self.rng, self._stragglers, self._mishaps = rng, stragglers, failures
        self._clock, self._events, self._order, self._moments = 0.0, [], count(), count()
        self._doomed, self._life = False, 0
        self.arrivals, self._overtaken = deque(), set()
        self._seats = range(len(briefings))
        self.hosts = [AgentHost(self, seat, briefing) for seat, briefing in enumerate(briefings)]

    def now(self):
        return self._clock

    def send(self, seat, frame):
        self.environment_may_die()
        self.carry(self.hosts[seat].hear, (self._life, frame))

    def receive(self, seat, timeout):
        self.wait(max(timeout, 1e-6), lambda: self.arrivals or self._doomed)
        if self.arrivals or self._doomed:
            self.environment_may_die()
            return self.arrivals.popleft()
        return None

    def may_have_lost(self, seat):
        """Frames are lost only with a process. One that straggles counts, as over a new link."""
        overtaken = seat in self._overtaken
        self._overtaken.discard(seat)
        return overtaken

    def wait(self, seconds, enough=lambda: False):
        until = self._clock + seconds
        while not enough():
            if not self._events or self._events[0][0] > until:
                self._clock = until
                return
            self._clock, _, action, arguments = heapq.heappop(self._events)
            action(*arguments)

    def after(self, seconds, action, *arguments):
        heapq.heappush(self._events, (self._clock + seconds, next(self._order), action, arguments))

    def carry(self, deliver, load):
        straggles = self.rng.random() < self._stragglers
        if straggles:
            self._overtaken.update(self._seats)
        self.after(self.rng.uniform(0, STRAGGLER_S) if straggles else 1e-4, deliver, load)

    def tempt_fate(self):
        what, roles = self._mishaps.get(next(self._moments), ("", ()))
        for role in roles:
            if role == "environment":
                self._doomed |= what == "kill"
            else:
                getattr(self.hosts[role], what)()

    def environment_may_die(self):
        self.tempt_fate()
        if self._doomed:
            self._doomed, self._life = False, self._life + 1
            raise Killed
