"""Each kernel against its formula, written for one replica with lists and dictionaries."""

import math
from collections import Counter, defaultdict
from statistics import fmean

import numpy as np
import pytest

from unspoken_protocol.contract import Feedback, View

PLAIN = {}
ROUGH = {"lossy": True, "max_delay": 3}
MISSES = {"misses": True}
GAUSSIAN = {"noise": "gaussian", "sigma": 0.3}
BY_STAGE = {"stationary": False}
GENERAL_SUM = {"shared_objective": False}
GAPS = {"offers": ((1, 0, 1), (1, 1, 0))}


class Scalar:
    """`seen[stage, state, prefix, action]` lists the scores and next states that came of it."""

    def __init__(self, briefing, start):
        self.briefing, self.horizon = briefing, briefing.horizon
        self.rows = range(briefing.prefixes - briefing.misses)
        self.seen = defaultdict(list)
        self.q = {
            (stage, state, prefix, action): start(stage) if allowed else -math.inf
            for stage, state in np.ndindex(briefing.horizon, briefing.states)
            for (prefix, action), allowed in np.ndenumerate(briefing.allowed)
        }

    def take_in(self, pieces):
        for cell, *outcome in pieces:
            self.seen[cell].append(outcome)
            self.learn(cell, *outcome)

    def row_value(self, *row):
        return max(self.q[(*row, action)] for action in range(self.briefing.actions))

    def best(self, stage, state):
        if stage == self.horizon:
            return 0
        return max(self.row_value(stage, state, prefix) for prefix in self.rows)


class QLearning(Scalar):
    def __init__(self, briefing, scale):
        super().__init__(briefing, lambda stage: briefing.horizon)
        self.scale = scale

    def learn(self, cell, score, next_state):
        n = len(self.seen[cell])
        alpha = (self.horizon + 1) / (self.horizon + n)
        next_value = min(self.best(cell[0] + 1, next_state), self.horizon)
        self.q[cell] = (1 - alpha) * self.q[cell] + alpha * (
            score + next_value + self.scale / n**0.5
        )


class ValueIteration(Scalar):
    """A full backward pass after every episode."""

    def __init__(self, briefing, start, update):
        super().__init__(briefing, start)
        self.update = update

    def learn(self, cell, score, next_state):
        if cell[0] < self.horizon - 1:
            return
        for at, steps in sorted(self.seen.items(), reverse=True):
            backup = fmean(r + self.best(at[0] + 1, state) for r, state in steps)
            self.q[at] = self.update(self.q[at], backup, len(steps), self.horizon - at[0])


class Default(Scalar):
    """`readings` pairs constants with whether they read all stages' steps or one stage's."""

    def __init__(self, briefing, readings):
        super().__init__(briefing, lambda stage: math.inf)
        self.readings, self.plays, self.ended = readings, Counter(), 0
        self.v = {
            (h, s): self.horizon - h for h, s in np.ndindex(self.horizon + 1, briefing.states)
        }

    def take_in(self, pieces):
        due = []
        for cell, *outcome in pieces:
            self.seen[cell].append(outcome)
            self.plays[cell] += 1
            due += [cell] * is_round(self.plays[cell])
        for cell in due:
            row = [(*cell[:3], action) for action in range(self.briefing.actions)]
            self.revise([other for other in row if other == cell or self.q[other] == math.inf])
        for _ in pieces * (cell[0] == self.horizon - 1):
            self.ended += 1
            if is_round(self.ended):
                for at in reversed(list(np.ndindex(self.horizon, self.briefing.states))):
                    self.revise([(*at, *pair) for pair in np.argwhere(self.briefing.allowed)])

    def revise(self, cells):
        """The cells share a stage and a state."""
        for cell in cells:
            self.q[cell] = max(self.value(cell, *reading) for reading in self.readings)
        stage, state, actions = *cell[:2], range(self.briefing.actions)
        values = [min(self.row_value(stage, state, c), self.horizon - stage) for c in self.rows]
        weights = [sum(self.plays[stage, state, c, a] for a in actions) ** 2 for c in self.rows]
        predicts = any(weights) and not self.briefing.shared_objective
        self.v[stage, state] = np.average(values, weights=weights) if predicts else max(values)

    def value(self, cell, constants, pooled):
        stage, state, prefix, action = cell
        stages = range(self.horizon) if pooled else [stage]
        row = [
            [step for h in stages for step in self.seen[h, state, prefix, other]]
            for other in range(self.briefing.actions)
        ]
        if not (n := len(row[action])):
            return math.inf
        scores = [score for score, _ in row[action]]
        next_values = [self.v[stage + 1, next_state] for _, next_state in row[action]]
        r, u, left = fmean(scores), fmean(next_values), self.horizon - stage - 1
        variance = max(variance_of(scores), self.briefing.sigma**2) + variance_of(next_values)
        uncertainty = (1 + math.log(sum(map(len, row)) / n) / 5) ** 2 / n
        a, b, c = (constant * uncertainty for constant in constants)
        pseudo_visit_bonus = max(1 - r, 0) * b / (1 + b) + max(left - u, 0) * c / (1 + c)
        return r + u + math.sqrt(a * variance) + pseudo_visit_bonus


def is_round(count):
    return len(f"{count:b}".rstrip("0")) <= 3


def variance_of(values):
    mean = fmean(values)
    return fmean((value - mean) ** 2 for value in values)


def confidence(briefing):
    return math.log(briefing.episodes / 0.05)


def paper_leader(briefing):
    return QLearning(briefing, math.sqrt(3**3 * briefing.states * 3 * confidence(briefing)))


def q_learning(briefing):
    return QLearning(briefing, 0.02 * math.sqrt(3**3 * confidence(briefing)))


def paper_follower(briefing):
    root = 0.02 * math.sqrt(3**2 * briefing.states * confidence(briefing))
    return ValueIteration(
        briefing, lambda stage: 3, lambda old, backup, n, left: min(old, backup + root / n**0.5)
    )


def ucbvi(briefing):
    return ValueIteration(
        briefing,
        lambda stage: 3 - stage,
        lambda old, backup, n, left: min(left, backup + 0.5 * (1 / n**0.5 + left / n)),
    )


def default_follower(briefing):
    return Default(briefing, [((0.25, 1.0, 0.06), briefing.stationary)])


def default_leader(briefing, below=3):
    constants = below * np.array([0.5, 1.0, 0.025])
    if briefing.stationary and briefing.shared_objective:
        return Default(briefing, [(constants, True), (constants / 10, False)])
    return Default(briefing, [(constants, False)])


def cases(seat, name, settings, scalar, *facts):
    return [
        pytest.param(seat, name, settings, scalar, one, id=f"{seat}-{name}-{'-'.join(one)}")
        for one in facts
    ]


@pytest.mark.parametrize(
    ("seat", "name", "settings", "scalar", "facts"),
    [
        *cases("leader", "paper", {}, paper_leader, PLAIN, ROUGH),
        *cases("follower", "q-learning", {"c": 0.02}, q_learning, ROUGH | MISSES, GAPS),
        *cases("follower", "paper", {"c": 0.02}, paper_follower, PLAIN, MISSES, GAPS),
        *cases("follower", "ucbvi", {"bonus": 0.5}, ucbvi, PLAIN, ROUGH | MISSES, GAPS),
        *cases("central", "ucbvi", {"bonus": 0.5}, ucbvi, PLAIN),
        *cases("follower", "default", {}, default_follower, PLAIN, ROUGH | MISSES, GAPS),
        *cases("follower", "default", {}, default_follower, BY_STAGE, GAUSSIAN, GENERAL_SUM),
        *cases("leader", "default", {}, default_leader, PLAIN, ROUGH, BY_STAGE, GENERAL_SUM),
        *cases("leader", "uninflated", {}, lambda briefing: default_leader(briefing, 1), PLAIN),
    ],
)
def test_a_kernel_keeps_the_values_of_its_scalar_version(
    brief, build, experience, seat, name, settings, scalar, facts
):
    briefing = brief(seat, **facts)
    learner = build(briefing, name, **settings)
    scalars = [scalar(briefing) for _ in range(briefing.replicas)]
    for feedback in experience(briefing):
        learner.learn(feedback)
        prefixes = briefing.prefix(feedback.earlier_actions, len(feedback.replica))
        pieces = defaultdict(list)
        for piece, replica in enumerate(feedback.replica):
            cell = (feedback.stage, feedback.state[piece], prefixes[piece], feedback.action[piece])
            pieces[replica].append((cell, feedback.score[piece], feedback.next_state[piece]))
        for replica, own in pieces.items():
            scalars[replica].take_in(own)
        if feedback.stage == briefing.horizon - 1:
            for replica in feedback.replica:
                expected = list(scalars[replica].q.values())
                np.testing.assert_allclose(learner.state.q[replica].ravel(), expected, atol=1e-6)


@pytest.mark.parametrize("facts", [PLAIN, GAUSSIAN])
def test_posterior_sampling_draws_values_as_its_scalar_version_does(brief, build, facts):
    replicas, rng = 4000, np.random.default_rng(0)
    briefing = brief("central", states=2, actions=1, horizon=2, replicas=replicas, **facts)
    learner, everyone = build(briefing, "psrl"), np.arange(replicas)
    steps = [(0, 0.0, 0), (0, 0.0, 1), (1, 1.0, 1), (1, 1.0, 1), (0, 1.0, 0), (0, 0.0, 0)]
    for number, step in enumerate(steps):
        state, score, next_state = (np.full(replicas, value) for value in step)
        zeros = 0 * everyone
        learner.learn(Feedback(0, number % 2, everyone, zeros, state, (), zeros, score, next_state))

    def draw_score(scores):
        if not briefing.sigma:
            return rng.beta(1 + sum(scores), 1 + len(scores) - sum(scores))
        precision = 4 + len(scores) / briefing.sigma**2
        return rng.normal((2 + sum(scores) / briefing.sigma**2) / precision, precision**-0.5)

    def draw_value():
        means = [draw_score([r for s, r, _ in steps if s == state]) for state in range(2)]
        led_to = Counter([*(after for s, _, after in steps if s == 0), rng.integers(2)])
        return means[0] + rng.dirichlet([led_to[0], led_to[1]]) @ means

    quantiles = [0.1, 0.3, 0.5, 0.7, 0.9]
    expected = np.quantile([draw_value() for _ in everyone], quantiles)
    assert np.quantile(learner.state.q[:, 0, 0, 0], quantiles) == pytest.approx(expected, abs=0.035)


def test_a_learner_plays_its_best_action_and_breaks_ties_at_random(brief, build):
    learner = build(brief("follower", replicas=600), "ucbvi")
    learner.state.q[:, 1, 4, 1] = [2, 1, 2]
    learner.state.q[:, 1, 4, 0] = [0, 1, 0]
    leader_action = np.arange(600) % 2
    actions = learner.act(View(0, 1, np.full(600, 4), (leader_action,)))
    assert set(actions[::2]) == {1}
    assert np.bincount(actions[1::2]) == pytest.approx([150, 0, 150], rel=0.2)
