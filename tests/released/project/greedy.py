"""A user's follower. It stops the run at episode 45 while a file named `interrupt` exists."""

from pathlib import Path

from exploring import EPSILON


class Greedy:
    def __init__(self, briefing):
        self.rng, self.actions, self.totals = briefing.rng, briefing.actions, {}

    def act(self, view):
        if view.episode == 45 and Path("interrupt").exists():
            raise KeyboardInterrupt
        if self.rng.random() < EPSILON:
            return self.rng.integers(self.actions)
        return max(range(self.actions), key=lambda b: self.totals.get((view.leader_action, b), 0))

    def learn(self, feedback):
        pair = feedback.leader_action, feedback.action
        self.totals[pair] = self.totals.get(pair, 0) + feedback.score - 0.5
