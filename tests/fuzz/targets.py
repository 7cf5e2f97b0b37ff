"""The readers under test. Each target sets up in the working folder and returns one trial.

A trial draws a damaged input and hands it over. It may return, or raise one of our own errors.
"""

import json
import shutil
import tomllib
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import msgpack
import tomli_w

import unspoken
from fuzz.mutations import damaged_archive, damaged_bytes, damaged_document
from interrupting import interrupted_at
from structures import STRUCTURES, write_scenario
from unspoken.launch.hosts import write_tickets
from unspoken.launch.memory import require_memory
from unspoken.problems.builtin import SCENARIOS
from unspoken.report import run_page
from unspoken.scenario.catalogues import catalogue_of
from unspoken.scenario.resolve import resolve
from unspoken.scenario.source import open_source
from unspoken_environment.agents import InProcess
from unspoken_environment.game import Game, Observers
from unspoken_environment.plan import EnvironmentTicket
from unspoken_environment.transport.overlap import Overlapped
from unspoken_environment.worlds.world import Setup
from unspoken_learning.agent import Agent
from unspoken_protocol.channel import Channel, RoundTrips
from unspoken_protocol.codec import Codec
from unspoken_protocol.inbox import Inbox
from unspoken_protocol.messages import VERSION, End, Failure, Hello, Refusal, Reply, Start
from unspoken_protocol.tickets import AgentTicket, read_ticket

KINDS = ("chain", "star", "general-sum", "mdp", "late-lost-missed")
EVERY_KEY = {
    "first_replica": 1,
    "team": "paper",
    "tick_ms": 5,
    "leader": {"algorithm": "paper", "c": 1.0, "delta": 0.1},
    "network": {"drop": 0.1, "follower": {"jitter_ms": 1, "outages": [{"at_s": 1, "for_s": 1}]}},
    "feedback": {"delay": [0, 2], "loss": 0.1, "follower": {"miss": 0.1, "deadline_ms": 5}},
    "crash": [{"role": "leader", "episode": 1}],
    "recovery": {"patience_s": 1, "restarts": 1, "checkpoint_every": 2},
}
damaged_json = partial(damaged_document, loads=json.loads, dumps=json.dumps, extras=[None])
damaged_toml = partial(
    damaged_document, loads=lambda data: tomllib.loads(data.decode()), dumps=tomli_w.dumps
)
damaged_frame = partial(
    damaged_document, loads=msgpack.unpackb, dumps=msgpack.packb, extras=[None, b"", b"\xff" * 5]
)


def wire():
    """Frames go through the decoder, the state machine and on into the real learners."""
    links = [link for kind in KINDS for link in _conversations(write_scenario(kind))]

    def trial(rng):
        ticket, frames = rng.choice(links)
        codec = Codec(ticket.briefing)
        inbox, channel = Inbox(_agent(ticket).apply, ""), Channel(codec, 0, 0, RoundTrips(1))
        assert inbox.hello(0.0).session == 0, "the recorded Start would not be obeyed"
        channel.greet(Hello(VERSION, "t", 0))
        channel.outgoing(0.0)
        victim = rng.randrange(len(frames))
        for index, (inward, frame) in enumerate(frames):
            heard = damaged_frame(rng, frame) if index == victim else frame
            if not inward:
                if not isinstance(message := codec.decode_to_agent(heard), End | Refusal):
                    inbox.receive(message)
                if hasattr(true := codec.decode_to_agent(frame), "view"):
                    channel.post(true)
            elif isinstance(message := codec.decode_to_environment(heard), Reply):
                channel.acknowledge(message, 0.0)
            elif isinstance(message, Hello):
                channel.greet(message)
            channel.outgoing(0.0)

    return trial


def tickets():
    """A ticket that is accepted makes its learner, unless it brings code. Nothing is dialled."""
    files = []
    for kind in KINDS:
        spec = resolve(open_source(write_scenario(kind, **EVERY_KEY)))
        files += write_tickets(spec, "127.0.0.1", 7700, None, Path(kind), False)

    def trial(rng):
        file, copy = rng.choice(files), Path("damaged.ticket")
        copy.write_bytes(damaged_json(rng, file.read_bytes()))
        if file.stem == "environment":
            read_ticket(copy, EnvironmentTicket)
        elif not (ticket := read_ticket(copy, AgentTicket)).learner.source:
            _agent(ticket).apply(Start(0, 1, 0))

    return trial


def scenarios():
    """A scenario that is accepted, and small, is played for a few episodes."""
    texts = [
        write_scenario(kind, **keys).read_bytes() for kind in STRUCTURES for keys in ({}, EVERY_KEY)
    ]
    texts += [
        tomli_w.dumps(entry.scenario | {"replicas": 2, "seed": 1}).encode()
        for entry in SCENARIOS.values()
    ]

    def trial(rng):
        (file := Path("damaged.toml")).write_bytes(damaged_toml(rng, rng.choice(texts)))
        spec = resolve(open_source(file))
        require_memory(spec.plan, spec.learners, 1)
        delay = max(seat.briefing.max_delay for seat in spec.plan.seats)
        if max(spec.plan.replicas, spec.plan.problem.horizon, delay) <= 200:
            unspoken.run(file, episodes=3, in_process=True).summary()

    return trial


def checkpoints():
    """A run is resumed with one of its stored files damaged."""
    folders = [interrupted(kind) for kind in KINDS]

    def trial(rng):
        folder = _copy(rng.choice(folders))
        files = [*sorted(folder.glob("state/*/*.8.npz")), folder / "run.json"]
        _damage(rng, rng.choice([*files * 3, *sorted(folder.glob("state/*/*.[pr]*"))]))
        with patch("unspoken.report.run_page", lambda result: ""):
            unspoken.resume(folder)

    return trial


def results():
    """A results folder with one file damaged is loaded, summed up and made into a page."""
    runs = [unspoken.run(write_scenario(k), in_process=True, out=k, report=False) for k in KINDS]

    def trial(rng):
        folder = _copy(rng.choice(runs).folder)
        _damage(rng, folder / rng.choice(["run.json", "scenario.toml", "results.npz"]))
        result = unspoken.load(folder)
        json.dumps(result.summary())
        run_page(result)

    return trial


TARGETS = {target.__name__: target for target in (wire, tickets, scenarios, checkpoints, results)}


def _agent(ticket):
    return Agent(ticket, catalogue_of(ticket.briefing.seat), None, print)


def _conversations(scenario):
    """For each seat: its ticket, and the frames of three episodes with their directions."""
    spec = resolve(open_source(scenario))
    dealt = [spec.agent_ticket("run", seat, "") for seat in range(len(spec.learners))]
    heard = [[] for _ in dealt]

    def tapped(ticket, frames):
        agent, codec = _agent(ticket), Codec(ticket.briefing)

        def apply(message):
            actions = agent.apply(message)
            frames.append((False, codec.encode(message)))
            if actions is not None or isinstance(message, Start):
                frames.append((True, codec.encode(Reply(message.number, 1, actions))))
            return actions

        frames += [(True, codec.encode(m)) for m in (Hello(VERSION, "t", 0), Failure("x", True))]
        return apply

    game, agents = (
        Game(Setup(spec.plan, None)),
        InProcess(list(map(tapped, dealt, heard, strict=False))),
    )
    agents.start(0, [0] * len(dealt))
    game.play(range(3), Overlapped(agents, spec.plan, game.seats, print), Observers())
    return zip(dealt, heard, strict=True)


def interrupted(kind):
    scenario = write_scenario(kind, episodes=12, recovery={"checkpoint_every": 4})
    with interrupted_at(10), suppress(KeyboardInterrupt):
        unspoken.run(scenario, in_process=True, out=kind, report=False)
    return Path(kind)


def _copy(folder):
    shutil.rmtree("copy", ignore_errors=True)
    return shutil.copytree(folder, Path("copy"))


def _damage(rng, file):
    kinds = {".npz": damaged_archive, ".json": damaged_json, ".toml": damaged_toml}
    file.write_bytes(kinds.get(file.suffix, damaged_bytes)(rng, file.read_bytes()))
