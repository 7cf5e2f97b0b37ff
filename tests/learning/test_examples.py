from pathlib import Path

import pytest

import unspoken

EXAMPLES = Path(__file__).parents[2] / "examples"
FOLLOWER = f"{EXAMPLES}/greedy_follower.py:Greedy"
LEADER = f"{EXAMPLES}/batch_leader.py:InflatedUcb"


def test_the_follower_has_under_30_lines():
    assert len((EXAMPLES / "greedy_follower.py").read_text().splitlines()) < 30


@pytest.mark.parametrize(("learner", "seat"), [(FOLLOWER, "follower"), (LEADER, "leader")])
def test_an_example_has_no_limit_and_finds_the_needle(learner, seat):
    verdict = unspoken.check(learner, strict=True, in_process=True)
    assert verdict.passed, verdict
    assert verdict.required_trials == (f"{seat} in a bandit",)

    small = {"environment": {"rows": 4, "columns": 4}, seat: learner}
    result = unspoken.run("needle", small, episodes=4000, replicas=16, seed=1, in_process=True)
    assert result.share_on_best >= 0.9
