"""What a result's CSV files hold."""

import csv
import io
import itertools
from pathlib import Path

import pytest

import unspoken
from unspoken.cli.printing import print_result
from unspoken.results.tables import csv_text, curves_table
from unspoken.sweeps.results import Combination, Sweep, as_csv


def test_one_replica_leaves_the_ends_of_every_interval_blank():
    result = unspoken.run("needle", episodes=5, replicas=1, in_process=True)
    sweep = Sweep((Combination({}, result),))
    for text in (curves_table(result), as_csv(sweep.curves()), as_csv(sweep.table())):
        assert "nan" not in text
        row = next(csv.DictReader(io.StringIO(text)))
        assert row["regret"]
        assert row["regret_low"] == row["regret_high"] == ""


def cells(*labels):
    return [row[0] for row in csv.reader(io.StringIO(csv_text(["h"], zip(labels))))][1:]


@pytest.mark.parametrize("number", ["-1e-05", "-1E+16", "+2.5", "-.5", "-3.", "-0,5", "-7", "1e-5"])
def test_a_label_that_is_a_number_stays_a_number(number):
    assert cells(number) == [number]


@pytest.mark.parametrize("formula", ["=A1", "-1+2", "-1e", "-e5", "+A1", "@SUM(1)", " =1", "-"])
def test_a_label_that_would_run_as_a_formula_stays_text(formula):
    assert cells(formula) == [f"'{formula}"]


PIECES = [
    "\x1b",
    "\n",
    "\r",
    "\t",
    "\x9b",
    "\u202e",
    "<U+001B>",
    "<",
    "U+001B>",
    "'",
    "=",
    " ",
    "a",
]


def test_different_labels_stay_different_and_hold_no_control_character():
    labels = {"".join(pieces) for n in (1, 2, 3) for pieces in itertools.product(PIECES, repeat=n)}
    written = cells(*labels)
    assert len(set(written)) == len(labels)
    assert all(cell.isprintable() for cell in written)
    assert cells("C/C=C\\C", "針 <b>") == ["C/C=C\\C", "針 <b>"]


def test_control_characters_are_spelt_out_in_a_runs_files_its_policy_and_its_summary(capsys):
    problem = {"kind": "table", "means": [[0, 1]], "names": ["oven\x07", "dough"]}
    labels = [["\x1b[2J"], ["wet\x00", "wet\x9b"]]
    scenario = {"environment": problem | {"labels": labels}, "episodes": 100}
    result = unspoken.run(scenario, replicas=2, seed=1, in_process=True, out="out")
    print_result(result, as_json=False)
    files = [Path(f"out/{name}.csv").read_text() for name in ("policy", "replicas")]
    for text in (*files, str(result.policy), capsys.readouterr().out):
        assert "<U+001B>[2J" in text
        assert "wet<U+009B>" in text
        assert text.replace("\n", "").isprintable()
    assert result.policy.at().actions == {"oven\x07": "\x1b[2J", "dough": "wet\x9b"}
