"""Runs across hosts: writes a ticket for each role, and plays the environment's."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import msgspec
import tomli_w
import zmq

from unspoken.launch import addresses
from unspoken.launch.memory import require_memory
from unspoken.launch.progress import Progress
from unspoken.report import run_page
from unspoken.results.description import Description, describe, installed_versions, storable
from unspoken.results.folder import RUNS, Folder, new_folder
from unspoken.results.run_result import RunResult
from unspoken.scenario.resolve import RunSpec
from unspoken_environment.outcome import Outcome
from unspoken_environment.plan import EnvironmentTicket
from unspoken_environment.transport.players import Players
from unspoken_protocol.tickets import (
    AgentTicket,
    Endpoint,
    Keys,
    decode_ticket,
    encode_ticket,
    write_ticket,
)
from unspoken_runtime.checkpoints import Checkpoints
from unspoken_runtime.errors import InputError

GUESSABLE_BELOW = 2**48
"""A seat can try every smaller seed against its own key. A fresh seed has 63 bits."""


@dataclass(frozen=True)
class _About:
    """What the environment's host needs in order to write a results folder."""

    scenario: str
    """As TOML, since a learner's setting may be `nan`."""
    description: Description
    agents: list[str]
    """The agents' tickets without their CURVE keys, for an audit."""


def write_tickets(
    spec: RunSpec, host: str, port: int, bind: str | None, out: Path, record: bool
) -> list[Path]:
    """Seats dial `host` on `port`, `port + 1`, ... Every call makes new keys."""
    seats = len(spec.plan.seats)
    dial = addresses.dialled(host, port, seats)
    listen = addresses.listened_at(bind or addresses.default_bind(host), port, seats)
    description = describe(spec, "hosts", record)
    if not description.resumable:
        raise InputError("a ticket cannot hold code that was given in Python; name its file")
    public, secret = _key_pair()
    endpoints, agents = [], []
    for seat in range(seats):
        own_public, own_secret = _key_pair()
        endpoints.append(Endpoint(listen[seat], Keys(public, secret, own_public)))
        keys = Keys(own_public, own_secret, public)
        agents.append(spec.agent_ticket(description.run, seat, dial[seat], keys))
    # A user's code goes to the environment's host only when an audit there is asked for.
    copies = [replace(one, keys=None) for one in agents if record or one.learner.source is None]
    scenario = tomli_w.dumps(storable(spec.source.table))
    about = _About(scenario, description, [encode_ticket(copy).decode() for copy in copies])
    spec = replace(spec, plan=replace(spec.plan, about=msgspec.to_builtins(about)))
    environment = spec.environment_ticket(description.run, endpoints, record)
    new_folder(out, "").chmod(0o700)
    return [write_ticket(out, "environment", environment)] + [
        write_ticket(out, ticket.briefing.seat, ticket) for ticket in agents
    ]


def cautions(spec: RunSpec) -> Iterator[str]:
    """What the scenario itself gives away, however well the tickets are kept."""
    if spec.breaks_silence:
        yield "this team is a baseline that breaks the information structure"
    if spec.source.table["seed"] < GUESSABLE_BELOW:
        yield "an agent could guess so small a seed from its key; leave it out for a fresh one"
    leaders, *others = (learner.source for learner in spec.learners)
    if leaders is not None and leaders in others:
        yield "the leader's ticket holds its whole file, and so a follower's code; use two files"


def play_environment(
    ticket: EnvironmentTicket,
    out: Path | None,
    state: Path | None = None,
    bind: str | None = None,
    resume_hint: str = "to go on, start each role's command again",
) -> RunResult:
    """Host the run. Started again with the same arguments, it goes on from its last checkpoint."""
    from unspoken_environment.hosting import host  # Loads numba, which writing tickets does not.

    if not ticket.plan.about:
        raise InputError("that ticket is from a local run; `unspoken tickets` writes one for hosts")
    about = msgspec.convert(ticket.plan.about, _About)
    scenario = tomllib.loads(about.scenario)
    description = replace(about.description, record=ticket.record)
    wrote, plays = description.versions.get("unspoken"), installed_versions()["unspoken"]
    if wrote != plays:
        description = description.noting(f"unspoken {wrote} wrote the tickets, and {plays} played")
    require_memory(ticket.plan, (), processes=1)
    ticket = replace(ticket, endpoints=_endpoints(ticket, bind))
    folder = _folder(out, description)
    state = state or folder.state("environment")
    results: list[RunResult] = []

    def keep(outcome: Outcome) -> None:
        played = description.with_players(players)
        folder.begin(scenario, played)  # First, so that no outcome is ever under the wrong names.
        outcome.write(folder.outcome_file)
        results.append(RunResult(scenario, played, outcome))

    with folder.locked():
        if folder.outcome_file.exists() and not (earlier := folder.load()).partial:
            return folder.write_results(earlier, run_page)  # Only the writing was cut short.
        players = Players(state, ticket.run)
        folder.begin(scenario, description.with_players(players))
        if ticket.record:
            _record_tickets(folder.record, ticket, about)
        try:
            with Progress(scenario, description, shown=True) as reporter:
                for seat, end in zip(ticket.plan.seats, ticket.endpoints, strict=True):
                    reporter.say(f"waiting for the {seat.name} at {end.address}")
                host(
                    ticket, state, folder.record if ticket.record else None, reporter, keep, players
                )
        except BaseException as error:
            if results:
                folder.write_results(results[0], run_page)
                error.add_note(f"the results so far are in {folder.path}; {resume_hint}")
            raise
        result = folder.write_results(results[0], run_page)
    if state.exists():  # One that is within the results folder has gone by now.
        Checkpoints(state, ticket.run, "environment").clear()
    return result


def _endpoints(ticket: EnvironmentTicket, bind: str | None) -> tuple[Endpoint, ...]:
    places = [end.address for end in ticket.endpoints]
    if bind:
        places = addresses.listened_at(bind, addresses.port_of(places[0]), len(places))
    return tuple(
        replace(end, address=addresses.resolved(place))
        for end, place in zip(ticket.endpoints, places, strict=True)
    )


def _folder(out: Path | None, description: Description) -> Folder:
    """The folder that this run has begun and not finished, or else a new one."""
    stem = f"{description.name[:100]}-{description.run}"
    candidates = [out] if out else (RUNS / (stem if n == 1 else f"{stem}-{n}") for n in count(1))
    for path in candidates:
        folder = Folder(path)
        if not folder.begun:
            break
        if (begun := folder.description()).run == description.run and begun.partial:
            if begun.record != description.record:
                how = "with" if begun.record else "without"
                raise InputError(f"the run in {path} began {how} --record, and must go on so")
            return folder
    return Folder(new_folder(path, stem))


def _record_tickets(record: Path, ticket: EnvironmentTicket, about: _About) -> None:
    keyless = tuple(replace(end, keys=None) for end in ticket.endpoints)
    write_ticket(record, "environment", replace(ticket, endpoints=keyless))
    for text in about.agents:
        agent = decode_ticket(text.encode(), AgentTicket, "the environment's copy")
        write_ticket(record, agent.briefing.seat, agent)


def _key_pair() -> tuple[str, str]:
    public, secret = zmq.curve_keypair()
    return public.decode(), secret.decode()
