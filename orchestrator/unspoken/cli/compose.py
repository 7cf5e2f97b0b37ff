"""What the containers of `docker-compose.yml` run: `prepare` once, and then `play` in each role.

Each role has a volume that no other role mounts:

    ticket     root's, and readable by the role; a service that this run does not need has none
    results    the environment's only: the name of this run's folder under runs/
    state/     checkpoints, and what the role has failed with
    home/      compiled kernels and fonts, which outlast a run

The functions import what they need when they run, so that an agent loads no other role's code.
"""

import fcntl
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

import click
import jinja2

from unspoken.cli import main, options, roles
from unspoken.cli.printing import print_line, print_result
from unspoken_protocol.tickets import read_ticket
from unspoken_runtime.errors import InputError, LearnerError, RunError
from unspoken_runtime.files import write_text

ROLE_ID = 10001
"""The user and the group that the roles run as."""
HOST = Path("/host")
OWN_VOLUME = Path("/role")
VOLUMES = Path("/roles")
"""Every role's volume, under the name of its service."""
COMPOSE_FILE = HOST / "docker-compose.yml"
_SERVICES = """\
# Adds followers to docker-compose.yml, whose `follower` is the first.

{{ anchors }}
services:
  tickets:
    volumes: [{% for seat in seats %}"{{ seat }}:/roles/{{ seat }}", {% endfor %}]
  environment:
    networks: [{{ seats | join(", ") }}]
{%- for seat in seats %}
  {{ seat }}:
    <<: *role
    command: [play, follower]
    networks: [{{ seat }}]
    volumes: ["{{ seat }}:/role"]
{%- endfor %}

networks:
{%- for seat in seats %}
  {{ seat }}: { internal: true }
{%- endfor %}

volumes:
{%- for seat in seats %}
  {{ seat }}:
{%- endfor %}
"""


@click.command()
def prepare() -> None:
    """Give each role a fresh ticket, and the run a new folder."""
    try:
        for volume in VOLUMES.iterdir():
            _lock(volume, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print("a run is going on, so its tickets stay; `docker compose down` ends it")
        return
    try:
        words = shlex.split(os.environ["UNSPOKEN_OPTIONS"])
    except ValueError as error:
        raise InputError(f"UNSPOKEN_OPTIONS: {error}") from None
    _issue_tickets.main(words, prog_name="UNSPOKEN_OPTIONS", standalone_mode=False)


@click.command()
@click.argument("role", type=click.Choice(["environment", "leader", "follower"]))
def play(role: str) -> None:
    """Run a role's own command. Compose starts it again if it dies."""
    if not (OWN_VOLUME / "ticket").exists():
        print("this run has no seat for this container")
        return
    _lock(OWN_VOLUME, fcntl.LOCK_SH)
    # Compose restarts a role after any failure, but after a final error its peers have gone. A
    # learner's error is final only when it happens twice in a row.
    final_error, last_error = OWN_VOLUME / "state/verdict", OWN_VOLUME / "state/stumble"
    if final_error.exists():
        sys.exit(1)
    try:
        if role == "environment":
            _play_environment()
        else:
            roles.take_seat(role, OWN_VOLUME / "ticket", OWN_VOLUME / "state", patience=None)
    except (InputError, RunError) as error:
        repeated = last_error.exists() and last_error.read_text() == str(error)
        final = repeated or not isinstance(error, LearnerError)
        write_text(final_error if final else last_error, str(error))
        raise


@click.command()
@options.record
@options.overrides
def _issue_tickets(settings: dict[str, Any], record: bool) -> None:
    from unspoken.launch.hosts import cautions, write_tickets
    from unspoken.results.stored_scenario import open_scenario
    from unspoken.scenario.resolve import resolve

    try:
        spec = resolve(
            open_scenario(os.environ["UNSPOKEN_SCENARIO"], settings).overridden(settings)
        )
    except InputError as error:
        if "no such" in str(error).lower():
            error.add_note(
                "containers see only the folder UNSPOKEN_FILES (by default the project's), as "
                "/files; give paths relative to it"
            )
        raise
    seats = [seat.name for seat in spec.plan.seats]
    if not all((VOLUMES / _service(seat)).exists() for seat in seats):
        raise InputError(
            f"this run has {len(seats) - 1} followers, and each needs a container; start it with\n"
            f"    docker compose -f docker-compose.yml -f {_write_services(seats[2:])} up"
        )
    for stale in VOLUMES.glob("*/ticket"):
        stale.unlink()
    with tempfile.TemporaryDirectory() as scratch:
        for ticket in write_tickets(spec, "environment", 7700, None, Path(scratch), record):
            _prepare_volume(VOLUMES / _service(ticket.stem), ticket)
    results = _results_folder(spec.source.name)
    (VOLUMES / "environment/results").write_text(str(results))
    for note in cautions(spec):
        print_line(f"note: {note}")
    print(f"wrote fresh tickets; the results will be in {results}")


def _service(role: str) -> str:
    return "follower" if role in ("follower-1", "central") else role


def _write_services(seats: list[str]) -> Path:
    """Write a compose file that adds a container, a network and a volume for each seat."""
    anchors = COMPOSE_FILE.read_text().partition("\nservices:")[0].partition("\n\n")[2]
    with _in_runs() as (runs, owner):
        path = runs / f"followers-{len(seats) + 1}.yml"
        write_text(path, jinja2.Template(_SERVICES).render(anchors=anchors, seats=seats))
        os.chown(path, owner.st_uid, owner.st_gid)
    return path


def _prepare_volume(volume: Path, ticket: Path) -> None:
    shutil.rmtree(volume / "state", ignore_errors=True)
    for folder in (volume / "state", volume / "home"):
        folder.mkdir(exist_ok=True)
        os.chown(folder, ROLE_ID, ROLE_ID)
    copy = shutil.copyfile(ticket, volume / "ticket")
    os.chown(copy, 0, ROLE_ID)
    copy.chmod(0o440)


def _results_folder(name: str) -> Path:
    """Make a folder that the project's owner owns, and only the environment may also enter."""
    from unspoken.results.folder import new_folder

    with _in_runs() as (_, owner):
        folder = new_folder(None, name)
        os.chown(folder, owner.st_uid, ROLE_ID)
        folder.chmod(0o770)
    return folder


@contextmanager
def _in_runs() -> Iterator[tuple[Path, os.stat_result]]:
    """Work in the project's folder. Yield its `runs`, and a file's status that names its owner."""
    from unspoken.results.folder import RUNS

    owner = COMPOSE_FILE.stat()
    with chdir(HOST):
        if RUNS.stat().st_uid == 0:  # Docker made it.
            os.chown(RUNS, owner.st_uid, owner.st_gid)
        RUNS.chmod(RUNS.stat().st_mode | 0o011)
        yield RUNS, owner


def _play_environment() -> None:
    """Leave all that is in the results folder readable and removable by that folder's owner."""
    from unspoken.launch.hosts import play_environment
    from unspoken_environment.plan import EnvironmentTicket

    ticket = read_ticket(OWN_VOLUME / "ticket", EnvironmentTicket)
    results = Path((OWN_VOLUME / "results").read_text())
    os.umask(0)
    try:
        result = play_environment(ticket, results, resume_hint="the next `up` begins a new run")
        print_result(result, as_json=False)
    finally:
        for path in results.rglob("*"):
            if path.is_file() and path.stat().st_uid == ROLE_ID:
                path.chmod(0o644)


def _lock(volume: Path, how: int) -> None:
    """Lock a volume until this process ends."""
    fcntl.flock(os.open(volume, os.O_RDONLY), how)


if __name__ == "__main__":
    main.add_command(prepare)
    main.add_command(play)
    main(prog_name="unspoken")
