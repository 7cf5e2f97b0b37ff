"""Lays out the seats of a run, and decides what each is told."""

import math
from dataclasses import replace

import numpy as np

from unspoken.scenario.keys import FeedbackKeys, Scenario, for_seat
from unspoken_environment.problem import Problem
from unspoken_protocol.contract import Briefing
from unspoken_protocol.seats import Seat
from unspoken_runtime.errors import InputError


def build_seats(problem: Problem, scenario: Scenario, replicas: int, central: bool) -> list[Seat]:
    """Return the seats in the order in which they act. No briefing has its key yet."""
    public = Briefing(
        key="",
        actions=0,
        states=problem.states,
        horizon=problem.horizon,
        episodes=scenario.episodes,
        replicas=replicas,
        first_replica=scenario.first_replica,
        stationary=problem.stationary,
        shared_objective=not problem.general_sum,
        range=problem.range,
    )
    arrange = _central if central else _star if problem.star else _chain
    return [_with_feedback(seat, problem, scenario) for seat in arrange(problem, public)]


def _chain(problem: Problem, public: Briefing) -> list[Seat]:
    sizes = problem.sizes
    return [
        Seat(
            briefing=replace(
                public,
                seat=name,
                actions=sizes[level],
                above=sizes[:level],
                below=sizes[level + 1 :],
                offers=_offers(problem, math.prod(sizes[:level]), sizes[level]),
            ),
            sees=tuple(range(level)),
            objective=level if problem.general_sum else 0,
        )
        for level, name in enumerate(problem.seats)
    ]


def _star(problem: Problem, public: Briefing) -> list[Seat]:
    rows, *columns = problem.sizes
    leader = replace(public, actions=rows, below=tuple(columns), side_by_side=len(columns) > 1)
    followers = [
        Seat(
            briefing=replace(public, seat=name, actions=columns[branch], above=(rows,)),
            sees=(0,),
            branches=(branch,),
        )
        for branch, name in enumerate(problem.seats[1:])
    ]
    return [Seat(briefing=leader, branches=tuple(range(len(columns)))), *followers]


def _central(problem: Problem, public: Briefing) -> list[Seat]:
    joint = math.prod(problem.sizes)
    offers = _offers(problem, 1, joint)
    briefing = replace(public, seat="central", actions=joint, offers=offers, shared_objective=True)
    return [Seat(briefing=briefing)]


def _offers(problem: Problem, prefixes: int, actions: int) -> tuple[tuple[int, ...], ...] | None:
    if not problem.models or (offered := problem.models[0].offered).all():
        return None
    counts = offered.reshape(prefixes, actions, -1).sum(axis=2)
    return tuple(map(tuple, counts.tolist()))


def _with_feedback(seat: Seat, problem: Problem, scenario: Scenario) -> Seat:
    feedback = for_seat(FeedbackKeys, scenario.feedback, seat.name, "feedback")
    noise, sigma = problem.noise, problem.sigma
    if feedback.noise or feedback.sigma:
        if problem.source:
            raise InputError("feedback.noise: rewards that come from code arrive as they are")
        noise, sigma = feedback.noise or "gaussian", feedback.sigma or 0.0
    # What the agent is told of the noise describes the rewards as they reach it.
    averaged = len(seat.branches)
    varies = (noise == "none" and problem.noise == "bounded") or (
        noise == "bernoulli" and averaged > 1
    )
    totals_only = feedback.totals_only and problem.horizon > 1
    least, most = feedback.delays
    never = seat.briefing.episodes  # Feedback this late does not arrive within the run.
    briefing = replace(
        seat.briefing,
        noise="bounded" if varies else noise,
        sigma=sigma / math.sqrt(averaged),
        totals_only=totals_only,
        stationary=seat.briefing.stationary and not totals_only,
        max_delay=most if least < most else min(most, never),
        lossy=feedback.loss > 0,
        misses=feedback.miss > 0 and bool(seat.sees),
    )
    if briefing.misses and briefing.offers and not np.any(briefing.allowed[-1]):
        raise InputError(
            f"feedback.miss: the {seat.name} has no action that is on offer under every earlier "
            "one, so it could not act after a miss"
        )
    return replace(
        seat,
        briefing=briefing,
        noise=noise,
        sigma=sigma,
        min_delay=min(least, briefing.max_delay),
        loss=feedback.loss,
        miss=feedback.miss * briefing.misses,
        deadline_ms=feedback.deadline_ms,
    )
