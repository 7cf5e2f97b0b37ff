"""Plays a cast run on this machine: as separate processes, or within this one."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from unspoken.casting import Cast
from unspoken.description import Description, Imports
from unspoken.folder import Folder
from unspoken.homes import catalogue_of, package_of
from unspoken.inputs import changed_imports, import_digests
from unspoken.scenario import names_of
from unspoken.supervisor import Role, Supervisor, require_supervision
from unspoken_environment.outcome import Outcome
from unspoken_environment.plan import EnvironmentTicket
from unspoken_protocol.errors import RunError
from unspoken_protocol.tickets import AgentTicket, Endpoint, encode_ticket, write_ticket

if TYPE_CHECKING:
    from unspoken_environment.run import Watcher

LONGEST_SOCKET_FOLDER = 60
"""A Unix socket's path may have about 100 bytes in all."""


def play(
    cast: Cast, description: Description, folder: Folder | None, watcher: "Watcher"
) -> Outcome:
    """Play in the description's mode, from the folder's last checkpoint if there is one.

    The outcome is left in the folder however the run ends, if the environment lives to write it.
    With no folder, nothing is kept.
    """
    if folder is None:
        if description.mode != "in-process":
            with tempfile.TemporaryDirectory(prefix="unspoken-") as scratch:
                return play(cast, description, Folder(Path(scratch)), watcher)
        outcomes: list[Outcome] = []
        _play_in_process(cast, description, None, watcher, outcomes.append)
        return outcomes[0]
    file = folder.outcome_file
    if description.mode == "in-process":
        _play_in_process(cast, description, folder, watcher, lambda outcome: outcome.write(file))
    else:
        _play_in_processes(cast, description, folder, watcher)
    return Outcome.read(file)


def load_learners(cast: Cast) -> None:
    """Raise the InputError, if any, that a seat would on loading a learner of the user's."""
    from unspoken_learning.agent import Agent

    for index, (seat, learner) in enumerate(zip(cast.plan.seats, cast.learners, strict=True)):
        if ":" in learner.algorithm:
            Agent(cast.agent_ticket("trial", index, ""), catalogue_of(seat.name), None, print)


def _play_in_processes(
    cast: Cast, description: Description, folder: Folder, watcher: "Watcher"
) -> None:
    require_supervision()
    short = len(tempfile.gettempdir().encode()) <= LONGEST_SOCKET_FOLDER
    with tempfile.TemporaryDirectory(prefix="unspoken-", dir=None if short else "/tmp") as private:
        environment, agents = _tickets(cast, description, folder, f"ipc://{private}")
        places = (folder.state("environment"), folder.outcome_file, folder.record)
        command = ["unspoken_environment", *(str(place.absolute()) for place in places)]
        same_code = partial(_require_same_imports, cast, import_digests(cast.source.table))
        roles = [
            Role(
                "environment",
                command,
                encode_ticket(environment),
                partial(same_code, "environment"),
            )
        ]
        for ticket in agents:
            seat = ticket.briefing.seat
            # The folder's own name might tell of the team or the follower, so it is not handed on.
            link = Path(private, "state", seat)
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(folder.state(seat).absolute())
            command = [package_of(seat), str(link)]
            roles.append(Role(seat, command, encode_ticket(ticket), partial(same_code, seat)))
        Supervisor(roles, cast.scenario.recovery.restarts, watcher).run()


def _require_same_imports(cast: Cast, before: Imports, role: str) -> None:
    """A new process would load the edited module, and one result would mix two programs."""
    for change in changed_imports(before, import_digests(cast.source.table)):
        if change.section in names_of(role):
            raise RunError(
                f"the {role} died, and is not started again, "
                f"since {change.file}, which its code imports, has changed during the run"
            )


def _play_in_process(
    cast: Cast,
    description: Description,
    folder: Folder | None,
    watcher: "Watcher",
    keep: Callable[[Outcome], None],
) -> None:
    """With no folder there are no checkpoints. `keep` gets the outcome however the run ends."""
    from unspoken_environment.agents import InProcess  # These load numba, which takes a while.
    from unspoken_environment.run import Run
    from unspoken_learning.agent import Agent

    def state(role: str) -> Path | None:
        return folder.state(role) if folder else None

    environment, tickets = _tickets(cast, description, folder, "inproc:/")
    agents = [
        Agent(replace(ticket, crashes=()), catalogue_of(seat.name), state(seat.name), watcher.say)
        for ticket, seat in zip(tickets, cast.plan.seats, strict=True)
    ]
    record = folder.record if folder and description.record else None
    run = Run(environment, state("environment"), record, watcher, linked=False)
    with run.kept_by(keep):
        run.play(InProcess([agent.apply for agent in agents]))


def _tickets(
    cast: Cast, description: Description, folder: Folder | None, prefix: str
) -> tuple[EnvironmentTicket, list[AgentTicket]]:
    addresses = [f"{prefix}/{seat.name}" for seat in cast.plan.seats]
    run, record = description.run, description.record
    environment = cast.environment_ticket(run, list(map(Endpoint, addresses)), record)
    agents = [cast.agent_ticket(run, seat, address) for seat, address in enumerate(addresses)]
    if folder and record:
        write_ticket(folder.record, "environment", environment)
        for ticket in agents:
            write_ticket(folder.record, ticket.briefing.seat, ticket)
    return environment, agents
