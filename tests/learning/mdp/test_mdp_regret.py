"""The regret that the teams must reach, against figures from separate implementations."""

import csv
from statistics import geometric_mean

import numpy as np
import pytest

import unspoken

pytestmark = pytest.mark.slow

SUITE = ("random-mdp", "river", "lock")
TEAMS = {"central-ucbvi-half": {"team": "central-ucbvi", "central.bonus": 0.5}}


@pytest.fixture(scope="module")
def reference(suite):
    with (suite / "reference.csv").open() as file:
        return {
            (row["scenario"], row["team"]): (
                float(row["mean_regret"]),
                float(row["standard_error"]),
            )
            for row in csv.DictReader(file)
        }


def play(scenario, settings=None, **keys):
    return unspoken.run(scenario, settings, in_process=True, seed=1, **keys)


def regret_by(result, episodes):
    curve = result.curve()
    return np.interp(episodes, curve.episodes, curve.mean)


def late_rate(result):
    tenth = result.episodes / 10
    return (result.regret.mean() - regret_by(result, 9 * tenth)) / tenth


@pytest.mark.parametrize("team", ["paper", "central-ucbvi", "central-ucbvi-half"])
@pytest.mark.parametrize("name", SUITE)
def test_a_baseline_agrees_with_the_reference(suite, reference, name, team):
    file = suite / f"{name}.toml"
    regret = play(file, TEAMS.get(team, {"team": team}), replicas=16).regret
    mean, error = reference[name, team]
    assert abs(regret.mean() - mean) < 4 * error * np.sqrt(1 + 64 / 16)  # The reference has 64.


def test_the_default_team_beats_central_ucbvi_and_slows_down(suite, reference):
    ratios = []
    for name, episodes in zip(SUITE, (200_000, 20_000, 20_000), strict=True):
        result = play(suite / f"{name}.toml", episodes=episodes, replicas=32)
        regret = regret_by(result, 20_000)
        assert regret < 0.55 * reference[name, "central-ucbvi-half"][0]
        assert result.regret.mean() < 2.5 * regret_by(result, episodes / 10)
        ratios.append(regret / reference[name, "central-ucbvi"][0])
    assert geometric_mean(ratios) < 0.25


@pytest.mark.parametrize("name", ["river", "lock"])
def test_regret_at_200000_episodes_is_under_two_and_a_half_times_that_at_20000(suite, name):
    result = play(suite / f"{name}.toml", episodes=200_000, replicas=32)
    assert result.regret.mean() < 2.5 * regret_by(result, 20_000)


def test_the_default_team_learns_frozen_lake():
    scenario = {"environment": {"kind": "gym", "id": "FrozenLake-v1", "horizon": 30}}
    random = late_rate(play(scenario, team="random", episodes=500, replicas=16))
    assert late_rate(play(scenario, episodes=20_000, replicas=8)) < 0.1 * random


def test_the_leader_finds_a_row_that_is_best_only_at_the_last_stages():
    # Under row 1 the follower gives up early rewards for late ones, so pooled it looks poor.
    transitions, rewards = np.zeros((2, 2, 2, 2)), np.zeros((2, 2, 2))
    transitions[0, :, :, 0] = transitions[1, :, :, 1] = 1
    transitions[0, 1, 0] = 0.7, 0.3
    rewards[0, 0], rewards[0, 1, 1], rewards[1] = 0.2, 0.35, 0.95
    environment = {"kind": "mdp", "horizon": 6, "transitions": transitions, "rewards": rewards}
    assert late_rate(play({"environment": environment}, episodes=20_000, replicas=32)) < 0.015
