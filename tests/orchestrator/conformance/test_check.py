import itertools
import random
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import unspoken
import unspoken_follower
import unspoken_leader
from unspoken_protocol.contract import Learner

BUILT_IN = sorted(
    {
        name
        for catalogue in (unspoken_leader.CATALOGUE, unspoken_follower.CATALOGUE)
        for name in (*catalogue.bandit, *catalogue.mdp)
    }
)


def check(learner, settings=None, **options):
    return unspoken.check(learner, settings, in_process=True, **options)


def trials(verdict, status):
    return [finding.trial for finding in verdict.findings if finding.status == status]


class Naive:
    """A follower for plain bandits only: it knows nothing of misses, gaps or other seats."""

    def __init__(self, briefing, epsilon=0.2):
        self.rng, self.epsilon, self.actions = briefing.rng, epsilon, briefing.actions
        self.sums = [[0.0] * briefing.actions for _ in range(briefing.above[0])]

    def act(self, view):
        row = self.sums[view.leader_action]
        return self.rng.integers(self.actions) if self.draw() < self.epsilon else np.argmax(row)

    def draw(self):
        return self.rng.random()

    def learn(self, feedback):
        self.sums[feedback.leader_action][feedback.action] += feedback.reward


class Counter:
    """A batch learner that saves all its state."""

    batch = True

    def __init__(self, briefing):
        self.wins = np.array([rng.integers(9) for rng in briefing.generators()])
        self.actions = briefing.actions

    def act(self, view):
        return self.wins % self.actions

    def learn(self, feedback):
        np.add.at(self.wins, feedback.replica, feedback.score > 0.5)

    def save(self):
        return {"wins": self.wins}

    def load(self, arrays):
        self.wins = arrays["wins"]


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_learner_passes_every_trial(name):
    verdict = check(name)
    assert {finding.status for finding in verdict.findings} == {"ok"}, verdict


def test_a_built_in_name_is_tried_wherever_it_exists_with_these_settings():
    assert check("UCB1").required_trials == ("follower in a bandit", "central in a bandit")
    assert check("paper", {"kappa": 2}).required_trials == ("leader in a bandit",)


def test_a_follower_for_plain_bandits_passes_with_no_options_and_is_told_its_limits():
    verdict = check(Naive)
    assert verdict.passed
    assert verdict.required_trials == ("follower in a bandit",)
    assert trials(verdict, "limit") == [
        "follower in a bandit: missed leader actions",
        "follower in a bandit: actions that are not on offer",
    ]
    assert "leader in a bandit" in trials(verdict, "not for")
    assert "IndexError: tuple index out of range" in str(verdict)
    assert str(verdict).endswith("Naive keeps the contract, with 2 limits.")


@pytest.mark.parametrize(
    ("options", "trial"),
    [
        ({"strict": True}, "follower in a bandit: missed leader actions"),
        ({"seats": ["follower", "leader"]}, "leader in a bandit"),
        ({"seats": "central", "problems": "mdp"}, "central in an MDP"),
    ],
)
def test_it_must_play_wherever_it_is_said_to(options, trial):
    assert trials(check(Naive, **options), "failed") == [trial]


def test_a_learner_that_reads_next_state_is_for_mdps_and_one_that_ignores_the_leader_is_a_leader():
    class Walker:
        def __init__(self, briefing):
            self.actions, self.last = briefing.actions, 0

        def act(self, view):
            return self.last % self.actions

        def learn(self, feedback):
            self.last = feedback.next_state

    assert check(Walker).required_trials == ("leader in an MDP",)


def test_a_learner_is_not_for_what_its_constructor_refuses():
    class Episodic(Naive):
        def __init__(self, briefing):
            assert briefing.horizon > 1
            super().__init__(briefing)

    verdict = check(Episodic)
    assert verdict.passed
    assert verdict.required_trials == ("follower in an MDP",)


def test_a_followers_late_bug_is_a_failure_even_though_it_could_be_a_leader():
    class Fragile:
        def __init__(self, briefing):
            pass

        def act(self, view):
            return 99 if view.leader_action == 2 and view.episode > 150 else 0

        def learn(self, feedback):
            pass

    assert trials(check(Fragile), "failed") == ["follower in a bandit"]


class NumpyGlobal(Naive):
    def draw(self):
        return np.random.random()  # noqa: NPY002


class PythonGlobal(Naive):
    def draw(self):
        return random.random()


class ReseededGlobal(PythonGlobal):
    def __init__(self, briefing):
        super().__init__(briefing)
        random.seed(int(briefing.rng.integers(2**32)))


class Unseeded(Naive):
    def draw(self):
        return np.random.default_rng().random()


class FixedNumpySeed(Naive):
    def __init__(self, briefing):
        super().__init__(briefing)
        self.rng = np.random.default_rng(0)


class FixedPythonSeed(Naive):
    def __init__(self, briefing):
        super().__init__(briefing)
        self.tools = {"draw": random.Random(0).random}

    def draw(self):
        return self.tools["draw"]()


class ClassState(Naive):
    calls = itertools.count()

    def draw(self):
        return next(self.calls) % 7 / 7


class Pooled(Counter):
    def learn(self, feedback):
        self.wins += int(feedback.score.sum())


class OneStreamForAll(Counter):
    def __init__(self, briefing):
        super().__init__(briefing)
        self.wins = briefing.generators()[0].integers(10**6, size=briefing.replicas)


class Forgetful(Counter):
    def load(self, arrays):
        pass


class Pickling(Counter):
    def save(self):
        return {"wins": {"all": self.wins}}


@pytest.mark.parametrize(
    ("learner", "words"),
    [
        (NumpyGlobal, "the global generator of `numpy.random`"),
        (PythonGlobal, "the global generator of `random`"),
        (ReseededGlobal, "the global generator of `random`"),
        (Unseeded, "Given the same stream and the same feedback again"),
        (FixedNumpySeed, "a generator with a fixed seed"),
        (FixedPythonSeed, "a generator with a fixed seed"),
        (ClassState, "a class attribute"),
        (Pooled, "when it ran alone"),
        (OneStreamForAll, "Replica 3 made another move at episode 0, stage 0"),
        (Forgetful, "`save` and `load` must cover all its state"),
        (Pickling, "`save` returned Python objects under 'wins'"),
        (dict, "dict has no method `act(self, view)`"),
    ],
)
def test_each_breach_fails_with_its_cause(learner, words):
    verdict = check(learner)
    assert not verdict
    assert words in verdict.findings[-1].explanation


@pytest.mark.parametrize(("episode", "trial"), [(0, "its first steps"), (9, "leader in a bandit")])
def test_a_learner_that_loops_for_ever_fails_at_the_time_limit(episode, trial):
    class Endless(Counter):
        def act(self, view):
            while view.episode == episode:
                with suppress(Exception):
                    sum(range(1000))
            return super().act(view)

    assert check(Counter)  # So that no compiling counts against the short limit.
    handler = signal.getsignal(signal.SIGALRM)
    verdict = check(Endless, time_limit=2)
    assert trials(verdict, "failed") == [trial]
    assert f"time limit of 2 s, in `act` at {__file__}" in verdict.findings[-1].explanation
    assert signal.getsignal(signal.SIGALRM) == handler
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)


def test_a_check_may_run_outside_the_main_thread():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(check, Counter).result()


def test_a_generator_that_is_seeded_from_the_stream_is_its_own():
    class Derived(Naive):
        def __init__(self, briefing):
            super().__init__(briefing)
            self.draw = random.Random(int(briefing.rng.integers(2**63))).random

    assert check(Derived)


def test_a_batch_learner_recovers_by_its_own_methods_or_else_by_replay():
    class Inheriting(Learner):
        def __init__(self, briefing):
            self.rngs, self.actions = briefing.generators(), briefing.actions

        def act(self, view):
            return [rng.integers(self.actions) for rng in self.rngs]

        def learn(self, feedback):
            pass

    assert check(Counter)
    assert check(Inheriting)


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        (["kl-ubc"], {}, 'did you mean "kl-ucb"'),
        (["ucb1", {"d": 1}], {}, 'not a setting of "ucb1"'),
        (["ucb1"], {"problems": "mdp"}, "learns bandits only"),
        ([Naive, {"eps": 1}], {}, "the settings of Naive are: epsilon"),
        ([Naive], {"seats": "lead"}, 'did you mean "leader"'),
        ([Naive], {"time_limit": 0}, "the time limit must be more than 0"),
        (["absent.py:Mine"], {}, "absent.py"),
        (["broken.py:Mine"], {}, "SyntaxError"),
    ],
)
def test_bad_input_is_refused_rather_than_judged(arguments, options, words):
    Path("broken.py").write_text("class")
    with pytest.raises(unspoken.InputError, match=words):
        check(*arguments, **options)
