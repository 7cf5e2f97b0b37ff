"""Each kernel against a plain version, written from the formulas of `docs/bandits.md`."""

import math
from collections import defaultdict
from functools import cache

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import rel_entr, softmax

import unspoken_follower
import unspoken_leader
from unspoken_learning.loading import load_learner
from unspoken_protocol.contract import Briefing, Feedback, View
from unspoken_protocol.draws import uniform
from unspoken_protocol.tickets import LearnerChoice

REPLICAS, ROUNDS, SIGMA = 2, 200, 0.3
EVERYONE, ZEROS = np.arange(REPLICAS), np.zeros(REPLICAS, int)
SIZES = [1, 3, 8, 19]
"""On both sides of a vector register's width."""


def brief(actions, noise="bernoulli", **keys):
    sigma = SIGMA * (noise == "gaussian")
    sizes = {"actions": actions, "episodes": ROUNDS, "replicas": REPLICAS}
    return Briefing(key="5a" * 16, noise=noise, sigma=sigma, **sizes, **keys)


def follower(actions, noise="bernoulli", **keys):
    """In its second prefix, only every other action is on offer."""
    offers = ((1,) * actions, tuple(1 - action % 2 for action in range(actions)))
    return brief(actions, noise, seat="follower", above=(2,), offers=offers, **keys)


def build(name, briefing, **settings):
    role = unspoken_leader if briefing.seat == "leader" else unspoken_follower
    return load_learner(LearnerChoice(name, settings), role.CATALOGUE, briefing).make(briefing)


def plays(learner, briefing):
    """Yield each replica, prefix, action and score, as the learner meets them."""
    rng = np.random.default_rng(0)
    means = rng.random((briefing.prefixes, briefing.actions))
    for episode in range(ROUNDS):
        earlier = tuple(rng.integers(size, size=REPLICAS) for size in briefing.above)
        prefixes = briefing.prefix(earlier, REPLICAS)
        actions = learner.act(View(episode, 0, ZEROS, earlier))
        mean = means[prefixes, actions]
        scores = {
            "bernoulli": 1.0 * (rng.random(REPLICAS) < mean),
            "bounded": rng.beta(3 * mean, 3 - 3 * mean),
            "gaussian": rng.normal(mean, SIGMA),
        }[briefing.noise]
        yield from zip(EVERYONE, prefixes, actions, scores, strict=True)
        learner.learn(Feedback(episode, 0, EVERYONE, ZEROS, ZEROS, earlier, actions, scores, ZEROS))


def assert_maximises(name, briefing, index, **settings):
    """The history in `index(history, action, offered)` is one prefix's actions and scores."""
    histories = defaultdict(tuple)
    for replica, prefix, action, score in plays(build(name, briefing, **settings), briefing):
        history, offered = histories[replica, prefix], np.flatnonzero(briefing.allowed[prefix])
        values = {other: index(history, other, offered) for other in offered}
        assert values[action] == pytest.approx(max(values.values()), rel=1e-9)
        histories[replica, prefix] += ((int(action), float(score)),)


def scores_of(history, action):
    return tuple(score for played, score in history if played == action)


def with_bonus(width):
    def index(history, action, _):
        scores = scores_of(history, action) or [0.0]
        return sum(scores) / len(scores) + width / math.sqrt(len(scores))

    return index


@pytest.mark.parametrize("actions", SIZES)
def test_the_published_leader_maximises_its_inflated_bound(actions):
    log_term = math.log(ROUNDS / 0.1)
    width = math.sqrt(0.01 * 5 * log_term) + 0.1 * math.sqrt(log_term)
    briefing = brief(actions, below=(5,))
    assert_maximises("paper", briefing, with_bonus(width), kappa=0.01, c=0.1, delta=0.1)


@pytest.mark.parametrize(
    ("seat", "above", "below", "factor"),
    [("leader", (), (3, 3), 128), ("follower-1", (3,), (3,), 20), ("follower-2", (3, 3), (), 2)],
)
def test_the_published_chain_has_the_factors_2_20_and_128(seat, above, below, factor):
    width = 0.003 * factor * math.sqrt(3 ** len(below) * math.log(27 * ROUNDS / 0.05))
    briefing = brief(3, seat=seat, above=above, below=below)
    assert_maximises("paper", briefing, with_bonus(width), chain_scale=0.003)


@pytest.mark.parametrize(
    ("keys", "bonus"),
    [
        ({"below": (9,)}, 4 * 3.7169222),  # (sqrt(9) + 1) sqrt(ln(1,000,000))
        ({"below": (2, 6), "side_by_side": True}, 3 * 3.7169222),  # B is their mean, 4.
        ({"below": (2, 2)}, 128 * 2 * 3.9868463),  # The root of ln(8,000,000).
    ],
)
def test_the_published_leaders_first_bonus_is_as_worked_by_hand(keys, bonus):
    leader = build("paper", Briefing(key="", actions=2, episodes=50_000, replicas=1, **keys))
    assert leader.state.arms[0, 0, 0] == pytest.approx([bonus, bonus])


@pytest.mark.parametrize("name", ["ucb1", "paper"])
@pytest.mark.parametrize("actions", SIZES)
def test_ucb1_maximises_its_bound(name, actions):
    def index(history, action, _):
        if not (scores := scores_of(history, action)):
            return math.inf
        return np.mean(scores) + math.sqrt(2 * math.log(len(history)) / len(scores))

    assert_maximises(name, follower(actions), index)


@pytest.mark.parametrize("name", ["kl-ucb", "kl-ucb-plus"])
@pytest.mark.parametrize("noise", ["bernoulli", "bounded", "gaussian"])
def test_kl_ucb_maximises_its_bound(name, noise):
    def index(history, action, _):
        if not (scores := scores_of(history, action)):
            return math.inf
        p, n = np.mean(scores), len(scores)
        radius = math.log(len(history) / (n if name == "kl-ucb-plus" else 1)) / n
        if noise == "gaussian":
            return p + SIGMA * math.sqrt(2 * radius)

        def excess(q):
            return rel_entr(p, q) + rel_entr(1 - p, 1 - q) - radius

        return 1.0 if p == 1 or excess(1 - 1e-15) < 0 else brentq(excess, p, 1 - 1e-15)

    assert_maximises(name, follower(5, noise), index)


def default_index(below, noise, quota=0):
    variance = SIGMA**2 if noise == "gaussian" else 0.25
    damping, fade = (3, 0.5) if below > 1 else (0.25, 0)

    @cache
    def moments(scores):
        """The weighted means of X and X (1 - X), and the mean precision."""
        if not scores:
            return 0.0, 0.0, 0.0
        scores, turn = np.array(scores), np.arange(1, len(scores) + 1)
        precisions = 1 / (variance + 0.1 * ((below - 1) / turn) ** 4)
        fading = np.cumprod(1 + fade / np.maximum(turn - 1, 1))
        weights = precisions if noise == "gaussian" else fading
        means = np.average([scores, scores * (1 - scores)], axis=1, weights=weights)
        return *means, precisions.mean()

    @cache
    def penalty(history, action):
        played = [played for played, _ in history]
        if action not in played:
            return 0.0
        plays = np.bincount(played[: len(played) - played[::-1].index(action)])
        return math.log(np.minimum(plays, plays[action]).sum())

    def index(history, action, offered):
        if not (n := len(scores_of(history, action))):
            return math.inf
        if n < quota * math.sqrt(len(history)):
            return 1 / n + 1000
        best = max(moments(scores_of(history, other))[0] for other in offered)
        mean, inside, precision = moments(scores_of(history, action))
        if noise != "gaussian":
            spread = inside / (1 - mean) if inside else 0
            precision = 1 / max((1 - best) * (best - spread), 1e-12)
        settling, prior = 400 * variance * below, 1 + variance * (12 + 24 * (below - 1))
        inflation = 4 / 3 + (below - 1) * (0.3 + 0.3 * settling / (n + settling))
        evidence = n * (best - mean) ** 2 * precision / inflation * n / (n + prior)
        own, usual = (
            penalty(history, action),
            np.mean([penalty(history, other) for other in offered]),
        )
        return -(evidence**2 / (evidence + damping) + own - max(0, usual - own))

    return index


@pytest.mark.parametrize("noise", ["bernoulli", "bounded", "gaussian"])
@pytest.mark.parametrize("actions", [1, 4, 9])
def test_the_default_leader_and_follower_play_by_the_documented_rule(noise, actions):
    assert_maximises("default", brief(actions, noise, below=(2, 2)), default_index(4, noise))
    assert_maximises("default", follower(actions, noise), default_index(1, noise))


def test_the_default_leader_keeps_a_quota_when_objectives_differ():
    briefing = brief(3, below=(2,), shared_objective=False)
    assert_maximises("default", briefing, default_index(2, "bernoulli", quota=4))


@pytest.mark.parametrize("name", ["exp3-p", "exp3-ix"])
def test_exponential_weights_draw_with_the_published_chances(name):
    briefing = follower(5, "bounded")
    streams = briefing.streams()
    gains, rounds = np.zeros((REPLICAS, 2, 5)), np.zeros((REPLICAS, 2))
    for replica, prefix, action, score in plays(build(name, briefing), briefing):
        offered = np.flatnonzero(briefing.allowed[prefix])
        rounds[replica, prefix] += 1
        row, count = gains[replica, prefix], len(offered)
        unit = math.sqrt(math.log(count) / (count * rounds[replica, prefix]))
        eta, mixed = (0.95, min(1, 1.05 * count * unit)) if name == "exp3-p" else (1, 0)
        chances = (1 - mixed) * softmax(eta * unit * row[offered]) + mixed / count
        drawn = np.searchsorted(np.cumsum(chances), uniform(streams, replica), side="right")
        assert action == offered[drawn]
        if name == "exp3-p":
            row[offered] += unit / chances
            row[action] += score / chances[drawn]
        else:
            row[action] -= (1 - score) / (chances[drawn] + unit / 2)


@pytest.mark.parametrize("noise", ["bernoulli", "bounded", "gaussian"])
def test_thompson_sampling_plays_each_action_with_its_chance_of_being_best(noise):
    replicas, rng = 40_000, np.random.default_rng(0)
    briefing = Briefing(
        seat="central", key="", actions=4, episodes=99, replicas=replicas, noise=noise, sigma=SIGMA
    )
    learner, zeros = build("thompson", briefing), np.zeros(replicas, int)
    seen = [[1, 0] * 20, [1, 0, 0] * 4, [], [1] * 3 + [0] * 2]
    if noise != "bernoulli":
        seen = [[0.1 + 0.7 * score for score in scores] for scores in seen]
    draws = []
    for action, scores in enumerate(seen):
        for score in scores:
            columns = zeros, zeros, (), zeros + action, np.full(replicas, float(score)), zeros
            learner.learn(Feedback(0, 0, np.arange(replicas), *columns))
        if noise == "gaussian":
            precision = 4 + len(scores) / SIGMA**2
            mean = (2 + sum(scores) / SIGMA**2) / precision
            draws.append(rng.normal(mean, precision**-0.5, replicas))
        else:
            ones = (rng.random((replicas, len(scores))) < scores).sum(axis=1)
            draws.append(rng.beta(1 + ones, 1 + len(scores) - ones))
    played = np.bincount(learner.act(View(0, 0, zeros, ()))) / replicas
    assert played == pytest.approx(np.bincount(np.argmax(draws, axis=0)) / replicas, abs=0.012)
