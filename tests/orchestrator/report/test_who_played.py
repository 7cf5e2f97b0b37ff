"""Runs are told apart by what differs, and a changed team never passes for the plain one."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from unspoken.cli.printing import print_result
from unspoken.cli.sweep import _print_sweep
from unspoken.report import run_page, write_comparison
from unspoken.report.comparison.runs import compared_run, labelled
from unspoken.sweeps.results import Combination, Sweep

LEARNER = """
class Mine:
    def __init__(self, briefing): pass
    def act(self, view): return {action}
    def learn(self, feedback): pass
"""
MINE = {"follower.algorithm": "mine.py:Mine"}
CHANGED = "default with follower = mine.py:Mine"


@pytest.fixture(autouse=True)
def learner_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(LEARNER.format(action=0))


def labels(*results):
    return [compared.label for compared in labelled([compared_run(result) for result in results])]


def test_runs_on_two_problems_are_also_named_by_their_learners_and_their_feedback(run):
    assert labels(run("needle", MINE), run("pricing")) == [
        "needle, follower.algorithm = mine.py:Mine",
        "pricing, follower.algorithm = default",
    ]
    assert labels(run("needle", {"feedback.delay": 5}), run("pricing")) == [
        "needle, feedback.delay = 5",
        "pricing, feedback.delay = 0",
    ]


def test_a_learner_that_all_runs_share_is_still_named_with_each_team(run):
    teams = [run(settings=MINE, team=team) for team in ("default", "paper")]
    assert labels(*teams) == [CHANGED, "paper with follower = mine.py:Mine"]
    assert labels(teams[0], teams[0]) == [f"{CHANGED} (run 1)", f"{CHANGED} (run 2)"]


def test_a_seat_that_another_program_played_is_named_though_the_scenario_is_silent(run):
    plain = run()
    learners = {"leader": "default", "follower": "external"}
    other = replace(plain, description=replace(plain.description, learners=learners))
    assert other.played_by == "default with follower = external"
    assert labels(plain, other) == [f"follower.algorithm = {n}" for n in ("default", "external")]


def test_files_and_tables_that_read_alike_but_differ_are_told_apart_by_a_hash(run):
    def on_file(means):
        Path("means.csv").write_text(means)
        return run({"environment": {"kind": "table", "file": "means.csv"}})

    data = [on_file(f"row,x,y\np,0.1,{mean}\n") for mean in (0.2, 0.9)]
    hashes = [next(iter(result.description.inputs.values()))[:6] for result in data]
    assert labels(*data) == [f"file = means.csv #{start}" for start in hashes]

    before = run(settings=MINE)
    Path("mine.py").write_text(LEARNER.format(action=1))
    rows = [{"kind": "table", "means": [[0.5] * 7 + [last]]} for last in (0.2, 0.9)]
    for pair, start in (
        ([before, run(settings=MINE)], "follower.algorithm = mine.py:Mine #"),
        ([run({"environment": row}) for row in rows], "means = [[0.5, 0.5, "),
    ):
        first, second = labels(*pair)
        assert first != second
        assert first.startswith(start)
        assert first[:-6] == second[:-6]


@pytest.mark.parametrize(
    ("scenario", "settings", "expected"),
    [
        ("needle", {}, "default"),
        ("needle", {"follower.algorithm": "default"}, "default"),
        ("needle", MINE | {"team": "central-ucb"}, "central-ucb"),
        ("needle", {"leader.algorithm": "paper"}, "default with leader = paper"),
        ("needle", {"team": "paper", "leader.c": 0.5}, "paper with leader.c = 0.5"),
        ("random-star", {"follower.algorithm": "UCB1"}, "default with follower = ucb1"),
        ("random-star", {"follower-2.algorithm": "ucb1"}, "default with follower-2 = ucb1"),
        ("chain", {"follower-1.algorithm": "ucb1"}, "default with follower-1 = ucb1"),
    ],
)
def test_a_team_is_named_with_just_the_changes_that_took_effect(scenario, settings, expected, run):
    assert run(scenario, settings, episodes=2).played_by == expected


def test_the_summary_the_page_and_python_all_name_the_users_learner(run, capsys):
    result = run(settings=MINE, progress=True)
    print_result(result, as_json=False)
    printed = capsys.readouterr()
    assert printed.out.startswith(f"{CHANGED} on needle: ")
    assert printed.err.startswith(f"{CHANGED} on needle, ")
    assert f"<h1>{CHANGED} on needle</h1>" in run_page(result)
    assert repr(result).startswith(f"<Result of {CHANGED} on needle")
    assert (result.summary()["team"], result.summary()["played_by"]) == ("default", CHANGED)


def test_a_comparison_and_a_sweep_name_a_learner_that_no_varied_key_shows(run, capsys, opened):
    results = [run(settings=MINE, seed=seed) for seed in (1, 2)]
    page = opened(write_comparison(results, "out"))
    assert page.locator("dt").first.inner_text() == CHANGED
    assert page.get_by_text("practical bonuses").count() == 0
    assert page.locator("#ranking td.run small").all_inner_texts() == [CHANGED] * 2
    assert set(pd.read_csv("out/figures/ranking.csv").played_by) == {CHANGED}

    sweep = Sweep((Combination({"team": "default"}, results[0]),))
    assert {row["played_by"] for row in sweep.table() + sweep.curves()} == {CHANGED}
    _print_sweep(sweep)
    assert capsys.readouterr().out.splitlines()[0].endswith(f", played by {CHANGED}")
