"""Every MDP learner with feedback that is late, lost, partial or strange."""

import numpy as np
import pytest

import unspoken
from unspoken.problems import limits
from unspoken.scenario.catalogues import catalogue_of
from unspoken_learning.mdp.model import unpack
from unspoken_protocol.contract import Feedback, View

LEARNERS = [(seat, name) for seat in ("leader", "follower") for name in catalogue_of(seat).mdp]
SMALL = {"kind": "random-mdp", "states": 3, "horizon": 3, "rows": 2, "columns": 2, "seed": 1}
TEAMS = {
    "default": {},
    "paper": {"team": "paper", "leader.c": 0.03, "follower.c": 0.05},
    "ucbvi": {"follower.algorithm": "ucbvi", "follower.bonus": 0.5},
    "q-learning": {"follower.algorithm": "q-learning", "follower.c": 0.05},
    "psrl": {"follower.algorithm": "psrl"},
}
CONDITIONS = {
    "late and lost": {"feedback.delay": [0, 20], "feedback.loss": 0.3},
    "missed": {"feedback.follower.miss": 0.1},
    "totals": {"feedback.totals_only": True, "environment.range": [2, 5]},
}


def play(settings, replicas=8, episodes=1000):
    scenario = {"environment": SMALL, "episodes": episodes, "replicas": replicas, "seed": 1}
    return unspoken.run(scenario, settings, in_process=True)


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("team", TEAMS)
def test_a_team_learns_despite_its_feedback(team, condition):
    random = play(CONDITIONS[condition] | {"team": "random"}, episodes=100).regret.mean() * 10
    assert play(CONDITIONS[condition] | TEAMS[team]).regret.mean() < 0.4 * random


def test_seats_that_share_a_seed_learn_from_late_feedback():
    random = play({"team": "random"}).regret.mean()
    assert play({"team": "shared-seed", "feedback.delay": 10}).regret.mean() < 0.2 * random


@pytest.mark.parametrize("team", ["default", "psrl"])
def test_a_replica_makes_the_same_moves_whatever_the_batch(team):
    settings = TEAMS[team] | CONDITIONS["late and lost"] | CONDITIONS["totals"]
    settings |= {"environment.horizon": 9, "environment.states": 12}
    assert play(settings, 1, 150).digests == play(settings, 7, 150).digests[:1]


@pytest.mark.parametrize(("seat", "name"), [pair for pair in LEARNERS if "shared-seed" not in pair])
@pytest.mark.parametrize("shared_objective", [True, False])
def test_only_actions_on_offer_are_played(brief, build, experience, seat, name, shared_objective):
    offers = {"offers": ((0, 2),)}
    if seat == "follower":
        offers = {"above": (3,), "offers": ((1, 0, 1), (0, 0, 0), (0, 1, 1)), "misses": True}
    briefing = brief(seat, shared_objective=shared_objective, **offers)
    learner = build(briefing, name)
    for feedback in experience(briefing):
        view = View(feedback.released, feedback.stage, feedback.state, feedback.earlier_actions)
        prefixes = briefing.prefix(view.earlier_actions, briefing.replicas)
        assert briefing.allowed[prefixes, learner.act(view)].all()
        learner.learn(feedback)
    assert not any(np.isnan(array).any() for array in learner.save().values())


@pytest.mark.parametrize(("seat", "name"), LEARNERS)
@pytest.mark.parametrize("facts", [{}, {"stationary": False, "totals_only": True, "max_delay": 4}])
def test_a_restored_learner_goes_on_alike_within_its_estimate_of_memory(
    brief, build, experience, seat, name, facts
):
    briefing = brief(seat, states=9, episodes=200, **facts)
    learner, restored = build(briefing, name), None
    for feedback in experience(briefing):
        if (feedback.released, feedback.stage) == (100, 0):
            restored = build(briefing, name)
            restored.load(learner.save())
        view = View(feedback.released, feedback.stage, feedback.state, feedback.earlier_actions)
        actions = learner.act(view)
        learner.learn(feedback)
        if restored:
            assert restored.act(view).tolist() == actions.tolist()
            restored.learn(feedback)
    held = sum(array.nbytes for array in learner.save().values())
    assert held <= briefing.replicas * catalogue_of(seat).mdp[name].memory(briefing)


def test_an_entry_of_a_model_has_room_for_the_last_state_allowed():
    assert unpack(limits.STATES - 1) == (limits.STATES - 1, 0)


def test_totals_are_credited_to_the_steps_that_earned_them(brief, build):
    briefing = brief("leader", states=1, replicas=1, totals_only=True, range=(2.0, 6.0))
    learner, zero = build(briefing, "paper"), np.zeros(1, np.int64)
    rewards, rng = np.array([[2.0, 6.0], [5.0, 4.0], [3.0, 3.0]]), np.random.default_rng(0)
    counts = np.zeros((3, 2))
    for episode in range(2000):
        played = rng.integers(2, size=3)
        counts[range(3), played] += 1
        score = np.array([rewards[range(3), played].sum() - 2]) / 4
        for stage in range(3):
            learner.act(View(episode, stage, zero, ()))  # A fallback replaces its choice.
            action = played[stage, None]
            learner.learn(Feedback(episode, stage, zero, zero, zero, (), action, score, zero))
    totals = learner.state.totals
    assert learner.state.visits.reshape(3, 2).tolist() == counts.tolist()
    means = (totals.credits / totals.visits).reshape(3, 2)
    assert means[:, 1] - means[:, 0] == pytest.approx([1, -0.25, 0], abs=0.02)
    assert means[:, 0].sum() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(("shared_objective", "least", "most"), [(True, 1, 30), (False, 98, 102)])
def test_only_a_leader_with_its_own_objective_keeps_trying_an_action_that_never_pays(
    brief, build, shared_objective, least, most
):
    briefing = brief("leader", states=1, horizon=2, replicas=1, shared_objective=shared_objective)
    leader, zero, unpaid = build(briefing, "default"), np.zeros(1, np.int64), 0
    for episode, stage in np.ndindex(2500, 2):
        action = leader.act(View(episode, stage, zero, ()))
        leader.learn(Feedback(episode, stage, zero, zero, zero, (), action, 0.9 * action, zero))
        unpaid += stage * (action[0] == 0)
    assert least <= unpaid <= most
