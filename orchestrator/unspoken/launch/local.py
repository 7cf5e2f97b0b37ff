"""Plays a resolved run on this machine: as separate processes, or within this one."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from unspoken.launch.role_process import Role
from unspoken.launch.supervisor import Supervisor, require_supervision
from unspoken.results.description import Description, Imports
from unspoken.results.folder import Folder
from unspoken.results.stored_scenario import changed_imports, import_digests
from unspoken.scenario.catalogues import catalogue_of, package_of
from unspoken.scenario.keys import names_of
from unspoken.scenario.resolve import RunSpec
from unspoken_environment.outcome import Outcome
from unspoken_environment.plan import EnvironmentTicket
from unspoken_environment.progress import Reporter
from unspoken_protocol.tickets import AgentTicket, Endpoint, encode_ticket, write_ticket
from unspoken_runtime.errors import RunError

LONGEST_SOCKET_FOLDER = 60
"""A Unix socket's path may have about 100 bytes in all."""


def play(
    spec: RunSpec,
    description: Description,
    folder: Folder | None,
    reporter: Reporter,
    threads: int | None = None,
) -> Outcome:
    """Play in the description's mode, from the folder's last checkpoint if there is one.

    The outcome is left in the folder however the run ends, if the environment lives to write it.
    With no folder, nothing is kept. The compiled loop has `threads`, or else all that are allowed.
    """
    if folder is None:
        if description.mode != "in-process":
            with tempfile.TemporaryDirectory(prefix="unspoken-") as scratch:
                return play(spec, description, Folder(Path(scratch)), reporter)
        outcomes: list[Outcome] = []
        _play_in_process(spec, description, None, reporter, threads, outcomes.append)
        return outcomes[0]
    file = folder.outcome_file
    if description.mode == "in-process":
        _play_in_process(spec, description, folder, reporter, threads, lambda one: one.write(file))
    else:
        _play_in_processes(spec, description, folder, reporter)
    return Outcome.read(file)


def load_learners(spec: RunSpec) -> None:
    """Raise the InputError, if any, that a seat would on loading a learner of the user's."""
    from unspoken_learning.agent import Agent

    for index, (seat, learner) in enumerate(zip(spec.plan.seats, spec.learners, strict=True)):
        if ":" in learner.algorithm:
            Agent(spec.agent_ticket("trial", index, ""), catalogue_of(seat.name), None, print)


def _play_in_processes(
    spec: RunSpec, description: Description, folder: Folder, reporter: Reporter
) -> None:
    require_supervision()
    short = len(tempfile.gettempdir().encode()) <= LONGEST_SOCKET_FOLDER
    with tempfile.TemporaryDirectory(prefix="unspoken-", dir=None if short else "/tmp") as private:
        environment, agents = _tickets(spec, description, folder, f"ipc://{private}")
        places = (folder.state("environment"), folder.outcome_file, folder.record)
        command = ["unspoken_environment", *(str(place.absolute()) for place in places)]
        same_code = partial(_require_same_imports, spec, import_digests(spec.source.table))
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
        Supervisor(roles, spec.scenario.recovery.restarts, reporter).run()


def _require_same_imports(spec: RunSpec, before: Imports, role: str) -> None:
    """A new process would load the edited module, and one result would mix two programs."""
    for change in changed_imports(before, import_digests(spec.source.table)):
        if change.section in names_of(role):
            raise RunError(
                f"the {role} died, and is not started again, "
                f"since {change.file}, which its code imports, has changed during the run"
            )


def _play_in_process(
    spec: RunSpec,
    description: Description,
    folder: Folder | None,
    reporter: Reporter,
    threads: int | None,
    keep: Callable[[Outcome], None],
) -> None:
    """With no folder there are no checkpoints. `keep` gets the outcome however the run ends."""
    from unspoken_environment.agents import InProcess  # These load numba, which takes a while.
    from unspoken_environment.run import Run
    from unspoken_learning.agent import Agent
    from unspoken_runtime.kernels import allowed_threads

    def state(role: str) -> Path | None:
        return folder.state(role) if folder else None

    environment, tickets = _tickets(spec, description, folder, "inproc:/")
    agents = []
    for ticket, seat in zip(tickets, spec.plan.seats, strict=True):
        place = catalogue_of(seat.name), state(seat.name)
        agents.append(Agent(replace(ticket, crashes=()), *place, reporter.say, warm=False))
    record = folder.record if folder and description.record else None
    run = Run(environment, state("environment"), record, reporter, linked=False)
    with run.kept_by(keep):
        if all(agent.compiled for agent in agents) and not (record or spec.plan.problem.source):
            all_saves = spec.scenario.recovery.checkpoint_every is not None
            run.play_compiled(agents, threads or allowed_threads(), all_saves)
        else:
            for agent in agents:
                agent.compile()
            run.play(InProcess([agent.apply for agent in agents]))


def _tickets(
    spec: RunSpec, description: Description, folder: Folder | None, prefix: str
) -> tuple[EnvironmentTicket, list[AgentTicket]]:
    addresses = [f"{prefix}/{seat.name}" for seat in spec.plan.seats]
    run, record = description.run, description.record
    environment = spec.environment_ticket(run, list(map(Endpoint, addresses)), record)
    agents = [spec.agent_ticket(run, seat, address) for seat, address in enumerate(addresses)]
    if folder and record:
        write_ticket(folder.record, "environment", environment)
        for ticket in agents:
            write_ticket(folder.record, ticket.briefing.seat, ticket)
    return environment, agents
