"""Wherever runs of a general-sum game are compared, the follower's own regret is there too."""

import pandas as pd
import pytest
from scipy import stats

from unspoken.cli.sweep import _print_sweep
from unspoken.report import write_comparison
from unspoken.sweeps.results import Combination, Sweep


@pytest.fixture(scope="module")
def teams(run):
    return {team: run("pricing", team=team) for team in ("default", "random")}


def mean_and_ends(values):
    return pytest.approx([values.mean(), *stats.ttest_1samp(values, 0).confidence_interval()])


def ends_in(row):
    return [row[f"follower_regret{end}"] for end in ("", "_low", "_high")]


def test_a_comparison_draws_and_tabulates_it_for_the_runs_that_have_it(teams, run, opened):
    page = opened(write_comparison([*teams.values(), run("needle")], "out"))
    ranking, curves, by_team, spread = (
        pd.read_csv(f"out/figures/{name}.csv")
        for name in ("ranking", *(f"follower-regret{end}" for end in ("", "-by-team", "-spread")))
    )
    ranking = ranking.set_index("run")
    assert ranking.follower_regret.isna().to_dict()["needle, default"]
    for team, result in teams.items():
        label, own = f"pricing, {team}", result.follower_regret
        assert ends_in(ranking.loc[label]) == mean_and_ends(own)
        drawn = curves[curves.curve == label]["mean"]
        assert list(drawn) == pytest.approx(result.curve("follower_regret").mean)
        assert by_team.set_index("team")["mean"][team] == pytest.approx(own.mean())
        assert spread.set_index("run").most[label] == pytest.approx(own.max())
        cell = page.locator("#ranking tbody tr", has_text=label).locator("td").nth(6)
        assert cell.inner_text().startswith(f"{own.mean():#.4g}")
    assert page.locator("[data-chart^=follower-regret-by-]").count() == 1
    assert page.locator("#ranking th").nth(6).inner_text() == "Follower's regret"


def test_a_sweep_has_it_in_both_tables_and_on_the_terminal(teams, capsys):
    sweep = Sweep(tuple(Combination({"team": team}, result) for team, result in teams.items()))
    _print_sweep(sweep)
    lines = capsys.readouterr().out.splitlines()
    for (team, result), row, line in zip(teams.items(), sweep.table(), lines, strict=False):
        *_, last = (point for point in sweep.curves() if point["team"] == team)
        assert ends_in(row) == mean_and_ends(result.follower_regret)
        assert ends_in(last) == mean_and_ends(result.follower_regret)
        assert f"follower's regret {result.follower_regret.mean():#.4g} (95%" in line
