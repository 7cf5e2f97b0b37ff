"""Builds the outcome of a run, finished or not."""

import numpy as np

from unspoken_environment.outcome import Facts, Outcome
from unspoken_environment.problem import Problem
from unspoken_environment.regret.solution import TIE, users_means
from unspoken_environment.regret.tracker import RegretTracker
from unspoken_environment.run_stats import RunStats
from unspoken_runtime.arrays import Flags, Ints, NamedArrays


def build_outcome(
    problem: Problem,
    tracker: RegretTracker,
    stats: RunStats,
    incidents: dict[str, dict[str, int]],
    resumed_from: int | None,
) -> Outcome:
    snapshot, solution, points = tracker.snapshot, tracker.solution, tracker.points
    sign = -1 if problem.minimise else 1
    signs = np.array([[sign if name == "reward" else 1] for name in snapshot.totals])
    late = tracker.late_plays
    known: NamedArrays = {}
    optimal: list[Flags] = []
    if solution is not None:
        tie = TIE * (problem.range[1] - problem.range[0])
        optimal = [np.asarray((np.abs(gaps) <= tie).all(axis=-1)) for gaps in solution.gaps]
        if problem.is_bandit:  # Only there can a joint action be not on offer.
            pairs = zip(optimal, problem.models, strict=True)
            optimal = [flags & model.offered for flags, model in pairs]
        known["means"], known["best"] = users_means(problem), solution.best
        known["optimal"] = np.concatenate(optimal, axis=-1)
    if problem.is_bandit:
        final = _final_joint_actions(problem, late, snapshot.last_joint)
        known["final_actions"] = _by_level(problem, final)
        if optimal:
            ended = [flags[0, 0, joint] for flags, joint in zip(optimal, final, strict=True)]
            known["ended_on_best"] = np.all(ended, axis=0)
            outcomes = np.concatenate([np.diff(model.first) for model in problem.models])
            known["optimal_outcomes"] = outcomes[known["optimal"][0, 0]]
        late = late.sum(axis=0)
    facts = Facts(
        levels=problem.levels,
        seats=problem.seats,
        branches=problem.branches,
        state_labels=problem.state_labels or tuple(map(str, range(problem.states))),
        end_state=problem.end_state,
        moves=problem.moves,
        horizon=problem.horizon,
        minimise=problem.minimise,
        optimal_value=None if solution is None else sign * solution.value,
        series=tuple(snapshot.totals),
        episodes=snapshot.episodes,
        seconds=stats.seconds,
        resumed_from=resumed_from,
        incidents=incidents,
    )
    return Outcome(
        facts=facts,
        totals=signs * np.stack(list(snapshot.totals.values())),
        digests=snapshot.digests,
        points=np.array(points, np.int64),
        mean=signs * tracker.mean[:, : len(points)],
        variance=tracker.variance[:, : len(points)],
        window_ends=np.array(tracker.window_ends),
        plays=tracker.plays,
        late_plays=late.reshape(problem.horizon, problem.states, -1),
        latency=stats.latency,
        **known,
    )


def _final_joint_actions(problem: Problem, late: Ints, latest: Ints) -> list[Ints]:
    """For each branch: the leader's favourite action in a star, then the favourite under it."""
    if not late.any():  # The run stopped before its last tenth.
        return list(latest)
    if len(latest) == 1:
        return [late.argmax(axis=1)]
    ends = np.cumsum([problem.joint_actions(levels) for levels in problem.branches])
    parts = np.split(late, ends[:-1], axis=1)
    tables = [counts.reshape(len(counts), problem.sizes[0], -1) for counts in parts]
    row = tables[0].sum(axis=2).argmax(axis=1)
    return [row * t.shape[2] + t[np.arange(len(row)), row].argmax(axis=1) for t in tables]


def _by_level(problem: Problem, joint: list[Ints]) -> Ints:
    actions = np.zeros((len(joint[0]), len(problem.levels)), np.int64)
    for levels, numbers in zip(problem.branches, joint, strict=True):
        sizes = [problem.sizes[level] for level in levels]
        actions[:, list(levels)] = np.stack(np.unravel_index(numbers, sizes), axis=1)
    return actions
