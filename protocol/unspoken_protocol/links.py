"""ZeroMQ sockets: a ROUTER for each seat at the environment, and a DEALER at each agent.

A tcp link always uses CURVE, and admits one key at each end.
"""

import errno
import itertools
import os
import time
from collections.abc import Callable, Sequence

import zmq
from zmq.utils.monitor import recv_monitor_message

from unspoken_protocol import tcp
from unspoken_protocol.messages import WINDOW
from unspoken_protocol.tickets import Endpoint, Keys
from unspoken_runtime.errors import InputError, RunError

SLICE = 0.1
"""The longest that any call here blocks, in seconds."""
ROUTING_ID = b"agent"
DEAD_AFTER = 10.0
"""Seconds without a byte, in spite of a ping every second, after which an agent dials again."""
REDIAL_EVERY = 1.0
"""The least time between an agent's own attempts to connect, in seconds. ZeroMQ makes more."""
REFUSALS = 6
"""So many failed handshakes in a row, with a ZeroMQ socket there after each, show a wrong key."""
_monitors = itertools.count()
_MORE, _NO_WAIT = int(zmq.SNDMORE), int(zmq.DONTWAIT)


class Listener:
    """The environment's sockets, one for each seat."""

    def __init__(
        self, endpoints: Sequence[Endpoint], largest_frame: int, first_apart: bool = False
    ) -> None:
        """With `first_apart`, the first seat is not heard while another is expected, nor the
        reverse. Otherwise an agent could tell from a prompt answer that another is being awaited.
        """
        self._context = zmq.Context()
        self._authenticator = None
        if any(endpoint.keys for endpoint in endpoints):
            from zmq.auth.thread import ThreadAuthenticator  # Slow to import, and ipc needs none.

            self._authenticator = ThreadAuthenticator(self._context)
            self._authenticator.start()
        self._sockets: list[zmq.Socket[bytes]] = []
        self._monitors: list[zmq.Socket[bytes]] = []
        self._peers = [ROUTING_ID] * len(endpoints)  # So End reaches an agent that is yet to speak.
        self._turn = 0
        try:
            for endpoint in endpoints:
                self._listen(endpoint, largest_frame)
        except BaseException:
            self.close()
            raise
        self._everyone = self._first = self._others = _poller(self._sockets)
        if first_apart:
            self._first, self._others = _poller(self._sockets[:1]), _poller(self._sockets[1:])

    now = staticmethod(time.perf_counter)

    def send(self, seat: int, frame: bytes) -> None:
        """Send without waiting. A frame for an absent or stuck agent is dropped."""
        self._sockets[seat].send(self._peers[seat], _MORE)
        self._sockets[seat].send(frame)

    def receive(self, seat: int | None, timeout: float) -> tuple[int, bytes] | None:
        """Return a seat and its frame, or None, perhaps early. `seat` is the one to expect."""
        if seat is not None and timeout >= SLICE:
            try:
                return self._read(seat)
            except zmq.Again:
                timeout = 0
        poller = self._everyone if seat is None else self._others if seat else self._first
        ready = poller.poll(int(1000 * min(max(timeout, 0), SLICE)))
        if ready:
            self._turn += 1  # So that one busy seat cannot starve the others.
            return self._read(self._sockets.index(ready[self._turn % len(ready)][0]))
        if 0 < timeout < 0.001:  # Finer than a poll can wait.
            time.sleep(min(timeout, 0.0001))
        return None

    def may_have_lost(self, seat: int) -> bool:
        """Whether the seat has connected since the last call. Nothing else loses a frame."""
        monitor, connected = self._monitors[seat], False
        while monitor.poll(0):
            monitor.recv_multipart()
            connected = True
        self._sockets[seat].get(zmq.EVENTS)  # Makes the router take the new connection over.
        return connected

    def hang_up(self, seat: int) -> None:
        """Close one seat's port. From then on, receive only with no seat to expect."""
        router = self._sockets[seat]
        self._everyone.unregister(router)
        router.disable_monitor()
        router.close()

    def close(self) -> None:
        for router in self._sockets:
            if not router.closed:
                router.disable_monitor()
                router.close()
        for monitor in self._monitors:
            monitor.close(0)
        if self._authenticator is not None:
            self._authenticator.stop()
        self._context.term()

    def _read(self, seat: int) -> tuple[int, bytes]:
        router = self._sockets[seat]
        self._peers[seat] = router.recv()
        frame = router.recv()
        while router.get(zmq.RCVMORE):
            router.recv()
            frame = b""  # A message has one frame. This reads as malformed.
        return seat, frame

    def _listen(self, endpoint: Endpoint, largest_frame: int) -> None:
        router = self._context.socket(zmq.ROUTER)
        self._sockets.append(router)
        self._monitors.append(_monitor(router, zmq.EVENT_HANDSHAKE_SUCCEEDED))
        _configure(router, endpoint.address, endpoint.keys)
        router.router_handover = 1
        router.maxmsgsize = largest_frame
        router.ipv6 = endpoint.address.startswith("tcp://[")
        if endpoint.keys and self._authenticator:
            # CURVE admits everybody unless all three are set.
            domain = f"seat-{len(self._sockets)}"
            router.curve_server = 1
            router.zap_domain = domain.encode()
            router.zap_enforce_domain = 1
            self._authenticator.configure_curve_callback(domain, _OneKey(endpoint.keys.peer))
        try:
            _bind(router, endpoint.address)
        except zmq.ZMQError as error:
            cause = os.strerror(error.errno or 0)
            if error.errno == zmq.EADDRINUSE:
                cause += "; stop what listens there, or write tickets with another --port"
            raise RunError(f"cannot listen at {endpoint.address}: {cause}") from None


def _bind(router: zmq.Socket[bytes], address: str) -> None:
    try:
        router.bind(address)
    except zmq.ZMQError as error:
        if error.errno != errno.ENODEV:
            raise
        router.ipv6 = True  # The address may name an interface that has no IPv4 address.
        router.bind(address)


def _poller(routers: Sequence[zmq.Socket[bytes]]) -> zmq.Poller:
    poller = zmq.Poller()
    for router in routers:
        poller.register(router, zmq.POLLIN)
    return poller


class _OneKey:
    def __init__(self, key: str) -> None:
        self._key = key.encode()

    def callback(self, domain: str, key: bytes) -> bool:
        return key == self._key


class Dialler:
    """An agent's socket. It reconnects by itself, and gives up after `patience` seconds apart."""

    def __init__(
        self, address: str, keys: Keys | None, patience: float, say: Callable[[str], None]
    ) -> None:
        self._address, self._keys, self._patience, self._say = address, keys, patience, say
        self._apart_since: float | None = time.monotonic()
        self._descriptor = -1  # Of the present connection.
        self._idle_since: float | None = None
        self._key_check = _KeyCheck(address)
        self._context = zmq.Context()
        try:
            self._dial(tcp.needs_ipv6(address))
        except (zmq.ZMQError, InputError, ValueError) as error:
            self.close()
            raise InputError(f"cannot dial {address!r}: {error}") from None
        say(f"waiting for the environment at {address}")

    @property
    def connected(self) -> bool:
        return self._apart_since is None

    @property
    def seconds_apart(self) -> float:
        return 0.0 if self._apart_since is None else time.monotonic() - self._apart_since

    def send(self, frame: bytes) -> None:
        try:
            self._socket.send(frame, _NO_WAIT)
        except zmq.Again:  # Nobody is reading. The protocol repeats whatever matters.
            return

    def receive(self) -> bytes | None:
        """Return a frame, or None after a moment. Raise if refused, or apart for too long."""
        try:
            frame = self._socket.recv()
        except zmq.Again:
            self._look_after_connection()
            return None
        if self._apart_since:
            self._read_events()
        self._idle_since = None
        return frame

    def close(self) -> None:
        self._hang_up(500 if self.connected else 0)
        self._context.term()

    def _dial(self, ipv6: bool) -> None:
        self._socket = self._context.socket(zmq.DEALER)
        self._monitor = _monitor(self._socket, zmq.EVENT_ALL)
        self._last_event, self._dialled_at = 0, time.monotonic()
        _configure(self._socket, self._address, self._keys)
        self._socket.routing_id, self._socket.ipv6 = ROUTING_ID, ipv6
        self._socket.connect_timeout = int(1000 * DEAD_AFTER)
        if self._keys:
            self._socket.curve_serverkey = self._keys.peer.encode()
        self._socket.connect(self._address)

    def _hang_up(self, linger_ms: int) -> None:
        self._socket.disable_monitor()
        self._monitor.close(0)
        self._socket.close(linger_ms)

    def _dial_again(self, other_family: bool = False) -> None:
        ipv6 = bool(self._socket.ipv6) != other_family
        self._hang_up(0)
        self._dial(ipv6)

    def _look_after_connection(self) -> None:
        """Call this when no frame is waiting."""
        handshake_failed = self._read_events()
        if self.connected:
            if self._keys and self._is_dead():
                self._notice(zmq.EVENT_DISCONNECTED)
                self._dial_again()
            return
        if handshake_failed and self._key_check.is_wrong():
            raise self._wrong_key()
        if self.seconds_apart > self._patience:
            raise RunError(f"no environment at {self._address} for {self._patience:g} s; giving up")
        if min(self.seconds_apart, time.monotonic() - self._dialled_at) > REDIAL_EVERY:
            if self._last_event == zmq.EVENT_DISCONNECTED:
                self._dial_again()  # ZeroMQ gives up on a peer that answers in another protocol.
            elif self._last_event == zmq.EVENT_CONNECT_RETRIED and tcp.has_name(self._address):
                self._dial_again(other_family=True)  # ZeroMQ tries only IPv4, or only IPv6.

    def _is_dead(self) -> bool:
        """Judge by bytes, of which a slow frame and the environment's pings both bring some."""
        now = time.monotonic()
        self._idle_since = self._idle_since or now
        if now - self._idle_since < min(DEAD_AFTER, self._patience):
            return False
        silence = tcp.seconds_since_last_byte(self._descriptor)
        if silence is None:  # No frame may take longer than this anyway.
            return now - self._idle_since > self._patience
        return silence > DEAD_AFTER

    def _read_events(self) -> bool:
        """Catch up with the monitor, and say whether a handshake was cut off meanwhile."""
        failed = False
        while self._monitor.poll(0):
            report = recv_monitor_message(self._monitor)
            self._last_event = event = report["event"]
            failed |= event == zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
            if event == zmq.EVENT_CONNECTED:
                self._descriptor = int(report["value"])
            self._notice(event)
        return failed

    def _notice(self, event: int) -> None:
        if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
            self._apart_since = self._idle_since = None
            self._key_check = _KeyCheck(self._address)
            self._say(f"connected to the environment at {self._address}")
        elif event == zmq.EVENT_DISCONNECTED and self.connected:
            self._apart_since = time.monotonic()
            self._say(f"lost the environment at {self._address}; waiting for it to come back")
        elif event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            raise RunError(f"refused at {self._address}: this ticket's key is not for that seat")
        elif event == zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL:
            raise self._wrong_key()

    def _wrong_key(self) -> RunError:
        return RunError(
            f"refused at {self._address}: the key there is not the one in this ticket; "
            "are all the tickets from one `unspoken tickets`?"
        )


class _KeyCheck:
    """Tells a wrong key from a tunnel with nothing behind it yet: both just hang up."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._refusals = 0
        self._next_probe = 0.0

    def is_wrong(self) -> bool:
        """Call this once for all the handshakes that have failed since the last call.

        However many those were, they count as one: they may date from before the environment
        started. Only failures that keep alternating with its greeting show a wrong key.
        """
        if time.monotonic() < self._next_probe:
            return False
        if tcp.greets(self._address):
            self._refusals += 1
        else:
            self._refusals, self._next_probe = 0, time.monotonic() + REDIAL_EVERY
        return self._refusals >= REFUSALS


def _monitor(end: zmq.Socket[bytes], events: int) -> zmq.Socket[bytes]:
    """Return a socket that reports these events, however long nobody reads them."""
    address = f"inproc://monitor-{next(_monitors)}"
    end.monitor(address, events)
    monitor: zmq.Socket[bytes] = end.context.socket(zmq.PAIR)
    monitor.rcvhwm = 0  # A full queue would block ZeroMQ's thread, and with it any `close`.
    monitor.connect(address)
    return monitor


def _configure(end: zmq.Socket[bytes], address: str, keys: Keys | None) -> None:
    end.linger = 1000
    end.rcvtimeo = int(1000 * SLICE)
    end.sndhwm = 4 * WINDOW
    # libzmq aborts the process if it pings while its receive queue is full (libzmq #3937, #4767).
    # The protocol's window, and its sparing repeats, are what keep the queue short.
    end.rcvhwm = 0
    if keys is None:
        if not address.startswith("ipc://"):
            raise InputError(f"{address} needs keys: only ipc links go unencrypted")
        return
    if not zmq.has("curve"):
        raise InputError("this build of ZeroMQ lacks CURVE; install pyzmq from its wheel")
    end.curve_publickey, end.curve_secretkey = keys.public.encode(), keys.secret.encode()
    # Pings with no timeout: only a whole frame resets ZeroMQ's, so a slow one would never arrive.
    end.heartbeat_ivl, end.heartbeat_timeout = 1000, 0
