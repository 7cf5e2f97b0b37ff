"""Checks who was wired to whom, what each agent was handed, and which fields it was sent."""

from dataclasses import fields, replace
from pathlib import Path

from unspoken.audit.record import Record
from unspoken.scenario.keys import check_scenario, layers, names_of
from unspoken.scenario.seats import build_seats
from unspoken.scenario.teams import SHARED_SEED
from unspoken_protocol.messages import Reply
from unspoken_protocol.seats import Seat
from unspoken_protocol.seeds import derive_key
from unspoken_runtime.errors import RunError

BASELINE = "this baseline breaks the information structure on purpose"


def check_seats(record: Record) -> str:
    """Each seat sees the seats above it and no others, and is told what the scenario says."""
    plan, scenario = record.ticket.plan, check_scenario(record.scenario)
    if len(plan.seats) == 1:
        raise RunError(f"one learner chooses every action; {BASELINE}")
    for place, seat in enumerate(plan.seats):
        above = tuple(range(min(place, 1) if plan.problem.star else place))
        if seat.sees != above:
            raise RunError(f"the {seat.name} sees seats {seat.sees}, and may see {above}")
    expected = build_seats(plan.problem, scenario, plan.replicas, central=False)
    if len(expected) != len(plan.seats):
        raise RunError(f"there are {len(plan.seats)} seats, and the problem has {len(expected)}")
    for seat, correct in zip(plan.seats, expected, strict=True):
        if name := _first_difference(seat.briefing, correct.briefing) or _first_difference(
            seat, correct
        ):
            raise RunError(f"the {seat.name}'s `{name}` does not follow from the scenario")
    if plan.key != derive_key(str(scenario.seed), "environment"):
        raise RunError("the environment's key does not follow from the seed")
    return f"{len(plan.seats)} seats, each seeing only those above it"


def check_ticket(record: Record, seat: Seat) -> str:
    """A ticket has the public facts, and the seat's own key and settings."""
    ticket = record.ticket_of(seat)
    if ticket.learner.algorithm == SHARED_SEED:
        raise RunError(f"every seat has the same random key; {BASELINE}")
    if ticket.run != record.ticket.run:
        raise RunError("it is from another run")
    key = derive_key(str(record.scenario.get("seed")), seat.name)
    if name := _first_difference(ticket.briefing, replace(seat.briefing, key=key)):
        raise RunError(f"its briefing's `{name}` is not that of this seat")
    substituted = seat.name in record.description.substituted
    if not substituted and Path(ticket.learner.algorithm).name != record.learner_of(seat):
        raise RunError(f"its learner is not {record.learner_of(seat)}, which the results name")
    scenario, names = check_scenario(record.scenario), names_of(seat.name)
    if ticket.crashes != tuple(crash.episode for crash in scenario.crash if crash.role in names):
        raise RunError("its `crashes` are not those that the scenario gives this seat")
    if ticket.patience_s != scenario.recovery.patience_s:
        raise RunError("its `patience_s` is not the scenario's")
    own = [layer for _, layer in layers(record.scenario, seat.name)]
    for name, value in ticket.learner.settings.items():
        if not any(name in layer and _same(layer[name], value) for layer in own):
            raise RunError(f"its setting `{name}` is not one that the scenario gives this seat")
    return "the public facts, and its own key and settings"


def check_fields(record: Record, seat: Seat) -> str:
    """Reading a transcript refuses any field that the seat's briefing does not provide for."""
    sent = sum(not isinstance(message, Reply) for message in record.messages(seat))
    return f"{sent:,} messages, with only the fields allowed for this seat"


def _first_difference(found: object, expected: object) -> str | None:
    names = [field.name for field in fields(expected)]  # type: ignore[arg-type]
    return next((name for name in names if getattr(found, name) != getattr(expected, name)), None)


def _same(one: object, other: object) -> bool:
    return one == other or str(one) == str(other)  # As text, nan equals nan.
