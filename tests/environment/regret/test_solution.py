from itertools import product

import numpy as np
import pytest

from unspoken.problems import build_problem
from unspoken_environment.regret.solution import solve

STATES, ROWS, COLUMNS, HORIZON = 2, 2, 2, 3


def tiny_mdp(seed, staged, **more):
    rng = np.random.default_rng(seed)
    shape = (HORIZON,) * staged + (STATES, ROWS, COLUMNS)
    arrays = {
        "transitions": rng.dirichlet(np.ones(STATES), shape),
        "rewards": rng.random(shape),
        "start": rng.dirichlet(np.ones(STATES)),
    } | {name: rng.random(shape) for name in more}
    np.savez("tiny.npz", **arrays)
    problem = build_problem({"kind": "mdp", "file": "tiny.npz", "horizon": HORIZON})
    if not staged:
        arrays |= {name: np.stack([a] * HORIZON) for name, a in arrays.items() if name != "start"}
    return problem, arrays


def walk(arrays, policy, payoff):
    """The expected sum of `payoff[stage, state, a, b]` under `policy[stage][state]`, a pair."""
    chance, total = arrays["start"], 0.0
    for stage in range(HORIZON):
        cells = [(stage, state, *policy[stage][state]) for state in range(STATES)]
        total += sum(p * payoff[cell] for p, cell in zip(chance, cells, strict=True))
        chance = sum(p * arrays["transitions"][cell] for p, cell in zip(chance, cells, strict=True))
    return total


def every_policy():
    pairs = list(product(range(ROWS), range(COLUMNS)))
    return product(product(pairs, repeat=STATES), repeat=HORIZON)


@pytest.mark.parametrize(("seed", "staged"), [(0, False), (1, True), (2, True)])
def test_the_optimum_is_that_of_the_best_of_all_policies(seed, staged):
    problem, arrays = tiny_mdp(seed, staged)
    solution = solve(problem)
    best = max(walk(arrays, policy, arrays["rewards"]) for policy in every_policy())
    assert solution.value == pytest.approx(best)
    assert walk(arrays, solution.best, arrays["rewards"]) == pytest.approx(best)


@pytest.mark.parametrize("more", [{}, {"follower_rewards": True}])
def test_a_policys_gaps_add_up_to_what_it_falls_short_by(more):
    problem, arrays = tiny_mdp(3, True, **more)
    solution = solve(problem)
    gaps = solution.gaps[0][..., :2].sum(axis=-1).reshape(arrays["rewards"].shape)
    for policy in list(every_policy())[::97]:
        shortfall = solution.value - walk(arrays, policy, arrays["rewards"])
        assert walk(arrays, policy, gaps) == pytest.approx(shortfall)


def test_in_a_general_sum_mdp_no_other_answers_pay_the_follower_more():
    problem, arrays = tiny_mdp(4, True, follower_rewards=True)
    best = solve(problem).best
    same_leader = (p for p in every_policy() if np.array_equal(np.array(p)[..., 0], best[..., 0]))
    attainable = max(walk(arrays, policy, arrays["follower_rewards"]) for policy in same_leader)
    assert walk(arrays, best, arrays["follower_rewards"]) == pytest.approx(attainable)


def test_a_chain_charges_each_level_for_what_it_put_out_of_reach():
    means = [[[0.1, 0.9], [0.5, 0.4]], [[0.7, 0.2], [0.6, 0.3]]]
    solution = solve(build_problem({"kind": "table", "means": means}))
    assert solution.best.tolist() == [[[0, 0, 1]]]
    assert solution.gaps[0][0, 0, 0b111] == pytest.approx([0.2, 0.1, 0.3])


def test_the_followers_ties_fall_in_the_leaders_favour():
    game = {"means": [[0.2, 0.6], [1.0, 0.5]], "follower_means": [[0.4, 0.4], [0.1, 0.9]]}
    solution = solve(build_problem({"kind": "table", **game}))
    assert (solution.value, solution.best.tolist()) == (0.6, [[[0, 1]]])
    assert solution.gaps[0][0, 0, 0b10] == pytest.approx([0.1, -0.5, 0.8])


def test_a_star_is_worth_the_best_average_of_its_followers_best_answers():
    means = [[[0.9, 0.1], [0.6, 0.5]], [[0.1, 0.2, 0.0], [0.3, 0.4, 0.8]]]
    solution = solve(build_problem({"kind": "star", "means": means}))
    assert (solution.value, solution.best.tolist()) == (pytest.approx(0.7), [[[1, 0, 2]]])
    played = solution.gaps[0][0, 0, 1].sum() + solution.gaps[1][0, 0, 0].sum()
    assert played == pytest.approx(0.7 - (0.1 + 0.1) / 2)
