"""A follower in the simple form: epsilon-greedy, with its own averages for each leader action.

unspoken run needle --set follower.algorithm=examples/greedy_follower.py:Greedy
"""

from collections import defaultdict


class Greedy:
    def __init__(self, briefing, explore=3.0):
        self.rng, self.explore = briefing.rng, explore
        self.plays = defaultdict(lambda: [0] * briefing.actions)
        self.means = defaultdict(lambda: [0.0] * briefing.actions)

    def act(self, view):
        plays, means = self.plays[view.leader_action], self.means[view.leader_action]
        offered = view.allowed.nonzero()[0].tolist()
        if self.rng.random() * sum(plays) <= self.explore * len(offered):
            return offered[self.rng.integers(len(offered))]
        return max(offered, key=means.__getitem__)

    def learn(self, feedback):
        plays, means = self.plays[feedback.leader_action], self.means[feedback.leader_action]
        action = feedback.action
        plays[action] += 1
        means[action] += (feedback.reward - means[action]) / plays[action]
