"""The learnt joint policy, as a table."""

import csv
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import unspoken

TABLE = {"kind": "table", "means": [[0.2, 0.1], [0.1, 0.9]], "noise": "none"}
DRY_LAKE = {"kind": "gym", "id": "FrozenLake-v1", "horizon": 7, "options": {"is_slippery": False}}


def test_the_saved_policy_names_the_actions_and_keeps_labels_as_text(play):
    names = {"names": ["state", "share"], "labels": [["x", "=1+1"], ["p", "<b>q"]]}
    result = play(TABLE | names, 1000, replicas=2, out="out")
    header, row = csv.reader(Path("out/policy.csv").read_text().splitlines())
    assert header == ["stage", "state", "state", "share", "share", "visits", "optimal"]
    assert (row[2:4], row[5:]) == (["'=1+1", "<b>q"], ["200", "True"])
    assert unspoken.load("out").policy == result.policy
    assert result.policy.at().actions == {"state": "=1+1", "share": "<b>q"}
    assert "=1+1" in repr(result.policy)
    assert "<b>" not in result.policy._repr_html_()


def test_a_stars_policy_has_each_followers_answer(play):
    means = [[[0.1, 0.2], [0.9, 0.1]], [[0.3, 0.1, 0.2], [0.1, 0.2, 0.9]]]
    decision = play({"kind": "star", "means": means}, 1000, replicas=4).policy.at()
    assert decision.actions == {"leader": "a1", "follower-1": "b0", "follower-2": "b2"}
    assert (decision.optimal, decision.visits) == (True, 400)


def test_following_the_policy_crosses_the_lake_and_the_end_has_no_row(play):
    policy = play(DRY_LAKE, 3000, replicas=1).policy
    lake = gymnasium.make("FrozenLake-v1", is_slippery=False)
    (state, _), stage = lake.reset(), 0
    while state != 15:
        state, *_ = lake.step(["left", "down", "right", "up"].index(policy.at(state, stage).move))
        stage += 1
        assert stage <= 7
    assert "end" not in {decision.state for decision in policy.decisions}
    with pytest.raises(KeyError, match="was not met"):
        policy.at(5)
    with pytest.raises(TypeError, match="name one"):
        policy.at()


def test_steps_after_the_end_do_not_count_as_optimal_play(play):
    result = play(DRY_LAKE | {"horizon": 100, "options": {}}, team="random")
    assert result.share_on_best < 0.5


def test_a_run_that_stopped_early_has_a_policy_for_any_stage(play):
    whole = play(DRY_LAKE, team="random")
    early = replace(whole.outcome, late_plays=np.zeros_like(whole.outcome.late_plays))
    policy = replace(whole, outcome=early).policy
    assert policy.rows[0][:2] == ["any", "0"]
    assert policy.at(0, stage=3).optimal is None
