"""How well the bandit teams learn, against independent results and the project's targets."""

import csv
import math
import statistics

import numpy as np
import pytest

import unspoken

pytestmark = pytest.mark.slow

SUITE = ["uniform", "needle", "wide-needle", "climbing", "flat", "rare", "smooth"]


@pytest.fixture(scope="module")
def reference(suite):
    with (suite / "reference.csv").open() as file:
        return {(row["scenario"], row["team"]): row for row in csv.DictReader(file)}


def play(scenario, replicas, **keys):
    return unspoken.run(scenario, in_process=True, seed=2, replicas=replicas, **keys)


def problem(episodes, kind="table", **keys):
    return {"episodes": episodes, "environment": {"kind": kind, **keys}}


@pytest.mark.parametrize(
    ("name", "team"),
    [(name, "paper") for name in SUITE] + [(name, "central-thompson") for name in SUITE[3:6]],
)
def test_the_baselines_agree_with_separate_implementations(suite, reference, name, team):
    ours, theirs = (
        play(suite / f"{name}.toml", 32, team=team).regret,
        reference[name, team],
    )
    error = float(theirs["standard_error"]) * math.sqrt(1 + int(theirs["replicas"]) / len(ours))
    assert ours.mean() == pytest.approx(float(theirs["mean_regret"]), abs=4 * error)


@pytest.mark.parametrize(
    ("central", "published"),
    [
        ({"algorithm": "ucb1", "c": 0.5}, 394),
        ({"algorithm": "kl-ucb"}, 132),
        ({"algorithm": "kl-ucb-plus"}, 79),
    ],
)
def test_the_confidence_bounds_have_the_regret_that_garivier_and_cappe_plot(central, published):
    arms = problem(20_000, means=[[0.1] + [0.05, 0.02, 0.01] * 3])
    result = play(arms, 128, team="central-ucb", central=central)
    assert result.regret.mean() == pytest.approx(published, rel=0.08)


def test_the_default_team_has_about_half_the_regret_of_central_thompson(suite, reference):
    ratios = [
        play(suite / f"{name}.toml", 128).regret.mean()
        / float(reference[name, "central-thompson"]["mean_regret"])
        for name in SUITE
    ]
    assert max(ratios) < 0.8
    assert statistics.geometric_mean(ratios) < 0.53


def test_ten_times_the_episodes_cost_little_more_and_leave_no_replica_stuck():
    short, long = (play(problem(episodes, "needle"), 128) for episodes in (15_000, 150_000))
    assert long.regret.mean() < 2.5 * short.regret.mean()
    assert long.share_on_best == 1


def test_without_inflation_the_leader_often_leaves_the_needle_for_good():
    assert play(problem(15_000, "needle"), 64, team="uninflated").share_on_best < 0.8


@pytest.mark.parametrize(
    ("change", "allowance"),
    [
        ({"follower": {"algorithm": "kl-ucb"}}, 100),
        ({"follower": {"algorithm": "thompson"}}, 100),
        ({"feedback": {"delay": 100}}, 100),
        ({"feedback": {"loss": 0.3}}, 0),
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", ["needle", "random-table"])
def test_another_follower_or_poor_feedback_at_most_doubles_regret(kind, change, allowance):
    usual, changed = (play(problem(15_000, kind), 32, **keys).regret for keys in ({}, change))
    assert changed.mean() < 2 * usual.mean() + allowance


def test_a_long_delay_does_not_hide_a_row_that_pays_only_once_the_follower_has_learnt():
    risky = problem(20_000, means=[[0.85, 0.15, 0.6], [0.1, 0.78, 0.7], [0.66, 0.66, 0.74]])
    assert play(risky, 32, feedback={"delay": 1000}).share_on_best == 1


def test_on_measured_yields_the_default_has_under_an_eighth_of_randoms_regret(shared):
    scenario = shared / "data" / "arylation.toml"
    default, random = (play(scenario, 128, team=team) for team in ("default", "random"))
    assert default.optimal_value == pytest.approx(76.91, abs=0.005)
    assert default.regret.mean() < random.regret.mean() / 8


def test_three_agents_on_measured_yields_beat_central_thompson(shared):
    yields = problem(
        5000,
        "samples",
        file=str(shared / "data" / "direct_arylation.csv"),
        actions=["Ligand_SMILES", "Solvent_SMILES", "Base_SMILES"],
        reward="yield",
        range=[0, 100],
    )
    default, central = (play(yields, 32, team=team) for team in ("default", "central-thompson"))
    assert default.optimal_value == pytest.approx(86.10, abs=0.005)
    assert default.regret.mean() < central.regret.mean()


@pytest.mark.parametrize("kind", ["needle", "random-table"])
def test_a_chain_of_three_beats_central_thompson(kind):
    chain = problem(40_000, kind, depth=3, rows=4, columns=4)
    default, central = (play(chain, 32, team=team) for team in ("default", "central-thompson"))
    assert default.regret.mean() < central.regret.mean()


def falls_short(reason):
    return pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True)


@pytest.mark.parametrize(
    ("kind", "depth", "size"),
    [
        ("needle", 3, 4),
        ("needle", 6, 2),
        pytest.param(
            "random-table",
            3,
            4,
            marks=falls_short("the default team has 1.04 times central Thompson's regret"),
        ),
        pytest.param(
            "random-table",
            6,
            2,
            marks=falls_short("the default team has 1.38 times central Thompson's regret"),
        ),
    ],
)
def test_a_chain_beats_central_thompson_within_15000_episodes(kind, depth, size):
    chain = problem(15_000, kind, depth=depth, rows=size, columns=size)
    default, central = (play(chain, 64, team=team) for team in ("default", "central-thompson"))
    assert default.regret.mean() < central.regret.mean()


def test_a_chain_of_six_finds_the_needle():
    assert play(problem(15_000, "needle", depth=6, rows=2, columns=2), 64).share_on_best >= 0.95


def test_a_star_of_one_is_a_table_and_one_of_sixteen_costs_under_three_times_as_much():
    table = play(problem(10_000, "random-table"), 64).regret
    one, sixteen = (play(problem(10_000, "random-star", followers=n), 64).regret for n in (1, 16))
    assert one.mean() == pytest.approx(table.mean(), abs=4 * np.std(table) * math.sqrt(2 / 64))
    assert sixteen.mean() < 3 * one.mean()


def test_the_leader_waits_for_a_slow_follower_to_find_the_stackelberg_pair():
    game = problem(200_000, means=[[0.85, 0.8], [1, 0]], follower_means=[[0.3, 0.2], [0.8, 0.7]])
    assert play(game, 64).share_on_best >= 0.95
