"""The Python interface, as scripts and notebooks use it."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

import unspoken
from neighbours import versions, write

EXAMPLES = Path(__file__).parents[3] / "examples"
KEYS = {"episodes": 40, "replicas": 3, "seed": 1}
SCRIPT = """\
import unspoken

print("began")
FAVOURITE = 2

class Mine:
    def __init__(self, briefing):
        self.action = FAVOURITE
    def act(self, view):
        return self.action
    def learn(self, feedback):
        pass

result = unspoken.run("needle", episodes=20, replicas=2, follower={follower})
print(result.final_actions[:, 1])
"""


def script(follower):
    Path("script.py").write_text(SCRIPT.format(follower=follower))
    command = [sys.executable, "script.py"]
    return subprocess.run(command, capture_output=True, text=True, timeout=180)


def execute(notebook):
    """Run it in a real kernel, over Unix sockets, and return each code cell's outputs."""
    client = NotebookClient(notebook, timeout=300, startup_timeout=180)
    client.km = client.create_kernel_manager()
    client.km.transport = "ipc"
    client.execute(cleanup_kc=True)
    return [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]


def test_a_script_needs_no_main_guard_for_a_class_of_its_own():
    done = script("Mine")
    assert done.stdout == "began\n[2 2]\n", done.stderr
    assert "cannot be resumed" in done.stderr


@pytest.mark.slow
def test_a_script_that_names_its_own_file_is_stopped_from_starting_itself_for_ever():
    done = script('"script.py:Mine"')
    assert done.returncode == 1
    assert "its file starts a run when it is imported" in done.stderr


@pytest.mark.slow
def test_a_class_from_python_may_have_functions_as_settings_and_gets_arrays_as_lists():
    class Looking:
        def __init__(self, briefing, table, pick):
            self.action = pick(table)

        def act(self, view):
            return self.action

        def learn(self, feedback):
            pass

    follower = {"algorithm": Looking, "table": np.arange(2), "pick": lambda row: row.pop() + 2}
    result = unspoken.run("needle", follower=follower, **KEYS)
    assert result.final_actions[:, 1].tolist() == [3, 3, 3]


def test_a_class_that_cannot_be_sent_says_so_and_runs_in_process():
    class Locked:
        lock = threading.Lock()

        def __init__(self, briefing):
            pass

        def act(self, view):
            return 0

        def learn(self, feedback):
            pass

    with pytest.raises(unspoken.InputError, match="pass in_process=True"):
        unspoken.run("needle", leader=Locked, **KEYS)
    unspoken.run("needle", leader=Locked, in_process=True, **KEYS)


def test_arrays_give_what_a_file_gives_and_the_folder_reopens():
    rng = np.random.default_rng(0)
    arrays = {"transitions": rng.dirichlet(np.ones(3), (3, 2, 4)), "rewards": rng.random((3, 2, 4))}
    np.savez("task.npz", **arrays)
    mdp = {"kind": "mdp", "horizon": 3}
    result = unspoken.run({"environment": mdp | arrays}, out="out", **KEYS)
    from_file = unspoken.run({"environment": mdp | {"file": "task.npz"}}, in_process=True, **KEYS)
    Path("out").rename("moved")
    again = unspoken.run("moved/scenario.toml", in_process=True)
    loaded = unspoken.load("moved")
    assert result.digests == from_file.digests == again.digests == loaded.digests
    assert np.array_equal(loaded.curve().mean, result.curve().mean)


@pytest.mark.slow
def test_the_example_notebook_stores_no_outputs_and_runs_in_a_real_kernel():
    notebook = nbformat.read(EXAMPLES / "tour.ipynb", 4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    default, _, verdict, mine, figures = execute(notebook)
    assert "<svg" in default[-1].data["text/html"]
    assert "Thompson keeps the contract" in verdict[-1].data["text/plain"]
    assert "cannot be resumed" in mine[0].text
    assert sum("image/png" in output.get("data", {}) for output in mine) == 1
    assert "mine: regret" in figures[0].text


@pytest.mark.slow
def test_a_traceback_from_another_process_shows_the_lines_of_the_notebooks_cell():
    cells = [
        "class Mine:\n"
        "    def __init__(self, briefing): pass\n"
        "    def act(self, view): return 1 // (5 - view.episode) // 2\n"
        "    def learn(self, feedback): pass",
        "import unspoken\nunspoken.run('needle', follower=Mine, out='out')",
    ]
    with pytest.raises(CellExecutionError) as raised:
        execute(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells))))
    assert "failed in act at episode 5" in raised.value.evalue
    assert "return 1 // (5 - view.episode) // 2" in raised.value.evalue
    with pytest.raises(unspoken.InputError, match="cannot be resumed"):
        unspoken.resume("out")


@pytest.mark.slow
def test_a_type_checker_sees_the_interface():
    Path("typed.py").write_text(
        "import unspoken\n"
        "from unspoken_learning.simple import SimpleView\n"
        "digests: list[str] = unspoken.run('needle').digests\n"
        "episodes: str = unspoken.load('out').episodes\n"
        "def act(view: SimpleView) -> int: return view.leader_action\n"
    )
    command = [sys.executable, "-m", "mypy", "--cache-dir", os.devnull, "typed.py"]
    lines = subprocess.run(command, capture_output=True, text=True, timeout=600).stdout.splitlines()
    assert [line.split(":")[1] for line in lines if ": error:" in line] == ["4", "5"], lines


def test_processes_get_their_own_neighbours_and_the_leader_no_folder_of_the_followers(monkeypatch):
    versions("late")
    write({"script/config.py": "ACTION = 7", "config.py": "ACTION = 8"})
    write({"v1/signal.py": "raise SystemExit", "v2/signal.py": "raise SystemExit"})
    with Path("v1/agent.py").open("a") as file:
        file.write("import os, sys\nprint(sys.path, os.environ, file=open('seen', 'w'))")
    monkeypatch.syspath_prepend("script")
    seats = {"leader": "v1/agent.py:Agent", "follower": "v2/agent.py:Agent"}
    together = unspoken.run("needle", seats, in_process=True, **KEYS)
    apart = unspoken.run("needle", seats, **KEYS)
    assert apart.final_actions.tolist() == [[1, 2]] * 3
    assert apart.digests == together.digests
    assert str(Path("v2").absolute()) not in Path("seen").read_text()
