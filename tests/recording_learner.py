"""A learner that plays at random and writes down all its feedback, for runs in one process."""

from collections import defaultdict

import numpy as np

NOTES = defaultdict(list)
"""By seat: one list of feedback for each replica."""


class RecordingLearner:
    def __init__(self, briefing):
        self.rng, self.seen = briefing.rng, []
        NOTES[briefing.seat].append(self.seen)

    def act(self, view):
        return self.rng.choice(np.flatnonzero(view.allowed))

    def learn(self, feedback):
        self.seen.append(feedback)
