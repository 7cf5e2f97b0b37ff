"""Tickets on loopback, and a bare socket with which a test takes a seat itself."""

import json
import random
import socket
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgpack
import zmq

from commands import started
from unspoken.launch.hosts import write_tickets
from unspoken.scenario.resolve import resolve
from unspoken.scenario.source import open_source


def free_ports(count=8):
    """The first of some consecutive ports, below those that the system hands out by itself."""
    while True:
        first = random.SystemRandom().randrange(20_000, 30_000)
        with suppress(OSError), ExitStack() as stack:
            for port in range(first, first + count):
                stack.enter_context(socket.create_server(("127.0.0.1", port)))
            return first


def tickets(scenario, settings=(), out="tickets", record=False, port=None):
    """Each role's ticket file, by the role's name."""
    spec = resolve(open_source(scenario).overridden(dict(settings)))
    paths = write_tickets(spec, "127.0.0.1", port or free_ports(), None, Path(out), record)
    return {path.stem: path for path in paths}


def edited(ticket, **changes):
    """A copy of a ticket file with some of its top-level fields changed."""
    copy = ticket.with_suffix(".edited")
    copy.write_text(json.dumps(json.loads(ticket.read_text()) | changes))
    return copy


def role(ticket, *options, **how):
    """Start the command that a ticket is for."""
    command = ticket.stem if ticket.stem in ("environment", "leader") else "follower"
    return started(command, ticket, *options, **how)


def ended(process, status=0):
    """Wait for a process, check its exit status, and return its output and its errors."""
    output, errors = process.communicate(timeout=180)
    assert process.returncode == status, errors
    return output, errors


def play(dealt, *options):
    """Start every role, and return what the environment prints with --json."""
    with ExitStack() as stack:
        environment = stack.enter_context(role(dealt["environment"], "--json", *options))
        agents = [stack.enter_context(role(dealt[n])) for n in dealt if n != "environment"]
        output, _ = ended(environment)
        for agent in agents:
            ended(agent)
    return json.loads(output)


@contextmanager
def seated(ticket):
    """Dial as a ticket file says."""
    fields = json.loads(ticket.read_text())
    with zmq.Context() as context, context.socket(zmq.DEALER) as link:
        link.linger, link.rcvtimeo, link.routing_id = 0, 120_000, b"agent"
        if keys := fields["keys"]:
            link.curve_publickey = keys["public"].encode()
            link.curve_secretkey = keys["secret"].encode()
            link.curve_serverkey = keys["peer"].encode()
        with link.get_monitor_socket() as monitor:
            link.connect(fields["address"])
            yield Caller(link, monitor, fields["briefing"]["replicas"])


class Caller:
    """An agent that does only what it is told. `frames` has each frame that it got, once."""

    def __init__(self, link, monitor, replicas):
        self.link, self.monitor, self.replicas, self.frames = link, monitor, replicas, []

    def send(self, *fields):
        self.link.send(msgpack.packb(fields))

    def receive(self):
        while (frame := self.link.recv()) in self.frames:  # A slow test is sent repeats.
            pass
        self.frames.append(frame)
        return msgpack.unpackb(frame)

    def join(self):
        self.send("hello", 1, "test", 0)
        self.answer(self.receive())

    def answer(self, message):
        """Reply as the protocol asks, with one of the first two actions."""
        match message:
            case ["start" | "save", number, *_]:
                self.send("reply", number, 1, None)
            case ["step", number, _, [episode, *_]]:
                self.send("reply", number, 1, bytes([episode % 2]) * self.replicas)
