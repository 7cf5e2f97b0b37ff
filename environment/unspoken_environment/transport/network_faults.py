"""A bad network, injected below the protocol at the environment's end of each link."""

import heapq
import itertools
import math
import random
from collections.abc import Sequence
from typing import Protocol

from unspoken_environment.plan import Faults
from unspoken_environment.run_stats import RunStats
from unspoken_protocol.seeds import derive_key


class Wire(Protocol):
    """Carries frames. `unspoken_protocol.links.Listener` is the real one.

    It makes one promise: an agent never gets a dead environment's frame after a newer one's.
    An agent has one connection at a time, and injected delays die with the environment.
    """

    def now(self) -> float: ...

    def send(self, seat: int, frame: bytes) -> None: ...

    def receive(self, seat: int | None, timeout: float) -> tuple[int, bytes] | None:
        """Return a seat and its frame, or None, perhaps early. `seat` is the one to expect."""

    def may_have_lost(self, seat: int) -> bool:
        """Whether a frame to or from this seat may have been lost since the last call."""

    def hang_up(self, seat: int) -> None:
        """Close one seat's link. From then on, receive only with no seat to expect."""


class FaultyWire:
    """Each link and direction has its own stream, so traffic on one shifts no faults on another."""

    def __init__(self, wire: Wire, faults: Sequence[Faults], key: str, stats: RunStats) -> None:
        self._wire, self._faults, self._stats = wire, faults, stats
        self._rngs = {
            (seat, inward): random.Random(derive_key(key, f"network/{seat}/{inward}"))
            for seat in range(len(faults))
            for inward in (False, True)
        }
        self._in_flight: list[tuple[float, int, bool, int, bytes]] = []
        self._order = itertools.count()
        self._disturbed: set[int] = set()  # Seats with a frame dropped or overtaken.
        self._last_arrival = [-math.inf] * len(faults)
        self.began = math.inf
        """When stepping began, leaving out time lost to restarts. Outages are timed from then."""

    def now(self) -> float:
        return self._wire.now()

    def send(self, seat: int, frame: bytes) -> None:
        if self._faults[seat] == _NONE:
            self._wire.send(seat, frame)
        else:
            self._inject(seat, frame, inward=False)

    def receive(self, seat: int | None, timeout: float) -> tuple[int, bytes] | None:
        until = self.now() + timeout
        while True:
            while self._in_flight and self._in_flight[0][0] <= self.now():
                _, _, inward, owner, frame = heapq.heappop(self._in_flight)
                if inward:
                    return owner, frame
                self._wire.send(owner, frame)
            wake = min(until, self._in_flight[0][0]) if self._in_flight else until
            if (arrival := self._wire.receive(None, wake - self.now())) is not None:
                if _FAILURE in arrival[1][:12]:  # A Failure, like an End, is sent only once.
                    return arrival
                self._inject(*arrival, inward=True)
            if self.now() >= until:
                return None

    def may_have_lost(self, seat: int) -> bool:
        disturbed = seat in self._disturbed
        self._disturbed.discard(seat)
        return self._wire.may_have_lost(seat) or disturbed

    def hang_up(self, seat: int) -> None:
        self._wire.hang_up(seat)

    def _inject(self, seat: int, frame: bytes, inward: bool) -> None:
        faults, rng, now = self._faults[seat], self._rngs[seat, inward], self.now()
        down = any(start <= now - self.began < end for start, end in faults.outages)
        if down or rng.random() < faults.drop:
            self._stats.dropped[seat] += 1
            if _HELLO not in frame[:7]:  # The agent repeats that by itself, twice a second.
                self._disturbed.add(seat)
            return
        twice = rng.random() < faults.duplicate
        self._stats.duplicated[seat] += twice
        for _ in range(1 + twice):
            delay = max(0, faults.latency_ms + faults.jitter_ms * rng.uniform(-1, 1)) / 1000
            heapq.heappush(self._in_flight, (now + delay, next(self._order), inward, seat, frame))
            if not inward:
                if now + delay < self._last_arrival[seat]:  # An agent may discard what is early.
                    self._disturbed.add(seat)
                self._last_arrival[seat] = max(self._last_arrival[seat], now + delay)


_NONE = Faults()
_FAILURE, _HELLO = b"failure", b"hello"
"""The tags with which those messages begin."""
