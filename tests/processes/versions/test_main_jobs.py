"""A short use of every dependency. `.ci/versions` runs it on old and on new versions of them."""

import csv
import json
from pathlib import Path

import openpyxl
import pytest
from pettingzoo.test import api_test

import unspoken as api
from commands import summary, unspoken

pytestmark = pytest.mark.slow

KEYS = {"episodes": 60, "replicas": 2, "seed": 1}
SHORT = [f"--{key}={value}" for key, value in KEYS.items()]


def test_three_processes_move_as_one_does_and_leave_a_page_and_a_record_that_passes_its_audit():
    printed = summary("run", "needle", *SHORT, "--record", "--out=out")
    assert printed["digests"] == api.run("needle", in_process=True, **KEYS).digests
    assert "<svg" in Path("out/report.html").read_text()
    unspoken("audit", "out")
    unspoken("report", "out", "--out=page")
    assert list(Path("page").rglob("*.png"))


def test_a_table_is_read_from_csv_and_from_xlsx():
    Path("means.csv").write_bytes(";süß;herb\nkalt;0,1;0,2\nheiß;0,3;0,9\n".encode("cp1252"))
    book = openpyxl.Workbook()
    for row in [[None, "süß", "herb"], ["kalt", 0.1, 0.2], ["heiß", 0.3, 0.9]]:
        book.active.append(row)
    book.save("means.xlsx")
    first, second = (
        api.run({"environment": {"kind": "table", "file": file}}, in_process=True, **KEYS)
        for file in ("means.csv", "means.xlsx")
    )
    assert first.optimal_value == second.optimal_value == 0.9
    assert first.digests == second.digests


@pytest.mark.parametrize("text", ["not a ticket", '{"run": 5}'])
def test_a_bad_ticket_is_bad_input(text):
    Path("leader.ticket").write_text(text)
    told = unspoken("leader", "leader.ticket", status=2).stderr
    assert "leader.ticket" in told
    assert "Traceback" not in told


def test_a_bad_scenario_is_bad_input():
    told = unspoken("run", "needle", "--set=environment.rows=many", status=2).stderr
    assert "environment.rows" in told


def test_a_sweep_gives_the_runs_that_are_made_alone():
    flags = ["--vary=feedback.delay=0,2", "--workers=1", "--in-process", "--out=out", "--json"]
    runs = json.loads(unspoken("sweep", "needle", *SHORT, *flags, timeout=400).stdout)["runs"]
    alone = api.run("needle", {"feedback.delay": 2}, in_process=True, **KEYS)
    assert runs[1]["digests"] == alone.digests
    with Path("out/sweep.csv").open() as table:
        assert [row["status"] for row in csv.DictReader(table)] == ["done", "done"]


def test_a_gymnasium_problem_is_solved_and_stepped():
    lake = {"kind": "gym", "id": "FrozenLake-v1", "horizon": 6, "options": {"is_slippery": False}}
    keys = {"team": "random", "in_process": True, **KEYS}
    assert api.run({"environment": lake}, **keys).optimal_value == 1
    stepped = api.run({"environment": lake | {"model": False, "range": [0, 1]}}, **keys)
    assert stepped.episodes == 60


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_problem_passes_pettingzoos_own_test():
    api_test(api.aec_env("needle"), num_cycles=5)


def test_a_class_from_python_reaches_its_own_process():
    class Third:
        def __init__(self, briefing):
            pass

        def act(self, view):
            return 2

        def learn(self, feedback):
            pass

    assert api.run("needle", follower=Third, **KEYS).final_actions[:, 1].tolist() == [2, 2]
