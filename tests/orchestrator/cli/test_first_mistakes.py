"""What a newcomer types before reading the manual gets an answer that leads on."""

import json
from pathlib import Path

import numpy as np
import pytest

import unspoken
from unspoken.cli.options import PATH
from unspoken.cli.run import run
from unspoken.report.comparison.runs import find_runs
from unspoken.scenario.resolve import resolve
from unspoken.scenario.source import open_source, parse_value


def refusal(scenario, **keys):
    with pytest.raises(unspoken.InputError) as caught:
        unspoken.run(scenario, in_process=True, **keys)
    return str(caught.value)


def test_data_in_place_of_a_scenario_gets_a_scenario_that_runs_once_its_columns_are_named():
    Path('my "best".CSV').write_text("a;b;y\nx;u;1,5\nx;v;2,5\n")
    headline, scenario = refusal('my "best".CSV').split("\n", 1)
    assert "is data, not a scenario" in headline
    for blank, column in {"LEADER'S COLUMN": "a", "FOLLOWER'S COLUMN": "b", "COLUMN": "y"}.items():
        scenario = scenario.replace(blank, column)
    Path("s.toml").write_text(scenario)
    assert len(resolve(open_source("s.toml")).plan.seats) == 2


@pytest.mark.parametrize(("typed", "meant"), [("mine", "mine.toml"), ("out", "out/scenario.toml")])
def test_a_missing_suffix_or_a_results_folder_leads_to_the_scenario(typed, meant):
    Path(meant).parent.mkdir(exist_ok=True)
    Path(meant).touch()
    assert refusal(typed).endswith(f"did you mean {meant}?")


def test_a_bare_array_is_shown_where_it_belongs():
    assert '"means": TABLE' in refusal(np.eye(2))


def test_an_instance_in_place_of_a_class_is_called_that():
    assert "must be a name or a class" in refusal("needle", follower=object())


def test_a_class_named_as_pytest_would_is_shown_the_form():
    assert 'must be like "mine.py:name"' in refusal("needle", follower="mine.py::Mine")


def test_a_tilde_that_no_shell_expanded_means_home(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "mine.toml").write_text("episodes = 5")
    assert open_source("~/mine.toml").table == {"episodes": 5}
    assert PATH("~/results") == tmp_path / "results"


def test_tab_completion_offers_the_api():
    assert {"run", "load", "sweep"} <= set(dir(unspoken))


def scenario_ending_with(line):
    Path("s.toml").write_text(f'episodes = 5\r\n[environment]\r\nkind = "table"\r\n{line}\r\n')
    return "s.toml"


@pytest.mark.parametrize("line", ["minimise = True", r'file = "C:\Users\me.csv"', "file = me.csv"])
def test_a_line_that_is_not_toml_is_shown_with_the_rules(line):
    _, shown, rules = refusal(scenario_ending_with(line)).splitlines()
    assert shown.strip() == line
    assert rules.startswith("in TOML")


@pytest.mark.parametrize("line", ["seed = 3", "replicas = 3", 'team = "paper"'])
def test_a_top_level_key_added_at_the_end_is_sent_to_the_top(line):
    assert "belongs at the top" in refusal(scenario_ending_with(line))


def test_a_list_may_have_lost_its_quotes_to_the_shell():
    assert parse_value("[ligand, träger]") == ["ligand", "träger"]


@pytest.mark.parametrize(
    ("cell", "remedy"),
    [
        ("45%", "without its % signs"),
        *((cell, "without its units") for cell in ("58 mg", "1,5ms", "-4 °C", "$12", "3 €")),
        *((cell, "empty the cell") for cell in ("n.d.", "<5", "[mg]", "1O5")),
    ],
)
def test_a_measurement_that_is_no_number_gets_its_remedy(cell, remedy):
    Path("y.csv").write_text(f"a;b;y\nx;u;{cell}\nx;v;50\n", encoding="utf-8")
    environment = {"kind": "samples", "file": "y.csv", "actions": ["a", "b"], "reward": "y"}
    assert remedy in refusal({"episodes": 5, "environment": environment})


@pytest.mark.parametrize(("seat", "role"), [("leader", "leader"), ("follower-2", "follower")])
def test_a_ticket_in_place_of_a_scenario_is_sent_to_its_command_and_not_quoted(seat, role):
    Path(f"{seat}.ticket").write_text('{"secret": "hush"}')
    message = refusal(f"{seat}.ticket")
    assert f"`unspoken {role}`" in message
    assert "hush" not in message


def test_repeating_an_interrupted_run_leads_to_resume():
    unspoken.run("needle", episodes=5, replicas=1, in_process=True, out="my run", report=False)
    assert "resume" not in refusal("needle", out="my run")
    file = Path("my run/run.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"partial": True}))
    assert "`unspoken resume 'my run'`" in refusal("needle", out="my run")


def test_a_report_of_a_folder_has_its_plain_runs_and_those_of_its_studies():
    teams = {"runs/plain": "paper", "runs/study/a": "random", "runs/study/b": "uninflated"}
    for out, team in teams.items():
        unspoken.run("needle", episodes=5, team=team, in_process=True, out=out, report=False)
    found = find_runs([Path("runs")], missing=[])
    assert [result.team for result in found] == list(teams.values())


def test_a_check_of_a_file_with_no_class_names_no_key_of_a_scenario():
    with pytest.raises(unspoken.InputError, match=r"^name the class too"):
        unspoken.check("mine.py")


def test_a_demo_whose_learner_will_not_load_leaves_its_folder_free():
    Path("mine.py").touch()
    arguments = ["--set", "follower=mine.py:Nope", "--in-process", "--out", "out"]
    with pytest.raises(unspoken.InputError, match="has no `Nope`"):
        run.main(arguments, standalone_mode=False)
    assert not any(Path("out").iterdir())
