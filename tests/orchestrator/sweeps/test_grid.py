"""What a sweep makes of its input. None of this gets as far as a cluster."""

import itertools
from pathlib import Path

import pytest
from click.testing import CliRunner

import unspoken
from unspoken.cli import main
from unspoken.scenario.source import open_source
from unspoken.sweeps import cluster
from unspoken.sweeps.grid import build_grid, parse_values

SCENARIO = """
episodes = 10
[environment]
kind = "table"
[sweep]
team = ["default", "paper"]
environment.file = ["a.csv", "b.csv"]
"feedback.delay" = [0, 5]
"""


@pytest.fixture(autouse=True)
def _no_cluster(monkeypatch):
    for name in ("local_cluster", "connected"):
        monkeypatch.setattr(cluster, name, lambda _: pytest.fail("a cluster was asked for"))


@pytest.fixture
def source(tmp_path):
    (file := tmp_path / "project" / "study.toml").parent.mkdir()
    file.write_text(SCENARIO)
    return open_source(file)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1,2.5,1e3,true", [1, 2.5, 1000.0, True]),
        ("default, central-ucb", ["default", "central-ucb"]),
        ("0,[1,5],[[1,2],[3,4]]", [0, [1, 5], [[1, 2], [3, 4]]]),
        ('mine.py:A,"a,b.csv"', ["mine.py:A", "a,b.csv"]),
        ('{algorithm="paper",c=1},ucb1', [{"algorithm": "paper", "c": 1}, "ucb1"]),
    ],
)
def test_values_are_split_at_commas_outside_lists_and_quotes(text, values):
    assert parse_values("key", text) == values


def test_a_sweep_table_takes_quoted_and_nested_keys_and_paths_from_its_own_folder(source, tmp_path):
    grid = build_grid(source, {}, {})
    combinations = list(grid.combinations())
    assert len(combinations) == 8
    assert combinations[1] == {"team": "default", "environment.file": "a.csv", "feedback.delay": 5}
    table = grid.source_of(combinations[1]).table
    assert table["environment"]["file"] == str(tmp_path / "project" / "a.csv")


def test_the_command_line_replaces_or_pins_a_key_of_the_sweep_table(source, tmp_path):
    grid = build_grid(source, {"environment.file": ["c.csv"]}, {"team": "random"})
    tables = [grid.source_of(settings).table for settings in grid.combinations()]
    assert [(t["team"], t["environment"]["file"], t["feedback"]["delay"]) for t in tables] == [
        ("random", str(tmp_path / "c.csv"), delay) for delay in (0, 5)
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--vary team=default,papper", 'with team=papper: team: "papper" is not a team'),
        ("--vary feedback.dealy=1,2", 'did you mean "delay"'),
        ("--vary environment.rows=3,0", "environment.rows=0"),
        ("--vary team", "must have the form"),
        ("--vary team=default,", "a value is empty"),
        ("--vary feedback.delay=[1,2", "is not a TOML list"),
        ("--vary team=paper,paper", "given twice"),
        ("--vary team=paper --vary team=default", "varied twice"),
        ("--vary team=paper,default --team random", "both set and varied"),
        ("--set sweep.team=paper", "must be a list"),
        ("--set sweep.team=[]", "at least one value"),
        ("--set sweep=3", "must be a table"),
        ("--vary leader.algorithm=paper,absent.py:Mine", "absent.py"),
        ("--workers 2 --scheduler ADDRESS", "a scheduler has its own"),
        ("--replicas 2000000000", "lower replicas"),
    ],
)
def test_bad_input_is_refused_before_anything_is_made(arguments, message, tmp_path):
    done = CliRunner().invoke(main, ["sweep", "needle", *arguments.split()])
    assert done.exit_code == 2
    assert message in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "vary", [{"seed": itertools.count()}, {"seed": range(1000), "episodes": range(1, 1000)}]
)
def test_too_many_combinations_are_refused_without_being_listed(vary):
    with pytest.raises(unspoken.InputError, match="100,000"):
        unspoken.sweep("needle", vary)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("notes.txt", "mine", "is not empty"),
        ("sweep.json", "{", "cannot be read"),
        ("sweep.json", '{"format": 1, "scenario": "river", "seed": 1}', "a sweep of river"),
        ("sweep.json", '{"format": 2, "scenario": "needle", "seed": 1}', "format"),
    ],
)
def test_a_folder_that_holds_something_else_is_left_alone(name, text, message):
    (file := Path("out", name)).parent.mkdir()
    file.write_text(text)
    with pytest.raises(unspoken.InputError, match=message):
        unspoken.sweep("needle", out="out")
    assert list(file.parent.iterdir()) == [file]
    assert file.read_text() == text


def test_without_dask_the_extra_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "find_spec", lambda _: None)
    with pytest.raises(unspoken.InputError, match=r"\[cluster\]"):
        unspoken.sweep("needle")
