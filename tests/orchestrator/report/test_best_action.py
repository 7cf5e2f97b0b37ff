"""What is said of the best joint action: how many tie, and how many measurements it rests on."""

from dataclasses import replace
from pathlib import Path

import pytest

import unspoken
from unspoken.report import run_page
from unspoken.results import wording
from unspoken.sweeps.parts import merged

SAMPLES = {"kind": "samples", "file": "rows.csv", "actions": ["a", "b"], "reward": "y"}
ROWS = "a,b,y\np,x,1\np,x,1\np,x,1\np,z,9\np,z,7\nq,x,8\nq,z,1\n"


@pytest.fixture
def measured(run):
    def measured(rows=ROWS, out=False, **keys):
        Path("rows.csv").write_text(rows)
        return run({"environment": SAMPLES | keys}, episodes=5, out=out)

    return measured


@pytest.mark.parametrize(
    ("problem", "count"),
    [
        ({"kind": "table", "means": [[0.1, 0.9], [0.2, 0.3]]}, 1),
        ({"kind": "table", "means": [[0.9, 0.9], [0.2, 0.9]]}, 3),
        ({"kind": "table", "means": [[0.9, 0.9], [0.2, 0.9]], "minimise": True}, 1),
        # Under the first action there are 2 x 3 best replies, and under the second, one.
        ({"kind": "star", "means": [[[1, 1], [0, 1]], [[1, 1, 1], [0, 0, 1]]]}, 7),
        # From the lake's first state, both down and right begin a shortest path.
        (
            {"kind": "gym", "id": "FrozenLake-v1", "horizon": 6, "options": {"is_slippery": False}},
            2,
        ),
    ],
)
def test_the_joint_actions_that_tie_for_best_are_counted(problem, count, run):
    result = run({"environment": problem}, episodes=20)
    summary, found = result.summary(), dict(wording.findings(result))
    assert (summary["best_action_count"], summary["best_action_rows"]) == (count, None)
    best = found.get("best") or found["best start"]
    assert best.startswith(f"{count} joint actions tie, such as ") == (count > 1)
    assert "rests on" not in found


def test_a_best_action_of_measurements_is_given_with_its_rows(measured):
    result = measured(ROWS.replace("q,x,8", "q,x,2"))
    found = dict(wording.findings(result))
    assert (found["best"], found["rests on"]) == ("a = p, b = z", "2 rows of measurements")
    assert "2 rows of measurements" in run_page(result)


@pytest.mark.parametrize(("minimise", "best", "rows"), [(False, "z", 2), (True, "x", 3)])
def test_ties_among_measurements_are_given_with_the_rows_of_each(minimise, best, rows, measured):
    measured(minimise=minimise, out="out")
    result = unspoken.load("out")
    found = dict(wording.findings(result))
    assert found["best"] == f"2 joint actions tie, such as a = p, b = {best}"
    assert found["rests on"] == f"{rows} rows of measurements; those that tie have 1 to {rows} each"
    whole = replace(result, outcome=merged([result.outcome] * 2))
    assert result.summary()["best_action_rows"] == whole.summary()["best_action_rows"] == rows


def test_results_that_were_stored_without_their_rows_still_count_ties(measured):
    result = measured(out="out")
    replace(result.outcome, optimal_outcomes=None).write(Path("out/results.npz"))
    stored = unspoken.load("out")
    assert (stored.best_action_count, stored.summary()["best_action_rows"]) == (2, None)
    assert "2 joint actions tie" in run_page(stored)
