"""Turns the account of a run, finished or not, into its outcome."""

import numpy as np

from unspoken_environment.account import Account
from unspoken_environment.outcome import Facts, Outcome
from unspoken_environment.problem import Problem
from unspoken_environment.solution import TIE, mean_rewards
from unspoken_environment.tally import Tally
from unspoken_protocol.arrays import Flags, Ints, NamedArrays


def close_account(
    problem: Problem,
    account: Account,
    tally: Tally,
    incidents: dict[str, dict[str, int]],
    resumed_from: int | None,
) -> Outcome:
    standing, solution, points = account.standing, account.solution, account.points
    sign = -1 if problem.minimise else 1
    signs = np.array([[sign if name == "reward" else 1] for name in standing.totals])
    late = [ledger.late for ledger in account.ledgers]
    known: NamedArrays = {}
    optimal: list[Flags] = []
    if solution is not None:
        tie = TIE * (problem.range[1] - problem.range[0])
        means = [mean_rewards(problem, model).mean(axis=0) for model in problem.models]
        optimal = [
            (np.abs(gaps) <= tie).all(axis=-1) & ~np.isnan(mean)
            for gaps, mean in zip(solution.gaps, means, strict=True)
        ]
        known["means"], known["best"] = sign * np.concatenate(means, axis=-1), solution.best
        known["optimal"] = np.concatenate(optimal, axis=-1)
    if problem.is_bandit:
        final = _final_joint_actions(problem, late, standing.last_joint)
        known["final_actions"] = _by_level(problem, final)
        if optimal:
            ended = [flags[0, 0, joint] for flags, joint in zip(optimal, final, strict=True)]
            known["ended_on_best"] = np.all(ended, axis=0)
            outcomes = np.concatenate([np.diff(model.first) for model in problem.models])
            known["optimal_outcomes"] = outcomes[known["optimal"][0, 0]]
        late = [counts.sum(axis=0) for counts in late]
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
        series=tuple(standing.totals),
        episodes=standing.episodes,
        seconds=tally.seconds,
        resumed_from=resumed_from,
        incidents=incidents,
    )
    return Outcome(
        facts=facts,
        totals=signs * np.stack(list(standing.totals.values())),
        digests=standing.digests,
        points=np.array(points, np.int64),
        mean=signs * account.mean[:, : len(points)],
        variance=account.variance[:, : len(points)],
        window_ends=np.array(account.window_ends),
        plays=np.concatenate([ledger.plays for ledger in account.ledgers], axis=-1),
        late_plays=np.concatenate(late, axis=-1).reshape(problem.horizon, problem.states, -1),
        latency=tally.latency,
        **known,
    )


def _final_joint_actions(problem: Problem, late: list[Ints], latest: list[Ints]) -> list[Ints]:
    """For each branch: the leader's favourite action in a star, then the favourite under it."""
    if not late[0].any():  # The run stopped before its last tenth.
        return latest
    if len(late) == 1:
        return [late[0].argmax(axis=1)]
    tables = [counts.reshape(len(counts), problem.sizes[0], -1) for counts in late]
    row = tables[0].sum(axis=2).argmax(axis=1)
    return [row * t.shape[2] + t[np.arange(len(row)), row].argmax(axis=1) for t in tables]


def _by_level(problem: Problem, joint: list[Ints]) -> Ints:
    actions = np.zeros((len(joint[0]), len(problem.levels)), np.int64)
    for levels, numbers in zip(problem.branches, joint, strict=True):
        sizes = [problem.sizes[level] for level in levels]
        actions[:, list(levels)] = np.stack(np.unravel_index(numbers, sizes), axis=1)
    return actions
