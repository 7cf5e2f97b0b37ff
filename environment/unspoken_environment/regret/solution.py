"""Solves a known problem exactly, and prices every joint action in regret."""

from dataclasses import dataclass

import numpy as np

from unspoken_environment.problem import Model, Problem
from unspoken_runtime.arrays import Floats, Ints

TIE = 1e-9
"""Values nearer than this share of the reward range count as equal."""


@dataclass(frozen=True)
class Solution:
    value: float
    """What an episode is worth under optimal play; in a general-sum game, to the leader."""
    best: Ints
    """`[stage, state, level]`: an optimal action for each level."""
    gaps: tuple[Floats, ...]
    """`[stage, state, joint action, column]` for each branch: what each of its levels gives away.

    The levels' columns add up to `V*(s) - Q*(s, a, b)`. A general-sum game has one more: what the
    follower gives away of its own reward.
    """


def solve(problem: Problem) -> Solution:
    return _solve_star(problem) if problem.star else _solve_backwards(problem)


def mean_rewards(problem: Problem, model: Model, objective: int = 0) -> Floats:
    """Return `[stage or 1, state, joint action]`, with NaN for what is not offered."""
    return model.expected(model.reward[objective]).reshape(model.stages, problem.states, -1)


def users_means(problem: Problem) -> Floats:
    """Return `[state, choice]` mean rewards or costs, averaged over the stages."""
    means = [mean_rewards(problem, model).mean(axis=0) for model in problem.models]
    joined: Floats = np.concatenate(means, axis=-1)
    return -joined if problem.minimise else joined


def _solve_backwards(problem: Problem) -> Solution:
    (model,) = problem.models
    rewards = [mean_rewards(problem, model, who) for who in range(len(model.reward))]
    values = np.zeros((len(rewards), problem.states))
    states, gaps, best = np.arange(problem.states), [], []
    for stage in reversed(range(problem.horizon)):
        part = model.at_stage(stage)
        q = np.stack(
            [
                reward[stage % model.stages].ravel() + part.expected(value[part.next_state])
                for reward, value in zip(rewards, values, strict=True)
            ]
        )
        q = np.where(np.isnan(q), -np.inf, q).reshape(len(rewards), problem.states, *problem.sizes)
        tie = TIE * (problem.range[1] - problem.range[0])
        with np.errstate(invalid="ignore"):  # Where nothing is offered; no play gets there.
            joint, gap = _stackelberg(q[0], q[1], tie) if problem.general_sum else _together(q[0])
        values = q.reshape(len(rewards), problem.states, -1)[:, states, joint]
        gap[~np.isfinite(gap)] = 0
        gaps.append(gap.reshape(problem.states, -1, gap.shape[-1]))
        best.append(np.stack(np.unravel_index(joint, problem.sizes), axis=-1))
    return Solution(float(problem.start @ values[0]), np.stack(best[::-1]), (np.stack(gaps[::-1]),))


def _together(q: Floats) -> tuple[Ints, Floats]:
    """From `q[state, *levels]`, return the best joint action and each level's gap.

    A level's gap is the best value still within reach before it acts, less that after.
    """
    reach = [q.max(axis=tuple(range(done, q.ndim)), keepdims=True) for done in range(1, q.ndim + 1)]
    gaps = [np.broadcast_to(reach[d] - reach[d + 1], q.shape) for d in range(q.ndim - 1)]
    return q.reshape(len(q), -1).argmax(axis=1), np.stack(gaps, axis=-1)


def _stackelberg(leader: Floats, follower: Floats, tie: float) -> tuple[Ints, Floats]:
    """From both `[state, a, b]` values, return the strong Stackelberg pair and the gaps.

    The follower's ties fall in the leader's favour, and the leader's on its first such action.
    """
    attainable = follower.max(axis=2, keepdims=True)
    answered = np.where(follower >= attainable - tie, leader, -np.inf)
    row_value = answered.max(axis=2, keepdims=True)
    leaders_gap = np.broadcast_to(row_value.max(axis=1, keepdims=True) - row_value, leader.shape)
    gaps = np.stack([leaders_gap, row_value - leader, attainable - follower], axis=-1)
    return answered.reshape(len(leader), -1).argmax(axis=1), gaps


def _solve_star(problem: Problem) -> Solution:
    share = 1 / len(problem.models)
    tables = [
        mean_rewards(problem, model).reshape(problem.sizes[0], -1) for model in problem.models
    ]
    rows = share * np.sum([table.max(axis=1) for table in tables], axis=0)
    gaps = []
    for table in tables:
        leaders_gap = np.broadcast_to((rows.max() - rows)[:, None], table.shape)
        gap = share * np.stack([leaders_gap, table.max(axis=1, keepdims=True) - table], axis=-1)
        gaps.append(gap.reshape(1, 1, -1, 2))
    best = [rows.argmax(), *(table[rows.argmax()].argmax() for table in tables)]
    return Solution(float(rows.max()), np.array([[best]]), tuple(gaps))
