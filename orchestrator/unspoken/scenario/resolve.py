"""Checks a scenario as a whole, and turns it into a plan and a learner for each seat."""

import math
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unspoken.problems import build_problem
from unspoken.scenario.keys import (
    SEAT,
    Network,
    Scenario,
    Table,
    check_scenario,
    for_seat,
    names_of,
)
from unspoken.scenario.seats import build_seats
from unspoken.scenario.source import ScenarioSource
from unspoken.scenario.teams import SHARED_SEED, choose_learner, find_team
from unspoken.validation import shown, suggestion
from unspoken_environment.plan import EnvironmentTicket, Faults, Plan
from unspoken_environment.problem import Problem
from unspoken_protocol.messages import step_bytes
from unspoken_protocol.seats import Seat
from unspoken_protocol.seeds import derive_key
from unspoken_protocol.tickets import AgentTicket, Endpoint, Keys, LearnerChoice
from unspoken_runtime.errors import InputError
from unspoken_runtime.user_code.loading import require_no_import

REPLICAS = 64
CHECKPOINTS = 20
REPLAY_BYTES = 2**27
"""Checkpoints come often enough that the messages kept since the last stay below this."""
PACED_CHECKPOINT_S = 30


@dataclass(frozen=True)
class RunSpec:
    """A run that is ready to start, wherever its roles are to be."""

    source: ScenarioSource
    """With the seed, the team and the number of replicas filled in."""
    scenario: Scenario
    plan: Plan
    learners: tuple[LearnerChoice, ...]
    notes: tuple[str, ...]

    @property
    def breaks_silence(self) -> bool:
        shared = any(learner.algorithm == SHARED_SEED for learner in self.learners)
        return shared or len(self.plan.seats) == 1

    def environment_ticket(
        self, run: str, endpoints: Sequence[Endpoint], record: bool
    ) -> EnvironmentTicket:
        patience = self.scenario.recovery.patience_s
        return EnvironmentTicket(
            run=run, endpoints=tuple(endpoints), patience_s=patience, record=record, plan=self.plan
        )

    def agent_ticket(
        self, run: str, seat: int, address: str, keys: Keys | None = None
    ) -> AgentTicket:
        """Everything that an agent is ever handed, besides its messages."""
        briefing, learner = self.plan.seats[seat].briefing, self.learners[seat]
        owner = SHARED_SEED if learner.algorithm == SHARED_SEED else briefing.seat
        return AgentTicket(
            run=run,
            address=address,
            keys=keys,
            patience_s=self.scenario.recovery.patience_s,
            briefing=replace(briefing, key=derive_key(self.source.table["seed"], owner)),
            learner=learner,
            crashes=_crashes(self.scenario, briefing.seat),
        )


def resolve(source: ScenarioSource, build: Callable[[Table], Problem] = build_problem) -> RunSpec:
    """Check everything that can be checked without running a user's code, or raise InputError."""
    require_no_import()
    try:
        return _resolve(source, build)
    except InputError as error:
        raise InputError(f"{source.origin}: {error}") from None


def fresh_seed() -> int:
    return secrets.randbits(63)


def _resolve(source: ScenarioSource, build: Callable[[Table], Problem]) -> RunSpec:
    scenario = check_scenario(source.table)
    team = find_team(scenario.team)
    problem = build(scenario.environment)
    if len(problem.branches) > 1 and (team.central or team.leader == SHARED_SEED):
        raise InputError(f'team: "{scenario.team}" has too many joint actions to learn in a star')
    replicas = scenario.replicas or (1 if scenario.environment["kind"] == "live" else REPLICAS)
    seed = fresh_seed() if scenario.seed is None else scenario.seed
    seats = build_seats(problem, scenario, replicas, team.central)
    learners = [choose_learner(source.table, team, seat.briefing) for seat in seats]
    plan = Plan(
        problem=problem,
        seats=tuple(seats),
        key=derive_key(seed, "environment"),
        checkpoint_every=scenario.recovery.checkpoint_every
        or _checkpoint_interval(scenario, problem, seats),
        faults=tuple(_faults(scenario, seat) for seat in seats),
        tick_ms=scenario.tick_ms,
        crashes=_crashes(scenario, "environment"),
    )
    filled = {
        "episodes": scenario.episodes,
        "replicas": replicas,
        "seed": seed,
        "team": scenario.team,
    }
    table = filled | {k: v for k, v in source.table.items() if k not in (*filled, "sweep")}
    notes = (*source.notes, *problem.notes, *_check_roles(table, scenario, problem, seats))
    return RunSpec(
        replace(source, table=table),
        scenario,
        plan,
        _with_offered_actions(learners, problem),
        notes,
    )


def _faults(scenario: Scenario, seat: Seat) -> Faults:
    link = for_seat(Network, scenario.network, seat.name, "network")
    outages = tuple((outage.at_s, outage.at_s + outage.for_s) for outage in link.outages)
    return Faults(link.latency_ms, link.jitter_ms, link.drop, link.duplicate, outages)


def _crashes(scenario: Scenario, role: str) -> tuple[int, ...]:
    return tuple(crash.episode for crash in scenario.crash if crash.role in names_of(role))


def _checkpoint_interval(scenario: Scenario, problem: Problem, seats: list[Seat]) -> int:
    """Episodes between checkpoints. The leader sees this, so only its own public facts count."""
    leader = seats[0].briefing
    every = math.ceil(scenario.episodes / CHECKPOINTS)
    if scenario.tick_ms:  # Long enough for a follower to restart and catch up.
        return max(every, math.ceil(1000 * PACED_CHECKPOINT_S / scenario.tick_ms / leader.horizon))
    every = min(every, REPLAY_BYTES // (3 * len(seats) * leader.horizon * step_bytes(leader)))
    # Saving a large state takes longer than many steps do, so such a run saves less often.
    cells = problem.states * sum(map(problem.joint_actions, problem.branches))
    return max(every, 1, min(24 * cells, cells * leader.replicas // 40))


def _with_offered_actions(
    learners: list[LearnerChoice], problem: Problem
) -> tuple[LearnerChoice, ...]:
    """Tell the shared-seed baseline which joint actions exist, since it simulates every seat."""
    sharing = [learner.algorithm == SHARED_SEED for learner in learners]
    if not any(sharing):
        return tuple(learners)
    if not all(sharing) or len(learners) == 1 or len(problem.branches) > 1:
        raise InputError(
            f'"{SHARED_SEED}" must be the algorithm of every seat of a chain, or of none'
        )
    whole = not problem.models or problem.models[0].offered.all()
    offered = None if whole else np.flatnonzero(problem.models[0].offered).tolist()
    return tuple(replace(one, settings={**one.settings, "offered": offered}) for one in learners)


def _check_roles(
    table: Table, scenario: Scenario, problem: Problem, seats: list[Seat]
) -> list[str]:
    """Refuse a name that is no role here, and note each table that this team has no use for."""
    seated = {name for seat in seats for name in names_of(seat.name)}
    for crash in scenario.crash:
        if crash.role not in seated | {"environment"}:
            hint = suggestion(crash.role, ["environment", *sorted(seated)])
            raise InputError(f"crash.role: {shown(crash.role)} is not a role in this run{hint}")
        if crash.episode >= scenario.episodes:
            raise InputError(f"crash.episode: must be below {scenario.episodes}, the episodes")
    notes = []
    for place, section in (
        ("", table),
        ("network.", scenario.network),
        ("feedback.", scenario.feedback),
    ):
        for name in filter(SEAT.fullmatch, section):
            if name not in {*problem.seats, "follower", "central"}:
                raise InputError(
                    f"{place}{name}: no such seat; they are {', '.join(problem.seats)}"
                )
            if name not in seated:
                notes.append(f'[{place}{name}] is unused: team "{scenario.team}" has no such seat')
    return notes
