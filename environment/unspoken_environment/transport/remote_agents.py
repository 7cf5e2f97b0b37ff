"""Reaches agents over a wire that may lose, repeat and reorder, while they come and go."""

import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from unspoken_environment.agents import Agents
from unspoken_environment.plan import EnvironmentTicket, Faults
from unspoken_environment.run_stats import RunStats
from unspoken_environment.transport.network_faults import FaultyWire, Wire
from unspoken_environment.transport.restarts import Restarts
from unspoken_protocol.channel import Channel, RoundTrips
from unspoken_protocol.codec import Codec
from unspoken_protocol.messages import VERSION, End, Failure, Hello, Refusal, Reply, Save, Step
from unspoken_runtime.arrays import Ints
from unspoken_runtime.errors import ProtocolError, RunError

LONGEST_FAILURE = 2**17
"""Bytes. No message from an agent is longer, but for its actions."""
SAME_FAILURES = 2
"""An agent that fails in the same way this often ends the run."""
LONG_SILENCE = 15.0
LONGEST_PAUSE = 1.0
"""A longer gap between two looks at the wire means that this process was the one to stand still."""
CLEAN_MARGIN = 0.5
LOSSY_MARGIN = 0.001
"""The least time to wait beyond a round trip. A clean link loses only what a reconnection does."""
LINGER = 20.0
"""Seconds for which a finished run stays open to a seat that may have missed its end. That is
time for an agent to find its connection dead, and to dial again."""


class _TimeoutError(RunError):
    """A seat has got no further for `patience_s`."""


class RemoteAgents(Agents):
    def __init__(
        self,
        ticket: EnvironmentTicket,
        wire: Wire,
        stats: RunStats,
        say: Callable[[str], None],
        restarts: Restarts,
        played: Callable[[str, str | None], None] = lambda seat, learner: None,
    ) -> None:
        """`played` hears of a process's seat and learner once its first action is to be played."""
        plan = ticket.plan
        self._ticket, self._stats, self._say, self._restarts = ticket, stats, say, restarts
        self._names = [seat.name for seat in plan.seats]
        self._codecs = [Codec(seat.briefing) for seat in plan.seats]
        self._largest = LONGEST_FAILURE + 4 * plan.replicas
        self._real_wire = self._wire = wire
        if any(faults != Faults() for faults in plan.faults):
            self._wire = FaultyWire(wire, plan.faults, plan.key, stats)
        self._channels: list[Channel] = []
        self._played = played
        self._unreported: dict[int, str | None] = {}  # By seat, a learner that is yet to play.
        self._waited = [0.0] * len(plan.seats)  # Seconds, since the seat last got any further.
        self._failures: Counter[tuple[int, str]] = Counter()

    def start(self, episode: int, numbers: list[int]) -> None:
        restarts = self._restarts.by_role()["environment"]
        for codec, number, faults in zip(
            self._codecs, numbers, self._ticket.plan.faults, strict=True
        ):
            injected = 2 * (faults.latency_ms + faults.jitter_ms) / 1000
            timer = RoundTrips(LOSSY_MARGIN if faults.drop else CLEAN_MARGIN, injected)
            self._channels.append(Channel(codec, episode, number, timer, restarts))
        self.catch_up()
        if isinstance(self._wire, FaultyWire):
            self._wire.began = self._wire.now() - self._stats.seconds

    def send(self, seat: int, message: Step | Save) -> None:
        channel, wire = self._channels[seat], self._wire
        channel.post(message)
        for frame in channel.outgoing(wire.now()):
            wire.send(seat, frame)

    def receive(self, seat: int, deadline: float = math.inf) -> Ints | None:
        channel, wire = self._channels[seat], self._wire
        now = wire.now()
        # Every step waits on this, and `min` and `max` are slow beside a comparison.
        least = now + 0.0002  # Time to read a reply that is already here.
        deadline = least if deadline < least else deadline
        while not channel.answered:
            if now >= deadline:
                return None
            wait = (channel.due if channel.due < deadline else deadline) - now
            arrival = wire.receive(seat, wait if wait < 0.2 else 0.2)
            before, now = now, wire.now()
            if arrival is not None:
                self._on_frame(*arrival, now)
            elif now >= channel.due:
                self._resend(seat, now)
            if not channel.answered:
                self._count_wait(seat, min(now - before, LONGEST_PAUSE))
        return channel.actions

    def catch_up(self) -> None:
        gone: set[int] = set()
        while waiting := [seat for seat in self._unanswered() if seat not in gone]:
            try:
                self.receive(waiting[0])
            except _TimeoutError:
                # An agent that was cut off after the last Save has left, and nothing is missing.
                if self._channels[waiting[0]].last_saved < self._ticket.plan.episodes:
                    raise
                gone.add(waiting[0])

    def have_applied(self, numbers: list[int]) -> bool:
        return all(map(Channel.has_applied, self._channels, numbers, strict=True))

    def forget_up_to(self, episode: int, numbers: list[int]) -> None:
        for channel, number in zip(self._channels, numbers, strict=True):
            channel.forget_up_to(episode, number)

    def end(self, complete: bool) -> None:
        """Tell every agent that the run is over. No injected fault hits this."""
        for seat, codec in enumerate(self._codecs):
            self._real_wire.send(seat, codec.encode(End(complete)))

    def end_over_tcp(self) -> None:
        """End a complete run so that every agent knows it, even if a connection breaks now.

        One that has the last Save needs no End. A run by the clock has not waited for the answers
        to that, so it does here. Each link is closed on its own agent's answer, or at a fixed time:
        closing them together would show the leader how far behind a follower is.
        """
        wire, waiting = self._real_wire, set(self._unanswered())
        for seat in waiting:
            if self._ticket.plan.faults[seat] != Faults():
                for frame in self._channels[seat].overdue(wire.now()):
                    wire.send(seat, frame)
        self.end(True)
        for seat in set(range(len(self._channels))) - waiting:
            wire.hang_up(seat)
        until = wire.now() + min(LINGER, self._ticket.patience_s)
        while waiting and wire.now() < until:
            if (arrival := wire.receive(None, until - wire.now())) is None:
                continue
            seat, channel = arrival[0], self._channels[arrival[0]]
            with suppress(ProtocolError):  # It is too late to matter.
                message = self._codecs[seat].decode_to_environment(arrival[1])
                if isinstance(message, Reply):
                    channel.acknowledge(message, wire.now())
                elif isinstance(message, Hello):
                    wire.send(seat, self._codecs[seat].encode(End(True)))
            if channel.answered:
                waiting.remove(seat)
                wire.hang_up(seat)

    def _unanswered(self) -> list[int]:
        return [seat for seat, channel in enumerate(self._channels) if not channel.answered]

    def _on_frame(self, seat: int, frame: bytes, now: float) -> None:
        channel = self._channels[seat]
        try:
            if len(frame) > self._largest:
                raise ProtocolError(f"an oversized message of {len(frame):,} bytes")
            message = self._codecs[seat].decode_to_environment(frame)
            if isinstance(message, Reply):
                if channel.acknowledge(message, now):
                    self._waited[seat] = 0.0
                if seat in self._unreported and channel.answered and channel.actions is not None:
                    self._played(self._names[seat], self._unreported.pop(seat))
            elif isinstance(message, Hello):
                self._on_hello(seat, message)
            else:
                self._on_failure(seat, message)
        except ProtocolError as error:
            raise ProtocolError(f"the {self._names[seat]} sent {error}") from None
        if not channel.answered:
            for waiting in channel.outgoing(now):
                self._wire.send(seat, waiting)

    def _resend(self, seat: int, now: float) -> None:
        for frame in self._channels[seat].overdue(now, self._wire.may_have_lost(seat)):
            self._wire.send(seat, frame)
            self._stats.retransmissions[seat] += 1

    def _on_hello(self, seat: int, hello: Hello) -> None:
        if hello.version != VERSION:
            reason = (
                f"the {self._names[seat]} speaks protocol version {hello.version} and the "
                f"environment version {VERSION}; install the same release on every host"
            )
            self._real_wire.send(seat, self._codecs[seat].encode(Refusal(reason)))
            self._say(f"refused: {reason}")
            return
        if self._channels[seat].greet(hello):
            self._unreported[seat] = hello.learner
            self._wire.may_have_lost(seat)  # What went before the new session is of no account.
        self._restarts.add(self._names[seat], hello.token[:64])

    def _on_failure(self, seat: int, failure: Failure) -> None:
        # An agent's words reach a terminal, where control characters would act.
        reason = "".join(c if c.isprintable() or c == "\n" else " " for c in failure.reason)
        name = self._names[seat]
        if not reason.startswith(f"the {name}"):
            reason = f"the {name} failed: {reason}"
        self._failures[seat, reason] += 1
        if not failure.retry or self._failures[seat, reason] >= SAME_FAILURES:
            raise RunError(reason)
        self._say(f"{reason.splitlines()[0].rstrip(':')}; waiting for it to start again")

    def _count_wait(self, seat: int, seconds: float) -> None:
        """Count a wait. Remark once on a long one, and end the run when patience runs out."""
        before, patience = self._waited[seat], self._ticket.patience_s
        waited = self._waited[seat] = before + seconds
        if waited <= patience and not before <= LONG_SILENCE < waited:
            return
        channel = self._channels[seat]
        who = f"the {self._names[seat]} at {self._ticket.endpoints[seat].address}"
        if waited > patience:
            what = "keeps dying" if channel.keeps_dying else "stopped answering"
            raise _TimeoutError(
                f"{who} {what if channel.greeted else 'never joined'}; "
                f"gave up after {patience:g} s (recovery.patience_s)"
            )
        self._say(f"still waiting for {who}, for up to {patience:g} s")
