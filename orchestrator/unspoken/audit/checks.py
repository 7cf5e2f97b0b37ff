"""Checks a recorded run for leaks. `docs/silence.md` says what each check shows."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from unspoken.audit.record import CannotCheckError, open_record
from unspoken.audit.replay import replay_agent
from unspoken.audit.rerun import rerun_environment
from unspoken.audit.structure import check_fields, check_seats, check_ticket
from unspoken_runtime.errors import InputError, RunError


@dataclass(frozen=True)
class Finding:
    check: Literal["structure", "ticket", "fields", "rerun", "replay"]
    role: str
    verdict: Literal["passed", "failed", "skipped"]
    detail: str


def audit(
    folder: str | os.PathLike[str], replay: bool = True, run_code: bool = False
) -> Iterator[Finding]:
    """Yield the findings one by one. Only with `run_code` is any code of a user's run.

    Raises:
        InputError: The folder holds no recorded run.
    """
    record = open_record(Path(folder))
    seats = record.ticket.plan.seats
    yield Finding("structure", "environment", *_tried(partial(check_seats, record)))
    for seat in seats:
        yield Finding("ticket", seat.name, *_tried(partial(check_ticket, record, seat)))
        yield Finding("fields", seat.name, *_tried(partial(check_fields, record, seat)))
    yield Finding("rerun", "environment", *_tried(partial(rerun_environment, record)))
    for seat in seats:
        check = partial(replay_agent, record, seat, run_code) if replay else _declined
        yield Finding("replay", seat.name, *_tried(check))


def _tried(check: Callable[[], str]) -> tuple[Literal["passed", "failed", "skipped"], str]:
    try:
        return "passed", check()
    except CannotCheckError as reason:
        return "skipped", str(reason)
    except (InputError, RunError) as fault:
        return "failed", str(fault)


def _declined() -> str:
    raise CannotCheckError("no learner was replayed, as asked")
