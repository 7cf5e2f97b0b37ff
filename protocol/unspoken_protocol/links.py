"""ZeroMQ sockets: a ROUTER for each seat at the environment, and a DEALER at each agent.

A tcp link always uses CURVE, and admits one key at each end.
"""

import os
import socket
import time
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

import zmq
from zmq.utils.monitor import recv_monitor_message

from unspoken_protocol.errors import InputError, RunError
from unspoken_protocol.messages import WINDOW
from unspoken_protocol.tickets import Endpoint, Keys

SLICE = 0.1
"""The longest that any call here blocks, in seconds."""
ROUTING_ID = b"agent"
SPIN = 0.001
"""The longest that an eager end keeps its core awake for a frame, in seconds."""
_MORE, _NO_WAIT, _READABLE = int(zmq.SNDMORE), int(zmq.DONTWAIT), int(zmq.POLLIN)


class Listener:
    """The environment's sockets, one for each seat."""

    eager = False
    """Whether to stay awake while a follower is expected."""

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

    def flush(self) -> None:
        """Give ZeroMQ's own thread its turn, if it shares this core and would wait for it."""
        if self.eager:
            os.sched_yield()

    def receive(self, seat: int | None, timeout: float) -> tuple[int, bytes] | None:
        """Return a seat and its frame, or None, perhaps early. `seat` is the one to expect."""
        if seat is not None and timeout >= SLICE:
            if self.eager and seat:
                _stay_awake(self._sockets[seat])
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

    def close(self) -> None:
        for router in self._sockets:
            router.close()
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
        _configure(router, endpoint.address, endpoint.keys)
        router.router_handover = 1
        router.maxmsgsize = largest_frame
        router.rcvhwm = 256  # Two minutes of Hellos. A full queue would stop the heartbeats.
        if endpoint.keys and self._authenticator:
            # CURVE admits everybody unless all three are set.
            domain = f"seat-{len(self._sockets)}"
            router.curve_server = 1
            router.zap_domain = domain.encode()
            router.zap_enforce_domain = 1
            self._authenticator.configure_curve_callback(domain, _OneKey(endpoint.keys.peer))
        try:
            router.bind(endpoint.address)
        except zmq.ZMQError as error:
            cause = os.strerror(error.errno or 0)
            if error.errno == zmq.EADDRINUSE:
                cause += "; stop what listens there, or write tickets with another --port"
            raise RunError(f"cannot listen at {endpoint.address}: {cause}") from None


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

    eager = False
    """Whether to stay awake for the next frame."""

    def __init__(
        self, address: str, keys: Keys | None, patience: float, say: Callable[[str], None]
    ) -> None:
        self._address, self._patience, self._say = address, patience, say
        self._apart_since: float | None = time.monotonic()
        self._failed_handshakes = 0
        self._greeted = False
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.DEALER)
        self._monitor = self._socket.get_monitor_socket()
        try:
            _configure(self._socket, address, keys)
            self._socket.routing_id = ROUTING_ID
            if keys:
                self._socket.curve_serverkey = keys.peer.encode()
            self._socket.connect(address)
        except (zmq.ZMQError, InputError, ValueError) as error:
            self.close()
            raise InputError(f"cannot dial {address!r}: {error}") from None
        say(f"waiting for the environment at {address}")

    @property
    def connected(self) -> bool:
        return self._apart_since is None

    def send(self, frame: bytes) -> None:
        try:
            self._socket.send(frame, _NO_WAIT)
        except zmq.Again:  # Nobody is reading. The protocol repeats whatever matters.
            return

    def receive(self) -> bytes | None:
        """Return a frame, or None after a moment. Raise if refused, or apart for too long."""
        if self.eager:
            _stay_awake(self._socket)
        try:
            frame = self._socket.recv()
        except zmq.Again:
            frame = None
        if frame is None or self._apart_since:
            while self._monitor.poll(0):
                self._notice(recv_monitor_message(self._monitor)["event"])
        if frame is not None:
            return frame
        if self._apart_since and time.monotonic() - self._apart_since > self._patience:
            raise RunError(f"no environment at {self._address} for {self._patience:g} s; giving up")
        return None

    def close(self) -> None:
        self._socket.disable_monitor()
        self._monitor.close(0)
        self._socket.close(500 if self.connected else 0)
        self._context.term()

    def _notice(self, event: int) -> None:
        if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
            self._apart_since, self._failed_handshakes = None, 0
            self._say(f"connected to the environment at {self._address}")
        elif event == zmq.EVENT_DISCONNECTED and self.connected:
            self._apart_since = time.monotonic()
            self._say(f"lost the environment at {self._address}; waiting for it to come back")
        elif event == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            raise RunError(f"refused at {self._address}: this ticket's key is not for that seat")
        elif event in (zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL, zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL):
            self._failed_handshakes += 1
            hopeless = event == zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL  # ZeroMQ will not try again.
            if hopeless or self._keeps_failing():
                raise RunError(
                    f"refused at {self._address}: the key there is not the one in this ticket; "
                    "are all the tickets from one `unspoken tickets`?"
                )

    def _keeps_failing(self) -> bool:
        """Tell a wrong key from a tunnel with nothing behind it yet: both just hang up."""
        if self._failed_handshakes % 5 or not self._address.startswith("tcp://"):
            return False
        place = urlsplit(self._address)
        try:
            with socket.create_connection((place.hostname, place.port or 0), timeout=2) as probe:
                greets = probe.recv(1) == b"\xff"  # The first byte of every ZeroMQ greeting.
        except OSError:
            greets = False
        # Something may have come up behind the tunnel just now, so it gets one more round.
        doomed, self._greeted = greets and self._greeted, greets
        return doomed


def _stay_awake(end: zmq.Socket[bytes]) -> None:
    until = time.perf_counter() + SPIN
    while not int(end.get(zmq.EVENTS)) & _READABLE and time.perf_counter() < until:
        os.sched_yield()  # To ZeroMQ's own thread, which shares this core.


def _configure(end: zmq.Socket[bytes], address: str, keys: Keys | None) -> None:
    end.linger = 1000
    end.rcvtimeo = int(1000 * SLICE)
    end.sndhwm = 4 * WINDOW
    if keys is None:
        if not address.startswith("ipc://"):
            raise InputError(f"{address} needs keys: only ipc links go unencrypted")
        return
    if not zmq.has("curve"):
        raise InputError("this build of ZeroMQ lacks CURVE; install pyzmq from its wheel")
    end.curve_publickey, end.curve_secretkey = keys.public.encode(), keys.secret.encode()
    end.ipv6 = "[" in address
    end.heartbeat_ivl, end.heartbeat_timeout = 1000, 10_000
