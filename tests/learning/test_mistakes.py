"""What a user is told when their learner is at fault."""

from pathlib import Path

import pytest

import unspoken

TEMPLATE = """\
import sys
import numpy as np
class Mine:
    batch = {batch}
    def __init__(self, briefing, rate=1):
        self.briefing = briefing
        {start}
    def act(self, view):
        return {act}
    def learn(self, feedback):
        {learn}
"""


def refusal(error, source=None, scenario="needle", follower="mine.py:Mine", **parts):
    parts = {"batch": False, "start": "", "act": 0, "learn": "pass"} | parts
    Path("mine.py").write_text(TEMPLATE.format(**parts) if source is None else source)
    with pytest.raises(error) as raised:
        unspoken.run(scenario, episodes=9, replicas=3, follower=follower, in_process=True)
    return str(raised.value)


def test_an_exception_names_the_seat_the_step_and_the_replica_with_only_the_users_frames():
    act = "0 // ((view.episode, view.stage, self.briefing.replica) != (4, 2, 1))"
    lines = refusal(unspoken.RunError, scenario="river", act=act).splitlines()
    assert lines[0] == "the follower (mine.py:Mine) failed in act at episode 4, stage 2:"
    frames = [line.strip() for line in lines if line.lstrip().startswith("File")]
    assert frames == [f'File "{Path.cwd() / "mine.py"}", line 9, in act']
    assert f"    return {act}" in lines
    assert lines[-2].startswith("ZeroDivisionError")
    assert lines[-1] == "(in replica 1)"


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"learn": "assert feedback.episode < 3"}, "failed in learn at episode 3, stage 0"),
        ({"learn": "feedback.regret"}, "no attribute 'regret'"),
        ({"act": "sys.exit(0)"}, "SystemExit: 0"),
        ({"start": "raise ValueError('too few')"}, "could not be started:\nTraceback"),
        ({"act": "view.allowed.fill(False)"}, "read-only"),
    ],
)
def test_a_failure_anywhere_fails_the_run(parts, words):
    assert words in refusal(unspoken.RunError, **parts)


@pytest.mark.parametrize(
    ("act", "words"),
    [
        ("10", "it returned 10 in replica 0, but the actions are 0 to 9"),
        ("-self.briefing.replica", "it returned -1 in replica 1, but the actions are 0 to 9"),
        ("10**5000", "an enormous integer in replica 0"),
        ("1.0", "it returned 1.0 in replica 0, but an action must be an integer"),
        ("None", "it returned None"),
        ("True", "it returned True"),
        ("view.allowed[0]", "`view.allowed` is a mask"),
        ("'1'", "it returned '1'"),
        ("np.zeros(3, int)", "unless the class says `batch = True`"),
    ],
)
def test_a_bad_action_is_named(act, words):
    message = refusal(unspoken.RunError, act=act)
    assert message.startswith("the follower (mine.py:Mine) failed in act at episode 0, stage 0: ")
    assert words in message


@pytest.mark.parametrize(
    ("act", "words"),
    [
        ("0", "it returned 0; the batch form returns an action for each replica, in shape (3,)"),
        ("np.zeros((3, 1), int)", "it returned shape (3, 1)"),
        ("np.zeros(3)", "it returned 0.0 in replica 0, but an action must be an integer"),
        ("np.ones(3, bool)", "it returned True"),
        ("[0, [1], 2]", "it returned [1] in replica 1"),
        ("np.array([0, 9, 10])", "it returned 10 in replica 2"),
    ],
)
def test_a_bad_batch_is_named(act, words):
    assert words in refusal(unspoken.RunError, batch=True, act=act)


@pytest.mark.parametrize("parts", [{}, {"batch": True, "act": "[0, 0, 0]"}])
def test_an_action_that_is_not_on_offer_points_to_the_mask(parts):
    Path("means.csv").write_text(",x,y,z\np,,0.5,0.1\nq,,0.2,0.3\n")
    scenario = {"environment": {"kind": "table", "file": "means.csv"}}
    assert "not on offer; see `view.allowed`" in refusal(unspoken.RunError, None, scenario, **parts)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("class Mine:\n def act(self, view): pass", "Mine has no method `learn(self, feedback)`"),
        ("class Mine:\n act = learn = print", "Mine has no `__init__(self, briefing)`"),
        ("def Mine(briefing): pass", "a learner must be a class, not a function"),
        ("import json\nclass Ours: pass", "mine.py has no `Mine`; it defines Ours"),
        ("class Mine\n", 'mine.py", line 1'),
        ("import no_such_library", "No module named 'no_such_library'"),
        (
            "from unspoken_protocol.contract import Learner\nclass Mine(Learner): pass",
            "Mine has no method `act(self, view)`",
        ),
        ("import unspoken\nunspoken.run('needle')", 'under `if __name__ == "__main__":`'),
    ],
)
def test_what_is_no_learner_is_bad_input(source, words):
    message = refusal(unspoken.InputError, source)
    assert message.startswith("the follower (mine.py:Mine) could not be loaded")
    assert words in message


@pytest.mark.parametrize(
    ("follower", "words"),
    [
        ({"algorithm": "mine.py:Mine", "rat": 2}, "'rat'; the settings of Mine are: rate"),
        ("mine.py", 'name the class too, as in "mine.py:MyLearner"'),
        ("other.py:Mine", "other.py"),
        ("no_such_package.rules:Mine", "No module named 'no_such_package'"),
    ],
)
def test_a_wrong_name_or_setting_is_bad_input(follower, words):
    assert words in refusal(unspoken.InputError, follower=follower)
