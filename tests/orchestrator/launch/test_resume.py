"""Resuming, within one process. `tests/processes/faults` does it with real deaths."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import unspoken
from interrupting import interrupted_at
from unspoken.scenario.resolve import resolve
from unspoken.scenario.source import open_source
from unspoken_environment.journal import Journal
from unspoken_follower import CATALOGUE
from unspoken_learning.loading import load_learner
from unspoken_runtime.checkpoints import Checkpoints
from unspoken_runtime.files import read_arrays, replacing
from unspoken_runtime.stateful import Stateful

OUT = Path("out")
KEYS = {"episodes": 100, "replicas": 4, "seed": 5, "in_process": True, "report": False}
EVERY_FIVE = {"recovery.checkpoint_every": 5}
NEWEST = OUT / "state/environment/environment.65.npz"


@pytest.fixture
def interrupt(monkeypatch):
    """Runs a scenario until a Ctrl-C at episode `stop`."""

    def run(scenario="needle", settings=None, out=OUT, stop=68):
        with interrupted_at(stop), pytest.raises(KeyboardInterrupt):
            unspoken.run(scenario, EVERY_FIVE | (settings or {}), out=out, **KEYS)

    monkeypatch.setattr("unspoken.api.run_page", lambda result: "")
    return run


def state():
    return {path: path.read_bytes() for path in OUT.glob("state/**/*.npz")}


@pytest.mark.parametrize(
    ("team", "feedback"), [("default", {"delay": [0, 9], "loss": 0.2, "miss": 0.1}), ("paper", {})]
)
@pytest.mark.parametrize("scenario", ["needle", "chain", "random-star", "pricing", "river"])
def test_a_resumed_run_has_every_array_of_an_unbroken_one(interrupt, scenario, team, feedback):
    settings = {"team": team, "feedback": feedback}
    interrupt(scenario, settings)
    assert unspoken.resume(OUT).summary()["resumed_from"] == 65
    unspoken.run(scenario, settings, out="clean", **KEYS)
    resumed, clean = read_arrays(OUT / "results.npz"), read_arrays(Path("clean/results.npz"))
    for name in clean.keys() - {"facts", "latency"}:
        np.testing.assert_array_equal(resumed[name], clean[name], err_msg=name)


def test_each_role_keeps_its_last_two_checkpoints_in_a_folder_of_its_own(interrupt):
    interrupt()
    assert {str(path.relative_to(OUT)) for path in state()} == {
        f"state/{role}/{role}.{episode}.npz"
        for role in ("environment", "leader", "follower")
        for episode in (60, 65)
    }


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("torn", "is missing or damaged"),
        ("other/state/environment/environment.65.npz", "belongs elsewhere"),
        ("out/state/environment/environment.60.npz", "belongs elsewhere"),
        ("out/state/leader/leader.65.npz", "belongs elsewhere"),
    ],
)
def test_a_torn_or_foreign_checkpoint_is_refused_and_the_one_before_stays(interrupt, source, words):
    interrupt()
    interrupt(out="other")
    Path("torn").write_bytes(NEWEST.read_bytes()[:1000])
    shutil.copy(source, NEWEST)
    before = state()
    with pytest.raises(unspoken.InputError, match=f"environment.65.npz {words}"):
        unspoken.resume(OUT)
    assert state() == before
    NEWEST.unlink()
    assert unspoken.resume(OUT).digests == unspoken.run("needle", **KEYS).digests


def test_an_edited_scenario_is_refused_until_it_is_put_back(interrupt):
    interrupt()
    file = OUT / "scenario.toml"
    file.write_text(file.read_text().replace("seed = 5", "seed = 6"))
    with pytest.raises(unspoken.InputError, match=r"edited after the run began \(seed\)"):
        unspoken.resume(OUT)
    file.write_text((OUT / "state/scenario.toml").read_text() + "# A remark does no harm.\n")
    assert unspoken.resume(OUT).digests == unspoken.run("needle", **KEYS).digests


def test_a_changed_data_file_is_refused(interrupt):
    Path("means.csv").write_text("0.1,0.2\n0.3,0.4\n")
    interrupt({"environment": {"kind": "table", "file": "means.csv"}})
    Path("means.csv").write_text("0.1,0.2\n0.3,0.5\n")
    with pytest.raises(unspoken.InputError, match=r"means\.csv has changed"):
        unspoken.resume(OUT)


LEARNER = """
from {module} import ACTION

class Fixed:
    def __init__(self, briefing): ...
    def learn(self, feedback): ...
    def act(self, view): return ACTION
"""


@pytest.mark.parametrize("edited", ["agent.py", "choosing.py", "constants/__init__.py"])
def test_an_edited_learner_or_import_is_refused_until_it_is_put_back(interrupt, edited):
    Path("constants").mkdir()
    Path("constants/__init__.py").write_text("ACTION = 1\n")
    Path("choosing.py").write_text("from constants import ACTION\n")
    Path("agent.py").write_text(LEARNER.format(module="choosing"))
    interrupt(settings={"follower": "agent.py:Fixed"})
    text = Path(edited).read_text()
    Path(edited).write_text(f"{text}ACTION = 0\n")
    with pytest.raises(unspoken.InputError, match=f"{edited}.* has changed since the run began"):
        unspoken.resume(OUT)
    Path(edited).write_text(text)
    assert unspoken.resume(OUT).summary()["resumed_from"] == 65


@pytest.mark.parametrize(
    ("folder", "place"),
    [
        ("code/lib", 'os.path.join(os.path.dirname(__file__), "lib")'),
        ("common/src", 'str(Path(__file__).parent.parent / "common" / "src")'),
        ("code/lib/v2", 'f"{os.path.dirname(__file__)}/lib/v2"'),
    ],
)
def test_an_edited_module_that_the_learner_puts_on_the_path_is_refused(interrupt, folder, place):
    for made in ("code", folder):
        Path(made).mkdir(parents=True, exist_ok=True)
    Path(folder, "tuned.py").write_text("ACTION = 1\n")
    head = f"import os, sys\nfrom pathlib import Path\nsys.path.insert(0, {place})"
    Path("code/agent.py").write_text(head + LEARNER.format(module="tuned"))
    interrupt(settings={"follower": "code/agent.py:Fixed"})
    Path(folder, "tuned.py").write_text("ACTION = 0\n")
    with pytest.raises(unspoken.InputError, match=r"tuned\.py.* has changed"):
        unspoken.resume(OUT)


@pytest.mark.parametrize("how", [shutil.move, shutil.copytree])
def test_a_project_that_was_moved_or_copied_whole_resumes_with_its_own_files(interrupt, how):
    Path("old/data").mkdir(parents=True)
    Path("old/data/means.csv").write_text("0.1,0.2\n0.3,0.4\n")
    Path("old/moving.py").write_text("ACTION = 1\n")
    Path("old/agent.py").write_text(LEARNER.format(module="moving"))
    scenario = {"environment": {"kind": "table", "file": "old/data/means.csv"}}
    interrupt(scenario, {"follower": "old/agent.py:Fixed"}, out="old/runs/first")
    clean = unspoken.run(scenario, follower="old/agent.py:Fixed", **KEYS)
    how("old", "deeper/new")
    shutil.rmtree("old/runs", ignore_errors=True)  # Another project has the old name.
    Path("old/data").mkdir(parents=True, exist_ok=True)
    Path("old/data/means.csv").write_text("0.9,0.2\n0.3,0.4\n")
    Path("old/moving.py").write_text("ACTION = 0\n")
    assert unspoken.resume("deeper/new/runs/first").digests == clean.digests
    assert unspoken.run("deeper/new/runs/first/scenario.toml", **KEYS).digests == clean.digests


def test_a_stored_scenario_refuses_changed_data_until_they_are_named():
    Path("means.csv").write_text("0.1,0.2\n0.3,0.4\n")
    unspoken.run({"environment": {"kind": "table", "file": "means.csv"}}, out=OUT, **KEYS)
    Path("means.csv").write_text("0.1,0.2\n0.3,0.5\n")
    with pytest.raises(unspoken.InputError, match=r'has changed .* --set "environment.file=/'):
        unspoken.run(OUT / "scenario.toml", **KEYS)
    with pytest.raises(unspoken.InputError, match="has changed"):
        unspoken.sweep(OUT / "scenario.toml", {"team": ["paper"]})
    anew = unspoken.run(OUT / "scenario.toml", {"environment.file": "means.csv"}, **KEYS)
    assert anew.optimal_value == 0.5


@pytest.mark.parametrize("scenario", ["needle", "river"])
def test_a_state_of_another_shape_is_refused(scenario):
    def learner(columns):
        keys = {
            "kind": "random-table" if scenario == "needle" else "random-mdp",
            "columns": columns,
        }
        ticket = resolve(open_source({"episodes": 9, "environment": keys})).agent_ticket(
            "run", 1, ""
        )
        return load_learner(ticket.learner, CATALOGUE, ticket.briefing).make(ticket.briefing)

    with pytest.raises(ValueError, match=r"has the shape \(.*\), not"):
        learner(5).load(learner(3).save())


def test_a_checkpoint_of_another_revision_is_never_loaded():
    Checkpoints(OUT, "one", "leader").write(5, {})
    with pytest.raises(unspoken.InputError, match="this role worked differently"):
        Checkpoints(OUT, "one", "leader", revision=2).restore(5, Stateful())


def test_a_problem_given_as_arrays_can_be_resumed_after_its_folder_has_moved(interrupt):
    scenario = {"environment": {"kind": "table", "means": np.array([[0.1, 0.2], [0.3, 0.4]])}}
    interrupt(scenario)
    assert unspoken.resume(OUT.rename("moved")).digests == unspoken.run(scenario, **KEYS).digests


def test_resuming_a_finished_run_only_reads_it():
    finished = unspoken.run("needle", out=OUT, **KEYS)
    assert unspoken.resume(OUT).summary() == finished.summary()


def test_a_folder_with_another_runs_checkpoints_is_not_taken():
    Checkpoints(OUT, "one", "leader").write(5, {})
    with pytest.raises(unspoken.InputError, match="checkpoints of another run"):
        Checkpoints(OUT, "another", "leader")
    assert Checkpoints(OUT, "one", "leader").episodes() == [5]


def test_a_write_that_fails_leaves_the_old_file_and_no_other(tmp_path):
    def write_half():
        with replacing(file) as draft:
            draft.write(b"ne")
            raise OSError(28, "No space left on device")

    (file := tmp_path / "file").write_text("old")
    with pytest.raises(unspoken.RunError, match=r"cannot write .*file: No space left"):
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_journal_goes_on_after_a_line_that_a_crash_cut_short():
    Path("journal").write_text('[1]\n[2]\n[3, "unfini')
    journal = Journal(Path("journal"))
    assert journal.read() == [[1], [2]]
    journal.append([4])
    assert journal.read() == [[1], [2], [4]]


def test_a_folder_in_the_home_is_found_and_the_one_above_it_points_to_it(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert unspoken.run("needle", out="~/all/one", **KEYS).folder == tmp_path / "all/one"
    with pytest.raises(unspoken.InputError, match=r"runs in it, such as .*all/one"):
        unspoken.resume("~/all")


@pytest.mark.parametrize("stop", [68, 97])
def test_a_run_stopped_before_or_within_its_last_tenth_ends_on_the_same_actions(interrupt, stop):
    interrupt(stop=stop)
    clean = unspoken.run("needle", **KEYS).summary()
    assert unspoken.resume(OUT).summary()["final_actions"] == clean["final_actions"]
