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
class AuditFinding:
    check: Literal["structure", "ticket", "fields", "rerun", "replay"]
    role: str
    verdict: Literal["passed", "failed", "skipped"]
    detail: str


def audit(
    folder: str | os.PathLike[str], replay: bool = True, run_code: bool = False
) -> Iterator[AuditFinding]:
    """Yield the findings one by one. A user's code is run only with `run_code`.

    Raises:
        InputError: The folder holds no recorded run.
    """
    record = open_record(Path(folder))
    seats = record.ticket.plan.seats
    yield AuditFinding("structure", "environment", *_run_check(partial(check_seats, record)))
    for seat in seats:
        yield AuditFinding("ticket", seat.name, *_run_check(partial(check_ticket, record, seat)))
        yield AuditFinding("fields", seat.name, *_run_check(partial(check_fields, record, seat)))
    yield AuditFinding("rerun", "environment", *_run_check(partial(rerun_environment, record)))
    for seat in seats:
        check = partial(replay_agent, record, seat, run_code) if replay else _replay_not_wanted
        yield AuditFinding("replay", seat.name, *_run_check(check))


def _run_check(check: Callable[[], str]) -> tuple[Literal["passed", "failed", "skipped"], str]:
    try:
        return "passed", check()
    except CannotCheckError as reason:
        return "skipped", str(reason)
    except (InputError, RunError) as fault:
        return "failed", str(fault)


def _replay_not_wanted() -> str:
    raise CannotCheckError("no learner was replayed, as asked")
