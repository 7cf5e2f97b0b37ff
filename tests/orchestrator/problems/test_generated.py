"""The built-in problems."""

import numpy as np
import pytest

from unspoken.problems import KINDS, build_problem
from unspoken.problems.builtin import SCENARIOS


def optimum(problem, transitions, rewards):
    value = np.zeros(problem.states)
    for _ in range(problem.horizon):
        value = (rewards[0] + transitions[0] @ value).max(axis=(1, 2))
    return problem.start @ value


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_built_in_scenario_is_a_sound_problem(name):
    problem = build_problem(SCENARIOS[name].scenario["environment"])
    for level in problem.levels:
        assert len(set(level.labels)) == len(level.labels)
    for model, branch in zip(problem.models, problem.branches, strict=True):
        assert len(model.first) - 1 == model.stages * problem.states * problem.joint_actions(branch)
        assert np.allclose(model.expected(np.ones(model.first[-1])), 1)
        assert 0 <= model.next_state.min() <= model.next_state.max() < problem.states
        assert problem.range[0] <= model.reward.min() <= model.reward.max() <= problem.range[1]
        lists = (model.first, model.next_state, model.probability, model.reward)
        assert [x.dtype for x in lists] == [np.int64, np.int64, np.float64, np.float64]
        assert all(x.flags.c_contiguous and x.flags.writeable for x in lists)


def test_every_generator_has_a_scenario_of_its_name():
    generators = {name for name, kind in KINDS.items() if ".generated." in kind.__module__}
    assert generators <= set(SCENARIOS)


def test_the_needle_lies_in_the_worst_row(build, means):
    problem = build("needle", rows=3, columns=4, plain=5, hay=1, needle=9, range=[0, 10])
    assert means(problem) == [[5, 5, 5, 5], [5, 5, 5, 5], [1, 9, 1, 1]]
    assert build("needle", rows=2, columns=3, depth=4).sizes == (2, 3, 3, 3)


def test_a_random_table_depends_on_its_seed_and_fills_its_range(build, means):
    first, again, other = (means(build("random-table", seed=s, range=[5, 7])) for s in (1, 1, 2))
    assert first == again != other
    assert 5 <= np.min(first) < 5.2 < 6.8 < np.max(first) <= 7


def test_a_stars_first_follower_has_the_random_table_of_the_same_seed(build):
    star, table = build("random-star", followers=32, seed=3), build("random-table", seed=3)
    assert len(star.models) == 32
    assert np.array_equal(star.models[0].reward, table.models[0].reward)


@pytest.mark.parametrize(("stationary", "stages"), [(True, 1), (False, 5)])
def test_a_random_mdp_has_as_many_successors_as_asked(build, dense, stationary, stages):
    transitions, _ = dense(build("random-mdp", states=7, successors=4, stationary=stationary))
    assert transitions.shape == (stages, 7, 3, 3, 7)
    assert ((transitions > 0).sum(axis=-1) == 4).all()


def test_one_pair_in_each_state_opens_the_lock(build, dense):
    problem = build("lock", states=4)
    transitions, rewards = dense(problem)
    assert [transitions[0, pin, :, :, pin + 1].sum() for pin in range(3)] == [1, 1, 1]
    assert optimum(problem, transitions, rewards) == 1
    short = build("lock", states=4, horizon=3)
    assert optimum(short, *dense(short)) == pytest.approx(3 * 0.02)


def test_the_rivers_value_is_the_time_spent_at_the_spring(build, dense):
    problem = build("river", states=2, horizon=3, progress=0.5, pittance=0)
    assert optimum(problem, *dense(problem)) == 0 + 0.5 + 0.75


def test_the_radios_means_agree_with_simulated_fading(build, means):
    problem = build(
        "radio",
        channels=2,
        powers_dbm=[10, 20],
        primary_gains_db=[-95, -100],
        secondary_gains_db=[-98],
        cross_gain_db=-100,
        leakage_db=10,
        bandwidth_mhz=2,
        rates=[1, 2, 4],
    )
    rng = np.random.default_rng(0)

    def throughput(signal_dbm, interference_dbm):
        signal, interference = (
            rng.exponential(10 ** (dbm / 10), 200_000) for dbm in (signal_dbm, interference_dbm)
        )
        capacity = np.log2(1 + signal / (1e-10 + interference))
        return 2 * np.select([capacity >= 4, capacity >= 2, capacity >= 1], [4, 2, 1]).mean()

    table = means(problem)
    same_channel = throughput(20 - 95, 10 - 100) + throughput(10 - 98, 20 - 100)
    next_channel = throughput(10 - 100, 20 - 110) + throughput(20 - 98, 10 - 110)
    assert table[1][0] == pytest.approx(same_channel, abs=0.03)
    assert table[2][1] == pytest.approx(next_channel, abs=0.03)
    assert table[0][4] == pytest.approx(throughput(10 - 95, -np.inf), abs=0.03)


def test_each_state_of_the_radio_mdp_is_the_radio_with_those_channels(build, dense, means):
    band = {"channels": 2, "powers_dbm": [20], "leakage_db": 20, "secondary_gains_db": [-90, -100]}
    problem = build("radio-mdp", **band, primary_gains_db=[-95], worsen=0.1, recover=0.4)
    (transitions,), (rewards,) = dense(problem)
    state = problem.state_labels.index("bad/good, tuned to 2")
    band["secondary_gains_db"] = [-105, -100]
    still = means(build("radio", **band, primary_gains_db=[-110, -95]))
    assert rewards[state, 1] == pytest.approx(still[1])
    assert rewards[state, 0, -1] == pytest.approx(still[0][-1] / 2)
    after = dict(zip(problem.state_labels, transitions[state, 0, 1], strict=True))
    assert after["good/good, tuned to 1"] == pytest.approx(0.4 * 0.9)
    assert after["bad/bad, tuned to 1"] == pytest.approx(0.6 * 0.1)


def test_the_organisations_best_budget_is_its_worst_on_average(build, means):
    profit = np.array(means(build("organisation")))
    assert profit.max() == 0.85 * 250 - 100
    assert profit.max(axis=(1, 2)).argmax() == profit.mean(axis=(1, 2)).argmin() == 3


def test_the_pricing_game_rewards_a_leader_who_foresees_the_reply(means):
    problem = build_problem(SCENARIOS["pricing"].scenario["environment"])
    leader, follower = np.array(means(problem)), np.array(means(problem, 1))
    assert leader[range(3), follower.argmax(axis=1)].tolist() == [0.45, 0.65, 0.3]
    assert leader.max(axis=1).argmax() == 2


@pytest.mark.parametrize(
    ("kind", "keys", "message"),
    [
        ("needle", {"needle": 2}, "environment.needle: 2 is outside the range"),
        ("needle", {"depth": 16}, "cells are more than the limit"),
        ("random-table", {"rows": 1e5, "columns": 1e5}, "cells are more than the limit"),
        ("random-table", {"depth": 3, "general_sum": True}, "a general-sum game has two agents"),
        ("random-mdp", {"states": 1e5, "successors": 1e5}, "outcomes are more than the limit"),
        ("random-mdp", {"depth": 3}, "chains and stars are bandits"),
        ("radio", {"channels": 1000}, "outcomes are more than the limit"),
        ("radio", {"rates": [2, 1]}, "environment.rates: must rise"),
        ("radio-mdp", {"channels": 12}, "outcomes are more than the limit"),
    ],
)
def test_settings_that_cannot_work_are_refused(refusal, kind, keys, message):
    assert message in refusal(kind, **keys)
