"""Builds MDP learners by name, and makes up experience for them."""

import numpy as np
import pytest

from unspoken.scenario.catalogues import catalogue_of
from unspoken_learning.loading import load_learner
from unspoken_protocol.contract import MISSED, Briefing, Feedback
from unspoken_protocol.tickets import LearnerChoice

SEATS = {
    "leader": {"actions": 2, "below": (3,)},
    "follower": {"actions": 3, "above": (2,)},
    "central": {"actions": 6},
}


@pytest.fixture
def brief():
    def make(seat, **facts):
        sizes = {"states": 6, "horizon": 3, "episodes": 150, "replicas": 2}
        return Briefing(seat=seat, key="ab" * 16, **(sizes | SEATS[seat] | facts))

    return make


@pytest.fixture
def build():
    def make(briefing, name, **settings):
        choice = LearnerChoice(name, settings)
        return load_learner(choice, catalogue_of(briefing.seat), briefing).make(briefing)

    return make


@pytest.fixture
def experience():
    """Random feedback, stage by stage. If it is lossy, a replica has none or several pieces."""

    def make(briefing):
        rng = np.random.default_rng(0)
        for episode, stage in np.ndindex(briefing.episodes, briefing.horizon):
            replica = np.arange(briefing.replicas)
            if briefing.lossy:
                replica = rng.integers(briefing.replicas, size=rng.integers(5))
            count = len(replica)
            prefix = rng.choice(np.flatnonzero(briefing.allowed.any(axis=1)), count)
            action = np.array([rng.choice(np.flatnonzero(briefing.allowed[c])) for c in prefix])
            seen = np.where(briefing.misses & (prefix == briefing.prefixes - 1), MISSED, prefix)
            state, next_state = rng.integers(briefing.states, size=(2, count))
            score = rng.normal(0.4, 0.5, count) if briefing.sigma else rng.random(count)
            earlier = (seen,) * len(briefing.above)
            delay, action = np.zeros(count, np.int64), action.astype(np.int64)
            yield Feedback(
                episode, stage, replica, delay, state, earlier, action, score, next_state
            )

    return make
