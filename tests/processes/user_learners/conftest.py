from pathlib import Path

import pytest

MINE = '''\
import os
import sys
from pathlib import Path

import numpy as np


class Simple:
    """Has no `save`, and every move depends on all that came before."""

    def __init__(self, briefing, fail_at=None):
        self.rng, self.actions, self.total = briefing.rng, briefing.actions, 0
        self.fail_at = fail_at

    def act(self, view):
        if view.episode == self.fail_at and not Path("mended").exists():
            raise ValueError("a private matter")
        return (self.total + self.rng.integers(3)) % self.actions

    def learn(self, feedback):
        self.total += feedback.action + (feedback.reward > 0.5)


class Batch:
    batch = True

    def __init__(self, briefing):
        self.actions, self.total = briefing.actions, np.zeros(briefing.replicas, int)

    def act(self, view):
        return self.total % self.actions

    def learn(self, feedback):
        np.add.at(self.total, feedback.replica, feedback.reward > 0.5)


class Saving(Batch):
    def save(self):
        return {"total": self.total}

    def load(self, arrays):
        Path("loaded").touch()
        self.total = arrays["total"]


class Unseeded(Simple):
    def act(self, view):
        return np.random.default_rng().integers(self.actions)


class Chatty(Simple):
    def act(self, view):
        print("from print")
        os.write(1, b"from C\\n")
        sys.__stdout__.write("from the first stdout\\n")
        return super().act(view)


class Hashing(Simple):
    def act(self, view):
        return hash(f"episode {view.episode}") % self.actions
'''


@pytest.fixture(autouse=True)
def _learners(_own_working_folder):
    """Every test finds `mine.py` in its working folder."""
    Path("mine.py").write_text(MINE)
