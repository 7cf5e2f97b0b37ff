"""Live problems, in one process."""

import json
import math
import threading
from pathlib import Path

import numpy as np
import pytest

import unspoken
from unspoken.audit.checks import audit


def live(function, **keys):
    return {"kind": "live", "function": function, "actions": [2, 2], **keys}


def test_results_show_the_reward_that_was_paid_and_no_regret(play):
    paid = []

    def measure(colour, size, rng):
        paid.append(rng.uniform(-5, 0) + 20 * (colour == "red" and size == 2.5))
        return np.float64(paid[-1])

    actions = [["blue", "red"], [1, 2.5, 4]]
    result = play(live(measure, actions=actions, names=["colour", "size"], range=[-5, 20]), 400)
    summary = result.summary()
    assert (summary["regret"], summary["optimal_value"], summary["replicas"]) == (None, None, 1)
    assert summary["depends_on"] == ["a live problem"]
    assert len(paid) == 400
    assert summary["reward"] == [pytest.approx(sum(paid))]
    assert result.policy.at().actions == {"colour": "red", "size": "2.5"}


def test_a_cost_is_minimised_and_reported_as_a_cost(play):
    result = play(live(lambda a, b: 10 + 5 * a + 5 * (1 - b), range=[10, 20], minimise=True), 300)
    assert result.final_actions.tolist() == [[0, 1]]
    assert 10 < result.reward[0] / 300 < 13


@pytest.mark.parametrize("team", ["default", "shared-seed", "central-ucb"])
def test_a_chain_hands_over_an_action_from_each_agent(play, team):
    result = play(live(lambda *path: path == (1, 0, 2), actions=[2, 2, 3]), 1000, team=team)
    assert result.final_actions.tolist() == [[1, 0, 2]]


def test_a_problem_with_states_is_told_the_state_and_returns_the_next(play):
    def door(a, b, state):
        if state == "shut":
            return 0, "open" if (a, b) == (1, 0) else "shut"
        return (a, b) == (0, 1), "open"

    policy = play(live(door, states=["shut", "open"], horizon=2), 500).policy
    assert list(policy.at("shut", 0).actions.values()) == ["1", "0"]
    assert list(policy.at("open", 1).actions.values()) == ["0", "1"]


def test_each_replica_has_its_own_stream_whatever_runs_beside_it(play):
    noisy = live(lambda a, b, rng: rng.random())
    three = play(noisy, team="random", replicas=3)
    assert len(set(three.reward)) == 3
    assert play(noisy, team="random", first_replica=1).digests == three.digests[1:2]


@pytest.mark.parametrize("fails", [False, True])
def test_a_class_is_made_for_each_replica_and_closed_however_the_run_ends(play, refusal, fails):
    closed = []

    class Device:
        def __init__(self, level):
            self.level, self.served = level, set()

        def __call__(self, a, b, replica, episode):
            self.served.add(replica)
            return math.nan if fails and episode == 3 else self.level

        def close(self):
            closed.append(sorted(self.served))

    problem = live(Device, options={"level": 0.5})
    if fails:
        refusal(problem, unspoken.RunError, replicas=2)
    else:
        assert play(problem, team="random", replicas=2).reward.tolist() == [25, 25]
    assert sorted(closed) == [[0], [1]]


def test_an_object_that_cannot_be_copied_is_itself_called(play):
    class Device:
        lock, calls = threading.Lock(), 0

        def measure(self, a, b):
            self.calls += 1
            return 1

    device = Device()
    play(live(device.measure), team="random")
    assert device.calls == 50


def test_a_function_comes_from_a_file_or_a_module(play):
    Path("plant.py").write_text("def measure(a, b, gain):\n    return gain\n")
    from_file = play(live("plant.py:measure", options={"gain": 0.25}), team="random")
    assert from_file.reward.tolist() == [12.5]
    assert play(live("builtins:max"), 300).final_actions.any()


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (math.nan, "returned nan as the reward, which is not a number"),
        (None, "returned None as the reward, which is not a number"),
        ("0.5", "returned '0.5' as the reward, which is not a number"),
        (np.ones(2), "as the reward, which is not a number"),
        (1.5, "returned the reward 1.5, which is outside environment.range, [0, 1]"),
        (-math.inf, "returned the reward -inf, which is outside"),
    ],
)
def test_a_bad_reward_is_an_error_that_names_the_step(refusal, answer, message):
    problem = live(lambda a, b, episode: answer if episode == 7 else 0, actions=[["x"], [3]])
    said = refusal(problem, unspoken.RunError)
    assert said.startswith("at episode 7, replica 0, actions ['x', 3]")
    assert message in said


def test_an_unknown_next_state_is_an_error_that_names_the_step(refusal):
    said = refusal(live(lambda a, b: (0, 5), states=3, horizon=2), unspoken.RunError)
    assert "episode 0, stage 0" in said
    assert "(0, 5), not a reward and one of environment.states" in said


@pytest.mark.parametrize("line", ["return 1 / 0", "raise SystemExit(0)"])
def test_an_exception_comes_with_the_users_traceback_alone(refusal, line):
    Path("plant.py").write_text(f"def measure(a, b):\n    {line}\n")
    said = refusal(live("plant.py:measure"), unspoken.RunError)
    assert "at episode 0" in said
    assert line in said
    assert said.count("File ") == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"function": "measure"}, 'must be like "mine.py:name"'),
        ({"function": 3}, 'must be like "mine.py:name"'),
        ({"function": "gone.py:measure"}, "gone.py: cannot be read"),
        ({"function": "no_such_module:measure"}, "No module named 'no_such_module'"),
        ({"function": "math:pi"}, "must take the 2 agents' actions"),
        ({"function": lambda a: 0}, "too many positional arguments"),
        ({"options": {"gain": 1}}, "unexpected keyword argument 'gain'"),
        ({"function": "math:pow", "options": {"x": math.inf}}, "options.x: must be made of finite"),
        ({"actions": [2]}, "environment.actions: must be a list of at least 2"),
        ({"actions": [2, []]}, "environment.actions item 2"),
        ({"actions": [2, ["x", "x"]]}, '"x" is used twice'),
        ({"actions": [10**5] * 3}, "are more than the limit"),
        ({"actions": [2, 2, 2], "horizon": 3}, "there are two agents"),
        ({"states": 3}, "environment.horizon"),
        ({"noise": "bernoulli"}, "as they are"),
    ],
)
def test_a_bad_live_problem_is_refused_before_any_call(refusal, keys, message):
    assert message in refusal(live(lambda a, b: 1 / 0) | keys)


PLANT = """
import os, random
from pathlib import Path

def measure(a, b, episode, replica):
    if (episode, replica) == (37, 1) and Path("broken").exists():
        raise OSError("the cable is out")
    with open("called", "a") as file:
        print(episode, replica, file=file)
    return random.random()
"""


@pytest.fixture
def stopped(refusal):
    """The log of a run of two replicas that has failed between them, at episode 37."""
    Path("plant.py").write_text(PLANT)
    Path("broken").touch()
    assert "cable" in refusal(live("plant.py:measure"), unspoken.RunError, replicas=2, out="out")
    Path("broken").unlink()
    (log,) = Path("out/state/environment").glob("calls-*.jsonl")
    return log


def calls():
    return [tuple(map(int, line.split())) for line in Path("called").read_text().splitlines()]


EVERY_CALL = [(episode, replica) for episode in range(50) for replica in range(2)]


def test_a_resumed_run_makes_only_the_calls_that_were_never_begun(stopped):
    with stopped.open("a") as file:
        file.write('{"episode":38,"sta')
    result = unspoken.resume("out")
    assert calls() == [call for call in EVERY_CALL if call != (37, 1)]
    rewards = [json.loads(line)["reward"] for line in stopped.read_text().splitlines()]
    assert rewards.index(None) == EVERY_CALL.index((37, 1))
    paid = np.array(rewards, float).reshape(50, 2)
    paid[37, 1] = paid[:37, 1].mean()
    assert result.reward == pytest.approx(paid.sum(axis=0))
    incidents = result.summary()["incidents"]
    assert incidents["lost_calls"] == {"environment": 1}
    assert incidents["lost_feedback"] == {"leader": 2, "follower": 2}


def test_a_call_is_made_again_if_the_scenario_asks_for_that(refusal):
    Path("plant.py").write_text(PLANT)
    Path("broken").touch()
    refusal(live("plant.py:measure", repeat_calls=True), unspoken.RunError, replicas=2, out="out")
    Path("broken").unlink()
    assert "lost_calls" not in unspoken.resume("out").summary()["incidents"]
    assert calls() == EVERY_CALL


LISTENER = """
class Listener:
    def __init__(self, briefing):
        self.replica = briefing.replica

    def act(self, view):
        return 0

    def learn(self, feedback):
        with open("heard", "a") as file:
            print(feedback.episode, feedback.stage, file=file)
"""
DOOR = """
from pathlib import Path

def door(a, b, episode, stage):
    with open("called", "a") as file:
        print(episode, stage, file=file)
    if (episode, stage) == (3, 1):
        raise KeyboardInterrupt
    return 0.5, "open"
"""


@pytest.mark.parametrize("feedback", [{}, {"delay": [0, 2]}, {"totals_only": True}])
def test_a_lost_call_ends_its_episode_and_no_agent_hears_of_the_rest(play, feedback):
    Path("door.py").write_text(DOOR)
    Path("listener.py").write_text(LISTENER)
    problem = live("door.py:door", states=["shut", "open"], horizon=3)
    with pytest.raises(KeyboardInterrupt):
        play(problem, 9, leader="listener.py:Listener", feedback=feedback, out="out", record=True)
    result = unspoken.resume("out")
    steps = [(episode, stage) for episode in range(9) for stage in range(3)]
    assert calls() == [step for step in steps if step != (3, 2)]
    heard = {tuple(map(int, line.split())) for line in Path("heard").read_text().splitlines()}
    assert set(steps[:21]) - heard == {(3, 1), (3, 2)}
    assert result.reward.tolist() == [0.5 * 27]
    assert result.summary()["incidents"]["lost_feedback"] == {"leader": 2, "follower": 2}
    assert {finding.verdict for finding in audit("out", replay=False)} == {"passed", "skipped"}


@pytest.mark.parametrize("file", ["plant.py", "wiring.py"])
def test_a_function_or_its_imports_may_be_mended_midway_and_the_notes_say_when(refusal, file):
    Path("wiring.py").write_text("PORT = 1\n")
    Path("plant.py").write_text(f"import wiring\n{PLANT}")
    Path("broken").touch()
    refusal(live("plant.py:measure"), unspoken.RunError, replicas=2, out="out")
    Path("broken").unlink()
    Path(file).write_text(Path(file).read_text() + "MENDED = True\n")
    note = f"{file} changed at episode 38: the calls before were made with the earlier code"
    assert note in unspoken.resume("out").summary()["notes"]
    assert note in unspoken.load("out").summary()["notes"]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"actions": [5, 5]}, r"its log of calls has .*\[5, 5\]"), ({"reward": 9}, "is damaged")],
)
def test_a_log_that_does_not_fit_the_run_stops_it_with_no_call(stopped, change, message):
    *lines, last, lost = stopped.read_text().splitlines()
    stopped.write_text("\n".join([*lines, json.dumps(json.loads(last) | change), lost, ""]))
    before = Path("called").read_text()
    with pytest.raises(unspoken.RunError, match=message):
        unspoken.resume("out")
    assert Path("called").read_text() == before
