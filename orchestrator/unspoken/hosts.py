"""Runs across hosts: writes a ticket for each role, and plays the environment's."""

import ipaddress
import re
import signal
from dataclasses import replace
from itertools import count
from pathlib import Path

import msgspec
import zmq

from unspoken.casting import Cast
from unspoken.description import Description, describe, storable
from unspoken.folder import RUNS, Folder, new_folder
from unspoken.launching import write_ticket
from unspoken.memory import require_memory
from unspoken.progress import Progress
from unspoken.result import Result
from unspoken_environment.outcome import Outcome
from unspoken_environment.plan import EnvironmentTicket
from unspoken_protocol.checkpoints import Checkpoints
from unspoken_protocol.errors import InputError
from unspoken_protocol.tickets import Endpoint, Keys


def write_tickets(
    cast: Cast, host: str, port: int, bind: str | None, out: Path, record: bool
) -> list[Path]:
    """Seats dial `host` on `port`, `port + 1`, ... Every call makes new keys."""
    seats = cast.plan.seats
    if not 0 < port <= 2**16 - len(seats):
        raise InputError(f"--port: {len(seats)} seats need ports from {port} up, within 1 to 65535")
    description = describe(cast, "hosts", record)
    if not description.resumable:
        raise InputError("a ticket cannot hold code that was given in Python; name its file")
    public, secret = _key_pair()
    endpoints, agents = [], []
    for seat in range(len(seats)):
        own_public, own_secret = _key_pair()
        listen_at = _address(bind or _default_bind(host), port + seat)
        endpoints.append(Endpoint(listen_at, Keys(public, secret, own_public)))
        keys = Keys(own_public, own_secret, public)
        agents.append(cast.agent_ticket(description.run, seat, _address(host, port + seat), keys))
    about = {"scenario": storable(cast.source.table), "run": msgspec.to_builtins(description)}
    cast = replace(cast, plan=replace(cast.plan, about=about))
    environment = cast.environment_ticket(description.run, endpoints, record)
    new_folder(out, "").chmod(0o700)
    return [write_ticket(out, "environment", environment)] + [
        write_ticket(out, ticket.briefing.seat, ticket) for ticket in agents
    ]


def play_environment(
    ticket: EnvironmentTicket, out: Path | None, state: Path | None, bind: str | None
) -> Result:
    """Host the run. Started again with the same arguments, it goes on from its last checkpoint."""
    from unspoken_environment.hosting import host  # Loads numba, which writing tickets does not.

    if not ticket.plan.about:
        raise InputError("that ticket is from a local run; `unspoken tickets` writes one for hosts")
    scenario = ticket.plan.about["scenario"]
    description = msgspec.convert(ticket.plan.about["run"], Description)
    require_memory(ticket.plan, (), processes=1)
    if bind:
        moved = (
            replace(end, address=_address(bind, int(end.address.rpartition(":")[2])))
            for end in ticket.endpoints
        )
        ticket = replace(ticket, endpoints=tuple(moved))
    folder = _folder(out, description)
    state = state or folder.state("environment")
    results: list[Result] = []

    def keep(outcome: Outcome) -> None:
        outcome.write(folder.outcome_file)
        results.append(Result(scenario, description, outcome))

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with folder.held():
        if folder.outcome_file.exists() and not (earlier := folder.load()).partial:
            return folder.write_up(earlier)  # Only the writing was cut short; the agents have gone.
        folder.begin(scenario, description)
        if ticket.record:
            keyless = tuple(replace(end, keys=None) for end in ticket.endpoints)
            write_ticket(folder.record, "environment", replace(ticket, endpoints=keyless))
        try:
            with Progress(scenario, description, shown=True) as watcher:
                for seat, end in zip(ticket.plan.seats, ticket.endpoints, strict=True):
                    watcher.say(f"waiting for the {seat.name} at {end.address}")
                host(ticket, state, folder.record if ticket.record else None, watcher, keep)
        finally:
            results = [folder.write_up(result) for result in results]
    Checkpoints(state, ticket.run, "environment").clear()
    return results[0]


def _folder(out: Path | None, description: Description) -> Folder:
    """The folder that this run has begun and not finished, or else a new one."""
    stem = f"{description.name[:100]}-{description.run}"
    candidates = [out] if out else (RUNS / (stem if n == 1 else f"{stem}-{n}") for n in count(1))
    for path in candidates:
        folder = Folder(path)
        if not folder.begun:
            break
        if (begun := folder.description()).run == description.run and begun.partial:
            return folder
    return Folder(new_folder(path, stem))


def _key_pair() -> tuple[str, str]:
    public, secret = zmq.curve_keypair()
    return public.decode(), secret.decode()


def _address(host: str, port: int) -> str:
    host = host.strip("[]")
    if not re.fullmatch(r"[\w.*%-]+|[\w.%]*(:[\w.%]*){2,}", host):
        raise InputError(
            f"{host!r} is not a host: give a name or an IP address alone, with no port"
        )
    return f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}"


def _default_bind(host: str) -> str:
    """Loopback if the agents dial that. Otherwise every interface, as they may come by any."""
    if host == "localhost":
        return "127.0.0.1"
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return "0.0.0.0"
    return host if address.is_loopback else "0.0.0.0" if address.version == 4 else "::"
