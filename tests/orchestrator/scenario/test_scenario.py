import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import unspoken
from unspoken.results.statistics import interval
from unspoken.scenario.resolve import resolve
from unspoken.scenario.source import open_source, parse_value

CLEAN = """episodes = 50
replicas = 2
seed = 3  # Größe

[environment]
kind = "table"
means = [[0.6, 0.6], [0.1, 0.8]]
"""
STAR = {"environment": {"kind": "star", "means": [[[0.1, 0.2]], [[0.3, 0.4]]]}}


def spec(settings, text=CLEAN):
    Path("s.toml").write_text(text)
    return resolve(open_source("s.toml").overridden(settings))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"episods": 5}, 'episods: unknown key; did you mean "episodes"'),
        ({"episodes": 0}, "episodes: must be at least 1"),
        ({"episodes": "many"}, "episodes: must be a whole number"),
        ({"seed": -1}, "seed: must be at least 0"),
        ({"team": "papre"}, 'did you mean "paper"'),
        ({"team": "central-psrl"}, "learns MDPs only"),
        ({"follower.algorithm": "kl-ubc"}, 'follower.algorithm: .* did you mean "kl-ucb"'),
        ({"follower.algorithm": "gone.py:Mine"}, "gone.py"),
        ({"follower.algorithm": "mine.py"}, "name the class"),
        ({"follower.algorithm": "shared-seed"}, "every seat"),
        ({"team": "paper", "leader.kapa": 1}, 'leader.kapa: .* did you mean "kappa"'),
        ({"team": "paper", "leader.kappa": -1}, "leader.kappa: must be a number at least 0"),
        ({"team": "paper", "leader.kappa": float("nan")}, "leader.kappa: must be a number"),
        ({"follower-3.algorithm": "ucb1"}, "follower-3: no such seat"),
        ({"network.drop": 1}, "network.drop: must be less than 1"),
        ({"network.folower.drop": 0.1}, 'network.folower: .* did you mean "follower"'),
        ({"network.follower.latency": 1}, 'network.follower.latency: .* "latency_ms"'),
        ({"network.follower": 1}, "network.follower: must be a table"),
        ({"feedback.delay": [5, 2]}, r"\[least, most\]"),
        ({"feedback.leader.noise": "gaussian"}, "needs sigma"),
        ({"crash": [{"role": "lead", "episode": 1}]}, 'did you mean "leader"'),
        ({"crash": [{"role": "leader", "episode": 50}]}, "below 50"),
        ({**STAR, "team": "central-ucb"}, "in a star"),
    ],
)
def test_a_bad_key_is_refused_by_file_place_and_cause(settings, cause):
    with pytest.raises(unspoken.InputError, match=f"^s.toml: .*{cause}"):
        spec(settings)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("episodes = ", "s.toml: cannot be read"),
        ("x = " + "[" * 50 + "]" * 50, "s.toml: .* nested more than 40 deep"),
        ("x = " + "[" * 5000 + "]" * 5000, "s.toml"),
        ("episodes = 5", "environment: is required"),
    ],
    ids=["cut short", "deep", "very deep", "no problem"],
)
def test_a_bad_file_is_refused(text, cause):
    with pytest.raises(unspoken.InputError, match=cause):
        spec({}, text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_scenario_saved_on_windows_reads_the_same(encoding):
    Path("windows.toml").write_bytes(CLEAN.replace("\n", "\r\n").encode(encoding))
    assert open_source("windows.toml").table == tomllib.loads(CLEAN)


@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("cp1252", 3)])
def test_a_scenario_that_is_not_utf_8_is_refused_with_its_line(encoding, line):
    Path("old.toml").write_bytes(CLEAN.encode(encoding))
    with pytest.raises(unspoken.InputError, match=f"line {line}: .* save the file as UTF-8"):
        open_source("old.toml")


def test_a_scenario_that_mentions_an_encoding_is_still_utf_8():
    Path("s.toml").write_bytes('# encoding: cp1252\nname = "café"'.encode())
    assert open_source("s.toml").table == {"name": "café"}


def test_an_unknown_name_suggests_a_built_in():
    with pytest.raises(unspoken.InputError, match='did you mean "needle"'):
        unspoken.run("neddle")


def test_paths_start_at_the_scenarios_file():
    Path("lab").mkdir()
    Path("lab/means.csv").write_text("0.1,0.7\n0.3,0.2\n")
    Path("lab/s.toml").write_text('episodes = 5\n[environment]\nkind = "table"\nfile = "means.csv"')
    assert unspoken.run("lab/s.toml", in_process=True).optimal_value == 0.7


@pytest.mark.parametrize(
    ("text", "value"),
    [("3", 3), ("0.5", 0.5), ("[1, 2]", [1, 2]), ("kl-ucb", "kl-ucb"), ('"3"', "3")],
)
def test_a_set_value_is_toml_or_a_bare_word(text, value):
    assert parse_value(text) == value


def test_a_seats_own_table_overrides_that_for_all_followers():
    settings = {
        "follower": {"algorithm": "ucb1", "c": 1},
        "follower-2.algorithm": "KL-UCB+",
        "feedback": {"delay": 2, "follower": {"loss": 0.5}, "follower-1": {"delay": 7}},
    }
    star = spec(STAR | settings)
    chosen = [(learner.algorithm, learner.settings) for learner in star.learners]
    assert chosen == [("default", {}), ("ucb1", {"c": 1}), ("kl-ucb-plus", {})]
    assert [(s.min_delay, s.loss) for s in star.plan.seats] == [(2, 0), (7, 0.5), (2, 0.5)]


def test_a_run_that_cannot_fit_is_refused_with_the_estimate_and_the_key_and_leaves_nothing():
    with pytest.raises(unspoken.InputError, match=r"need about [\d,.]+ GiB .* lower replicas"):
        unspoken.run("needle", replicas=10**9, out="out")
    assert not Path("out").exists()


def test_a_drawn_seed_is_saved_and_the_saved_scenario_runs_to_the_same_digests():
    first = unspoken.run("needle", episodes=50, in_process=True, out="first", report=False)
    again = unspoken.run("first/scenario.toml", in_process=True)
    other = unspoken.run("needle", episodes=50, in_process=True)
    assert first.digests == again.digests != other.digests
    assert json.loads(Path("first/summary.json").read_text()) == unspoken.load("first").summary()


def test_a_folder_that_is_not_empty_is_refused_and_left_as_it_was():
    Path("out").mkdir()
    Path("out/thesis.txt").write_text("mine")
    with pytest.raises(unspoken.InputError, match="not empty"):
        unspoken.run("needle", out="out")
    assert [path.name for path in Path("out").iterdir()] == ["thesis.txt"]


@pytest.mark.parametrize("count", [2, 3, 4, 5, 8, 30, 1000])
def test_intervals_are_students(count):
    values = np.random.default_rng(count).normal(size=count)
    expected = stats.t.ppf(0.975, count - 1) * stats.sem(values)
    assert interval(values) == pytest.approx((values.mean(), expected), rel=1e-3)
