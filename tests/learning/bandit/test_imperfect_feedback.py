"""Every built-in bandit learner, with feedback that is late, lost or not of its own choosing."""

import numpy as np
import pytest

import unspoken
import unspoken_follower
import unspoken_leader
from unspoken_learning.loading import load_learner
from unspoken_protocol.contract import Briefing, Feedback, View
from unspoken_protocol.tickets import LearnerChoice

ROLES = {"leader": unspoken_leader, "follower": unspoken_follower}
LEARNERS = [
    (seat, name)
    for seat, role in ROLES.items()
    for name in role.CATALOGUE.bandit
    if name not in ("random", "shared-seed")
]
TEAMS = [{seat: {"algorithm": name}} for seat, name in LEARNERS] + [
    {"team": team} for team in ("shared-seed", "central-thompson", "central-default")
]
CONDITIONS = {
    "delay": {"delay": 20},
    "loss": {"loss": 0.3},
    "all at once": {"delay": [0, 20], "loss": 0.2, "miss": 0.1},
}


@pytest.fixture
def scenario(tmp_path):
    """The empty cells are never offered, and the environment ends a run in which one is played."""
    (tmp_path / "means.csv").write_text(",x,y,z\na,0.1,0.2,\nb,0.3,0.9,0.1\nc,,0.1,\n")
    problem = {"kind": "table", "file": str(tmp_path / "means.csv")}
    return {"episodes": 1000, "replicas": 8, "seed": 1, "environment": problem}


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("team", TEAMS, ids=str)
def test_every_learner_has_under_half_the_regret_of_random_play(scenario, team, condition):
    result = unspoken.run(scenario, in_process=True, feedback=CONDITIONS[condition], **team)
    random = 1000 * (0.9 - np.mean([0.15, 1.3 / 3, 0.1]))
    assert result.regret.mean() < random / 2


@pytest.mark.parametrize("team", [*TEAMS, {"team": "random"}], ids=str)
def test_a_replica_plays_alike_however_many_others_there_are(scenario, team):
    keys = {"in_process": True, "episodes": 150, "feedback": CONDITIONS["all at once"], **team}
    few, many = (unspoken.run(scenario, replicas=count, **keys).digests for count in (3, 40))
    assert few == many[:3]


@pytest.mark.parametrize("max_delay", [0, 3])
@pytest.mark.parametrize(("seat", "name"), LEARNERS)
def test_a_learner_credits_the_fallback_that_was_played_in_its_place(seat, name, max_delay):
    """Whatever it chooses, the actions are played in turn. Only action 1 pays."""
    replicas, rounds = 32, 900
    briefing = Briefing(
        seat=seat, key="", actions=3, episodes=rounds, replicas=replicas, max_delay=max_delay
    )
    learner = load_learner(LearnerChoice(name), ROLES[seat].CATALOGUE, briefing).make(briefing)
    everyone, zeros = np.arange(replicas), np.zeros(replicas, int)
    for episode in range(rounds):
        chosen = learner.act(View(episode, 0, zeros, ()))
        played = zeros + episode % 3
        scores = 1.0 * (played == 1)
        learner.learn(Feedback(episode, 0, everyone, zeros, zeros, (), played, scores, zeros))
    assert np.mean(chosen == 1) > 0.75


def test_shared_seed_seats_agree_as_one_central_learner_would(scenario):
    shared, central = (
        unspoken.run(scenario, in_process=True, replicas=256, team=team).regret
        for team in ("shared-seed", "central-thompson")
    )
    assert shared.mean() == pytest.approx(central.mean(), rel=0.1)


@pytest.mark.parametrize("noise", ["bernoulli", "bounded", "none"])
@pytest.mark.parametrize("means", [[[0, 0], [0, 1]], [[1, 1], [1, 0]], [[0, 0], [0, 0]], [[0.5]]])
def test_the_default_team_learns_means_at_the_ends_of_the_range(means, noise):
    problem = {"kind": "table", "means": means, "noise": noise}
    scenario = {"episodes": 1000, "replicas": 8, "seed": 1, "environment": problem}
    assert unspoken.run(scenario, in_process=True).regret.max() < 20


@pytest.mark.parametrize("team", TEAMS, ids=str)
def test_noise_far_larger_than_the_range_breaks_no_learner(team):
    noise = {"noise": "gaussian", "sigma": 1e100, "range": [0, 1e-60]}
    problem = {"kind": "table", "means": [[0, 1e-60], [0, 0]], **noise}
    scenario = {"episodes": 30, "replicas": 2, "seed": 1, "environment": problem}
    assert np.isfinite(unspoken.run(scenario, in_process=True, **team).regret).all()


def test_the_default_loads_its_pending_plays_under_the_names_of_release_0_1():
    briefing = Briefing(key="", actions=3, episodes=9, replicas=2, max_delay=3)
    make = load_learner(LearnerChoice("default"), unspoken_leader.CATALOGUE, briefing).make
    learner, restored = make(briefing), make(briefing)
    learner.act(View(0, 0, np.zeros(2, int), ()))
    former = {"pending": "unheard", "next_action": "plan", "rng.words": "streams"}
    restored.load({former.get(name, name): array for name, array in learner.save().items()})
    assert restored.state.pending.sum() == 2
    np.testing.assert_equal(restored.save(), learner.save())
