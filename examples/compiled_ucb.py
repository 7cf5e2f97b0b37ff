"""The paper's team in the compiled form, which runs as fast as a built-in one.

unspoken run needle --in-process --set leader.algorithm=examples/compiled_ucb.py:Leader \\
    --set follower.algorithm=examples/compiled_ucb.py:Follower
"""

import math

import numpy as np


class Leader:
    compiled = True

    def __init__(self, briefing, delta=0.05):
        confidence = math.log(briefing.episodes / delta)
        self._width = (math.sqrt(briefing.actions_below) + 1) * math.sqrt(confidence)
        self.plays, self.total = np.zeros(briefing.actions), np.zeros(briefing.actions)
        self.bound = np.where(briefing.allowed[0], np.inf, -np.inf)

    def act(self, view):
        return self.bound.argmax()

    def learn(self, feedback):
        a = feedback.action
        self.plays[a] += 1
        self.total[a] += feedback.score
        self.bound[a] = (self.total[a] + self._width * math.sqrt(self.plays[a])) / self.plays[a]


class Follower:
    compiled = True

    def __init__(self, briefing):
        self.rounds, self.plays = np.ones(briefing.prefixes), np.zeros(briefing.allowed.shape)
        self.mean, self.width = np.zeros_like(self.plays), np.where(briefing.allowed, 1e9, -np.inf)

    def act(self, view):
        scale, best, top = math.sqrt(2 * math.log(self.rounds[view.prefix] + 1)), 0, -math.inf
        for b in range(len(view.allowed)):
            bound = self.mean[view.prefix, b] + scale * self.width[view.prefix, b]
            if bound > top:
                best, top = b, bound
        return best

    def learn(self, feedback):
        cell = feedback.prefix, feedback.action
        self.rounds[feedback.prefix] += 1
        self.plays[cell] += 1
        self.mean[cell] += (feedback.score - self.mean[cell]) / self.plays[cell]
        self.width[cell] = 1 / math.sqrt(self.plays[cell])
