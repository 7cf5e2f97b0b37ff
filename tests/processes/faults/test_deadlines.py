import json
from pathlib import Path

import pytest

import unspoken

SLOW_LEARNER = """
import json, os, time

class SlowLearner:
    '''Takes turns between its actions, is slow once, and writes down what it is told it played.'''

    def __init__(self, briefing):
        self.played = []

    def act(self, view):
        if view.episode == 5 and not os.path.exists("quick"):
            time.sleep(1)
        return view.episode % 3

    def learn(self, feedback):
        self.played.append(feedback.action)
        with open("played.json", "w") as file:
            json.dump(self.played, file)
"""


@pytest.fixture
def scenario(slow_run):
    Path("slow_learner.py").write_text(SLOW_LEARNER)
    return slow_run.write(
        episodes=40,
        replicas=1,
        environment={"kind": "table", "means": [[0.0, 0.25, 1.0]]},
        follower={"algorithm": "slow_learner.py:SlowLearner"},
        feedback={"follower": {"deadline_ms": 200}},
        recovery={"checkpoint_every": 30},
    )


def late_episodes():
    played = json.loads(Path("played.json").read_text())
    return played, [episode for episode, action in enumerate(played) if action != episode % 3]


def test_a_late_seat_repeats_its_last_action_and_is_told_so_and_counted(scenario):
    result = unspoken.run(scenario)
    played, late = late_episodes()
    assert 5 in late
    assert all(played[episode] == played[episode - 1] for episode in late if episode)
    assert len(late) <= result.summary()["incidents"]["fallbacks"]["follower"] < 40
    gaps = [[1.0, 0.75, 0.0][action] for action in played]  # The run may end before the last.
    assert result.curve().mean[len(played) - 1] == sum(gaps)
    assert result.summary()["depends_on"] == ["deadline_ms"]


@pytest.mark.slow
def test_a_resumed_run_misses_the_same_deadlines_though_the_learner_is_now_quick(
    scenario, slow_run
):
    crash = {"crash": [{"role": "environment", "episode": 25}], "recovery.restarts": 0}
    with pytest.raises(unspoken.RunError, match="crashed as scheduled"):
        unspoken.run(scenario, crash, out=slow_run.out)
    before, _ = late_episodes()
    Path("quick").touch()
    unspoken.resume(slow_run.out)
    assert late_episodes()[0][: len(before)] == before
