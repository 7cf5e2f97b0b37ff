"""Whole sweeps as a user starts them, each with a local cluster of its own."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import psutil
import pytest

from commands import started, summary, unspoken, wait_for

LEARNER = """
class Mine:
    def __init__(self, briefing, choice=0):
        self.choice = choice
        print("made")
    def act(self, view):
        return self.choice
    def learn(self, feedback):
        pass
"""
CALL = """
import unspoken
done = unspoken.sweep(
    {"episodes": 10, "replicas": 2, "environment": {"kind": "table", "means": [[0.5], [1]]}},
    {"leader.choice": [0, 1]}, leader=Mine, out="out", report=False, workers=1, in_process=True
)
print([(float(result.regret.mean()), result.description.run) for result in done.results])
"""


def test_the_command_prints_one_object_and_exits_with_1_if_a_combination_failed():
    Path("mine.py").write_text(LEARNER)
    keys = ["needle", "--episodes=20", "--replicas=2", "--seed=1", "--in-process"]
    keys += ["--set", "leader.algorithm=mine.py:Mine"]
    command = ["sweep", *keys, "--vary", "leader.choice=0,99,1", "--workers=1"]
    printed = summary(*command, status=1)
    assert [run["settings"] for run in printed["runs"]] == [{"leader.choice": c} for c in (0, 1)]
    assert [one["settings"] for one in printed["failures"]] == [{"leader.choice": 99}]
    assert printed["runs"][0]["digests"] == summary("run", *keys)["digests"]
    assert "choice = 1" in Path(printed["folder"], "report.html").read_text()


def test_a_script_needs_no_main_guard_and_its_class_is_known_again():
    Path("script.py").write_text(LEARNER + CALL)
    first, second = (
        subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=180)
        for _ in range(2)
    )
    assert first.stdout.startswith("[(5.0, "), first.stderr
    assert first.stdout == second.stdout
    assert (set(first.stderr.split()), second.stderr) == ({"made"}, "")


@pytest.mark.slow
def test_a_notebook_sweeps_its_own_class_and_notices_when_that_is_edited():
    cells = [LEARNER, CALL, LEARNER, CALL, LEARNER.replace("return ", "return 1 - "), CALL]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.NotebookClient(notebook, timeout=240).execute()
    first, same, edited = (
        "".join(output.text for output in cell.outputs if output.get("name") == "stdout")
        for cell in notebook.cells[1::2]
    )
    assert first == same
    assert first.startswith("[(5.0, ")
    assert edited.startswith("[(0.0, ")


@pytest.mark.slow
@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_sweep_keeps_its_runs_and_leaves_no_process(sent, status, tmp_path, monkeypatch):
    (scratch := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    command = ["sweep", "needle", "--replicas=2", "--out=out", "--workers=1"]
    with started(*command, "--vary", "episodes=10,1000000000") as process:
        for line in process.stderr:
            if ": 0 of" not in line and ": 20 of" not in line and " of 2,000,000,020" in line:
                break
        wait_for(Path("out/run-0001/summary.json").exists)
        assert "is in use" in unspoken(*command, status=2).stderr
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(sent)
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == status
    assert "Traceback" not in errors
    wait_for(lambda: not any(map(_alive, family)))
    assert not list(scratch.glob("*" if sent == signal.SIGINT else "*/*"))
    kept = json.loads(Path("out/run-0001/summary.json").read_text())
    assert summary(*command, "--vary", "episodes=10")["runs"] == [
        kept | {"settings": {"episodes": 10}}
    ]


def _alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
