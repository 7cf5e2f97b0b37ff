"""Users' learners of both forms, in one process."""

import math
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

import unspoken
from recording_learner import NOTES, RecordingLearner
from unspoken_learning.uniform import Uniform

TABLE = {"kind": "table", "means": [[0.2, 0.9, 0.4], [0.6, 0.1, 0.3]]}
SEATS = [
    ("needle", "default", "leader"),
    ("needle", "default", "follower"),
    ("needle", "central-ucb", "central"),
    ("chain", "default", "follower-1"),
    ("chain", "default", "follower-2"),
    ("random-star", "default", "leader"),
    ("random-star", "default", "follower"),
    ("random-star", "default", "follower-3"),
    ("pricing", "default", "follower"),
    ("river", "default", "leader"),
    ("river", "default", "follower"),
    ("river", "central-ucbvi", "central"),
]
CONSTANT = """
class Constant:
    def __init__(self, briefing): pass
    def act(self, view): return {action}
    def learn(self, feedback): pass
"""


def run(scenario="needle", settings=None, **keys):
    keys = {"episodes": 30, "replicas": 3, "seed": 1} | keys
    return unspoken.run(scenario, settings, in_process=True, **keys)


class Simple:
    """Its moves depend on every field that it is handed."""

    def __init__(self, briefing):
        self.rng, self.total = briefing.rng, 0

    def act(self, view):
        seen = sum(view.earlier_actions) + (view.leader_action or 0) + view.state + view.stage
        return (self.total + seen + view.episode + self.rng.integers(9)) % len(view.allowed)

    def learn(self, feedback):
        seen = sum(feedback.earlier_actions) + (feedback.leader_action or 0) + feedback.stage
        places = feedback.state + 2 * feedback.next_state + feedback.episode
        self.total += seen + places + feedback.action + int(10 * feedback.reward)


class Batch:
    """The same rule over arrays."""

    batch = True

    def __init__(self, briefing):
        self.rngs, self.total = briefing.generators(), np.zeros(briefing.replicas, int)

    def act(self, view):
        leader = 0 if view.leader_action is None else view.leader_action
        seen = sum(view.earlier_actions) + leader + view.state + view.stage
        draws = np.array([rng.integers(9) for rng in self.rngs])
        return (self.total + seen + view.episode + draws) % view.allowed.shape[1]

    def learn(self, feedback):
        leader = 0 if feedback.leader_action is None else feedback.leader_action
        seen = sum(feedback.earlier_actions) + leader + feedback.stage
        places = feedback.state + 2 * feedback.next_state + feedback.episode
        gain = seen + places + feedback.action + (10 * feedback.reward).astype(int)
        np.add.at(self.total, feedback.replica, gain)


@pytest.mark.parametrize(("scenario", "team", "seat"), SEATS)
def test_one_rule_makes_the_same_moves_in_both_forms_in_every_seat(scenario, team, seat):
    simple, batch = (run(scenario, {seat: form}, team=team).digests for form in (Simple, Batch))
    assert simple == batch
    assert simple != run(scenario, team=team).digests


def test_both_forms_agree_when_feedback_is_late_lost_and_in_other_units():
    settings = {"feedback": {"delay": [0, 5], "loss": 0.3}, "environment.range": [-3, 7]}
    simple, batch = (run("random-mdp", settings, follower=form) for form in (Simple, Batch))
    assert simple.digests == batch.digests


@pytest.mark.parametrize(("minimise", "sign"), [(False, 1), (True, -1)])
def test_rewards_come_in_the_users_units_and_a_cost_as_its_negative(minimise, sign):
    means = np.array([[120.0, 80.5], [-30.0, 0.25]])
    problem = {"kind": "table", "means": means, "range": [-50, 200], "noise": "none"}
    NOTES.clear()
    run({"environment": problem | {"minimise": minimise}}, team="random", follower=RecordingLearner)
    pieces = NOTES["follower"][0]
    assert len(pieces) == 30
    for piece in pieces:
        assert piece.reward == pytest.approx(sign * means[piece.leader_action, piece.action])
        assert 0 <= piece.score <= 1
        assert (type(piece.action), type(piece.reward)) == (int, float)


def test_a_missed_leader_action_is_none():
    NOTES.clear()
    run({"environment": TABLE}, {"feedback.miss": 0.5}, team="random", follower=RecordingLearner)
    assert {piece.leader_action for piece in NOTES["follower"][0]} == {0, 1, None}


def test_each_instance_is_told_its_replica_and_gets_its_own_copy_of_the_settings():
    heard = []

    class Listener(Simple):
        def __init__(self, briefing, log, optimism):
            super().__init__(briefing)
            log.append(briefing.replica)
            heard.append((log, optimism, briefing.actions, briefing.actions_below))

    leader = {"algorithm": Listener, "log": [], "optimism": math.inf}
    run({"environment": TABLE}, leader=leader, first_replica=5)
    assert heard == [([replica], math.inf, 2, 3) for replica in (5, 6, 7)]


@pytest.mark.parametrize("kind", [np.int64, np.int8, np.uint64, np.array])
def test_numpy_integers_are_good_actions(kind):
    class Converted(Simple):
        def act(self, view):
            return kind(super().act(view))

    assert run(follower=Converted).digests == run(follower=Simple).digests


@pytest.mark.parametrize("kind", [np.int16, np.uint8, list, tuple, np.ndarray.tolist])
def test_a_batch_may_be_any_sequence_of_integers(kind):
    class Converted(Batch):
        def act(self, view):
            return kind(super().act(view))

    assert run(follower=Converted).digests == run(follower=Batch).digests


def test_a_batch_learner_that_overwrites_its_arrays_harms_nobody():
    class Careless(Batch):
        def act(self, view):
            self.chosen = super().act(view)
            view.state[:] = view.leader_action[:] = 0
            return self.chosen

        def learn(self, feedback):
            super().learn(feedback)
            for name in ("replica", "delay", "state", "action", "score", "next_state"):
                getattr(feedback, name)[:] = 1
            self.chosen[:] = feedback.leader_action[:] = 0

    assert run("river", follower=Careless).digests == run("river", follower=Batch).digests


def test_a_users_hints_may_name_types_that_only_a_type_checker_imports():
    Path("hinted.py").write_text(
        dedent("""
        class Mine:
            def __init__(self, briefing: Briefing): pass
            def act(self, view: View) -> int: return double(1)
            def learn(self, feedback: Feedback): pass

        class Fast(Mine):
            compiled = True

        def double(number: Number) -> Number: return 2 * number
        def measure(a: Action, b: Action) -> Reward: return 0.5
        """)
    )
    live = {"environment": {"kind": "live", "function": "hinted.py:measure", "actions": [3, 3]}}
    result = run(live, leader="hinted.py:Mine", follower="hinted.py:Fast")
    assert result.final_actions.tolist() == [[2, 2]] * 3


def test_a_file_may_use_dataclasses_and_its_neighbours_and_is_found_from_its_scenario():
    Path("lab").mkdir()
    Path("lab/favourite_action.py").write_text("FAVOURITE = 1")
    Path("lab/random.py").write_text(
        dedent("""
        from __future__ import annotations
        import random
        from dataclasses import dataclass, field
        from typing import ClassVar
        from favourite_action import FAVOURITE

        @dataclass
        class Mine:
            briefing: object
            plus: int = 0
            seen: list[float] = field(default_factory=list)
            kind: ClassVar[type] = random.Random
            def act(self, view): return FAVOURITE + self.plus
            def learn(self, feedback): self.seen.append(feedback.reward)

        if __name__ == "__main__":
            raise SystemExit("run as a script")
        """)
    )
    Path("lab/task.toml").write_text(
        'environment.kind = "needle"\n[follower]\nalgorithm = "random.py:Mine"\nplus = 2'
    )
    assert run("lab/task.toml").final_actions[:, 1].tolist() == [3, 3, 3]


def test_an_edited_file_is_read_again():
    for action in (1, 2):
        Path("mine.py").write_text(CONSTANT.format(action=action))
        assert set(run(leader="mine.py:Constant").final_actions[:, 0]) == {action}


def test_two_seats_from_one_file_share_none_of_its_state():
    Path("mine.py").write_text("calls = iter(range(10**6))" + CONSTANT.format(action="next(calls)"))
    result = run(leader="mine.py:Constant", follower="mine.py:Constant", episodes=1, replicas=1)
    assert result.final_actions.tolist() == [[0, 0]]


def test_a_module_in_the_working_folder_is_named_with_dots():
    Path("our_lab").mkdir()
    Path("our_lab/rules.py").write_text(CONSTANT.format(action=4))
    assert set(run(leader="our_lab.rules:Constant").final_actions[:, 0]) == {4}


def test_a_subclass_of_a_built_in_learner_moves_as_that_one_does():
    class Counted(Uniform):
        def __init__(self, briefing):
            super().__init__(briefing)
            self.lessons = 0

        def learn(self, feedback):
            self.lessons += 1
            if self.lessons > 30:
                raise ValueError("one too many")

    assert run(follower=Counted).digests == run(follower="random").digests
    with pytest.raises(unspoken.RunError, match=r"(?s)learn at episode 30.*one too many"):
        run(follower=Counted, episodes=31)
