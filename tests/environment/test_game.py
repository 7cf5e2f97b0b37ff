"""Plays real games with learners that write everything down, and checks the books by hand."""

from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import unspoken
from recording_learner import NOTES, RecordingLearner

MEANS = [[10.0, 30.0, 20.0], [45.0, 0.0, 15.0]]


def play(environment, episodes=200, replicas=3, **keys):
    NOTES.clear()
    scenario = {"episodes": episodes, "replicas": replicas, "environment": environment, **keys}
    return unspoken.run(
        scenario, in_process=True, seed=5, leader=RecordingLearner, follower=RecordingLearner
    )


def rewards(seat):
    return np.array([[piece.reward for piece in replica] for replica in NOTES[seat]])


def table(**keys):
    return {"kind": "table", "means": MEANS, "range": [0, 50], **keys}


def mdp(**keys):
    rng = np.random.default_rng(0)
    transitions, payoff = rng.dirichlet(np.ones(3), (3, 2, 2)), rng.uniform(-2, 2, (3, 2, 2))
    arrays = {"transitions": transitions, "rewards": payoff, "start": np.array([0.2, 0.0, 0.8])}
    return {"kind": "mdp", "horizon": 4, "range": [-2, 2], "noise": "none", **arrays, **keys}


def test_regret_and_its_split_are_the_sums_of_the_gaps_played_in_the_users_units():
    result = play(table())
    for replica, pieces in enumerate(NOTES["follower"]):
        leaders = sum(45 - max(MEANS[p.leader_action]) for p in pieces)
        whole = sum(45 - MEANS[p.leader_action][p.action] for p in pieces)
        assert result.regret[replica] == pytest.approx(whole)
        assert result.regret_parts["leader"][replica] == pytest.approx(leaders)
        assert result.reward[replica] == pytest.approx(sum(p.reward for p in pieces))
    assert result.curve().mean[-1] == pytest.approx(result.regret.mean())


def test_a_replica_ends_on_what_it_played_most_in_the_last_tenth():
    result = play(table(), episodes=500)
    for final, pieces in zip(result.final_actions.tolist(), NOTES["follower"], strict=True):
        counts = Counter((p.leader_action, p.action) for p in pieces[450:])
        assert counts[tuple(final)] == max(counts.values())
    assert result.outcome.late_plays.sum() == 3 * 50
    assert result.outcome.plays.sum() == 3 * 500


def test_curves_have_a_bounded_number_of_points():
    result = unspoken.run("needle", episodes=30_000, replicas=1, team="random", in_process=True)
    assert len(result.curve().episodes) <= 200
    assert result.curve().episodes[-1] == 30_000


def test_the_leader_sees_no_action_but_its_own_and_both_get_one_reward():
    play(table())
    assert {piece.earlier_actions for piece in NOTES["leader"][0]} == {()}
    assert [p.action for p in NOTES["leader"][1]] == [p.leader_action for p in NOTES["follower"][1]]
    assert np.array_equal(rewards("leader"), rewards("follower"))
    assert set(rewards("leader").flat) == {0, 50}


@pytest.mark.parametrize("noise", [{}, {"noise": "gaussian", "sigma": 40}, {"noise": "none"}])
def test_noise_has_mean_zero_and_the_stated_spread(noise):
    play(table(means=[[10.0]], **noise), episodes=4000)
    spread = {"bernoulli": 20, "gaussian": 40, "none": 0}[noise.get("noise", "bernoulli")]
    assert rewards("leader").mean() == pytest.approx(10, abs=1.2)
    assert rewards("leader").std() == pytest.approx(spread, abs=1.2)


def test_independent_rewards_are_uncorrelated():
    play(table(means=[[25.0]], rewards="independent"), episodes=2000)
    assert abs(np.corrcoef(rewards("leader").flat, rewards("follower").flat)[0, 1]) < 0.05


def test_each_seat_can_have_noise_of_its_own():
    feedback = {"leader": {"noise": "gaussian", "sigma": 3}, "follower": {"noise": "none"}}
    play(table(means=[[25.0]]), episodes=2000, feedback=feedback)
    assert rewards("leader").std() == pytest.approx(3, rel=0.05)
    assert set(rewards("follower").flat) == {25}


def test_a_pull_of_samples_draws_a_matching_row_and_never_a_missing_pair():
    Path("lab.csv").write_text("x,y,yield\nA,u,1\nA,u,3\nA,u,8\nA,v,5\nB,v,9\n")
    play({"kind": "samples", "file": "lab.csv", "actions": ["x", "y"], "reward": "yield"}, 3000)
    drawn = Counter((p.leader_action, p.action, round(p.reward, 9)) for p in NOTES["follower"][0])
    assert set(drawn) == {(0, 0, 1), (0, 0, 3), (0, 0, 8), (0, 1, 5), (1, 1, 9)}
    assert [drawn[0, 0, reward] for reward in (1, 3, 8)] == pytest.approx([250] * 3, rel=0.2)


def test_costs_are_reported_as_costs():
    result = play(table(minimise=True, noise="none"))
    assert (result.optimal_value, result.best_action) == (0, ("a1", "b1"))
    assert result.regret == pytest.approx(result.reward)
    assert result.reward.min() > 0


def test_an_mdp_moves_by_its_transitions_from_its_start():
    environment = mdp()
    play(environment, episodes=3000)
    pieces = [piece for replica in NOTES["follower"] for piece in replica]
    counts = np.zeros((3, 2, 2, 3))
    for p in pieces:
        counts[p.state, p.leader_action, p.action, p.next_state] += 1
        assert p.reward == pytest.approx(environment["rewards"][p.state, p.leader_action, p.action])
    assert counts / counts.sum(-1, keepdims=True) == pytest.approx(
        environment["transitions"], abs=0.04
    )
    starts = np.bincount([p.state for p in pieces if p.stage == 0]) / 9000
    assert starts == pytest.approx([0.2, 0, 0.8], abs=0.015)
    assert all(b.state == a.next_state for a, b in pairwise(pieces) if b.stage)


def test_a_leader_that_sees_totals_gets_zeros_and_then_the_sum():
    play(mdp(), feedback={"leader": {"totals_only": True}})
    seen, true = rewards("leader").reshape(3, -1, 4), rewards("follower").reshape(3, -1, 4)
    assert not seen[..., :3].any()
    assert seen[..., 3] == pytest.approx(true.sum(axis=-1))


def test_a_follower_that_misses_the_leaders_action_sees_none_and_it_is_counted():
    result = play(table(), episodes=2000, feedback={"miss": 0.25})
    missed = sum(p.leader_action is None for replica in NOTES["follower"] for p in replica)
    assert missed == pytest.approx(1500, rel=0.08)
    assert result.outcome.facts.incidents == {"missed_leader_actions": {"follower": missed}}


def test_in_a_star_followers_see_only_the_leader_which_gets_their_average():
    means = [[[0.1, 0.2], [0.3, 0.4]], [[0.5, 0.6, 0.7], [0.8, 0.9, 1.0]]]
    result = play({"kind": "star", "means": means, "noise": "none"})
    assert rewards("leader") == pytest.approx((rewards("follower-1") + rewards("follower-2")) / 2)
    assert [p.earlier_actions for p in NOTES["follower-2"][0]] == [
        (p.action,) for p in NOTES["leader"][0]
    ]
    assert result.regret == pytest.approx(200 * 0.7 - rewards("leader").sum(axis=1))


def test_in_a_chain_of_six_each_agent_sees_exactly_the_actions_before_its_own():
    means = np.random.default_rng(0).random((2, 3, 2, 2, 3, 2))
    result = play({"kind": "table", "means": means, "noise": "none"}, episodes=30, replicas=1)
    steps = list(zip(*(replicas[0] for replicas in NOTES.values()), strict=True))
    for pieces in steps:
        actions = tuple(piece.action for piece in pieces)
        assert [piece.earlier_actions for piece in pieces] == [actions[:d] for d in range(6)]
        assert pieces[0].reward == pytest.approx(means[actions])
    assert sum(result.regret_parts.values()) == pytest.approx(30 * means.max() - result.reward)


def test_in_a_general_sum_game_each_agent_gets_its_own_reward_and_has_its_own_regret():
    own = [[0.0, 10.0, 40.0], [5.0, 50.0, 25.0]]
    result = play(table(follower_means=own, noise="none"))
    played = [(p.leader_action, p.action) for p in NOTES["follower"][0]]
    assert rewards("leader")[0] == pytest.approx([MEANS[a][b] for a, b in played])
    assert rewards("follower")[0] == pytest.approx([own[a][b] for a, b in played])
    assert result.optimal_value == 20
    assert result.regret[0] == pytest.approx(200 * 20 - result.reward[0])
    assert result.follower_regret[0] == pytest.approx(
        sum(max(own[a]) - own[a][b] for a, b in played)
    )
