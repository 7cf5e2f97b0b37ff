"""A leader in the batch form: an upper confidence bound, inflated by the actions below it.

unspoken run needle --set leader.algorithm=examples/batch_leader.py:InflatedUcb
"""

import numpy as np


class InflatedUcb:
    """Plays the largest mean + sqrt(c B ln(t) / n). Arrays are `[replica, action]`."""

    batch = True

    def __init__(self, briefing, c=0.1):
        self.width = c * briefing.actions_below
        self.plays = np.zeros((briefing.replicas, briefing.actions))
        self.scores = np.zeros_like(self.plays)
        # Each replica breaks ties in an order of its own, drawn from its own stream.
        self.ties = np.array([rng.random(briefing.actions) for rng in briefing.generators()])

    def act(self, view):
        plays = self.plays + 1e-9
        bounds = self.scores / plays + np.sqrt(self.width * np.log(view.episode + 2) / plays)
        bounds[~view.allowed] = -np.inf
        best = bounds == bounds.max(axis=1, keepdims=True)
        return np.where(best, self.ties, -1).argmax(axis=1)

    def learn(self, feedback):
        # Late feedback may hold several pieces for one replica, of which `+=` would count one.
        np.add.at(self.plays, (feedback.replica, feedback.action), 1)
        np.add.at(self.scores, (feedback.replica, feedback.action), feedback.score)

    def save(self):
        return {"plays": self.plays, "scores": self.scores}

    def load(self, arrays):
        self.plays, self.scores = arrays["plays"], arrays["scores"]
