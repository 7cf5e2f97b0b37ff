"""What release 0.1.0 stored still works. `make.py` says how `project/` was made."""

import json
import shutil
import socket
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import unspoken
from commands import started, summary
from unspoken.audit.checks import audit
from unspoken.report import write_comparison
from unspoken.scenario.hashing import file_digest
from unspoken_follower import CATALOGUE as FOLLOWERS
from unspoken_leader import CATALOGUE as LEADERS

PROJECT = Path(__file__).with_name("project")
DIGESTS = json.loads((PROJECT / "digests.json").read_text())
FINISHED = ["finished", "recorded", "recorded-paper", "recorded-own", "recorded-live"]
EVERY_CALL = [f"{episode} {replica}" for episode in range(60) for replica in range(2)]


@pytest.fixture(autouse=True)
def _in_a_copy_of_the_project(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(PROJECT, tmp_path / "moved"))


@pytest.fixture
def another_default(monkeypatch):
    """Stands for a release in which the default learners are others: here, the paper's."""
    for catalogue in (LEADERS, FOLLOWERS):
        changed = replace(catalogue.bandit["paper"], revision=1000)
        monkeypatch.setitem(catalogue.bandit, "default", changed)


def unbroken(name):
    """What today's release makes of a stored run's scenario."""
    return unspoken.run(f"runs/{name}/scenario.toml", in_process=True)


def verdicts(name):
    findings = audit(f"runs/{name}", run_code=True)
    return {(found.check, found.role): found for found in findings}


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_run_loads_with_all_that_its_summary_held(name):
    stored = json.loads(Path(f"runs/{name}/summary.json").read_text())
    for result in (unspoken.load(f"runs/{name}"), unspoken.resume(f"runs/{name}")):
        assert stored.items() <= result.summary().items()
        assert result.digests == DIGESTS[name]


def test_runs_and_sweeps_are_reported():
    page = write_comparison(["runs/finished", "runs/sweep", "runs/interrupted-own"], "report")
    assert "random" in page.read_text()
    assert len(Path("report/figures/ranking.csv").read_text().splitlines()) >= 4


@pytest.mark.parametrize("name", ["killed-paper", "interrupted-own"])
def test_a_run_whose_learners_are_the_same_goes_on_from_its_checkpoint(name):
    # Only for a learner that is all in one file did that release record enough to tell.
    learner, description = Path("greedy.py"), Path("runs/interrupted-own/run.json")
    before = file_digest(learner)
    learner.write_text(
        learner.read_text().replace("from exploring import EPSILON", "EPSILON = 0.2")
    )
    description.write_text(description.read_text().replace(before, file_digest(learner)))
    result = unspoken.resume(f"runs/{name}").summary()
    assert (result["partial"], result["resumed_from"]) == (False, 40)
    assert result["digests"] == DIGESTS[name]
    assert any(note.startswith("unspoken 0.1.0 began this run") for note in result["notes"])


@pytest.mark.parametrize("name", ["killed", "killed-mdp"])
def test_a_run_of_the_default_team_ends_as_an_unbroken_one_does_today(name):
    assert unspoken.resume(f"runs/{name}").digests == unbroken(name).digests


def test_a_run_with_no_proof_that_its_file_is_read_alike_is_played_again():
    result = unspoken.resume("runs/killed-file").summary()
    assert (result["resumed_from"], result["digests"]) == (0, DIGESTS["killed-file"])
    assert result["notes"][-1].endswith("so the run was played again from its seed")


@pytest.mark.parametrize("epsilon", [0.2, 0.9])
def test_a_learner_whose_imports_were_not_recorded_is_played_again_as_it_is_now(epsilon):
    Path("exploring.py").write_text(f"EPSILON = {epsilon}\n")
    result = unspoken.resume("runs/interrupted-own")
    assert result.summary()["resumed_from"] == 0
    assert result.digests == unbroken("interrupted-own").digests
    assert (result.digests == DIGESTS["interrupted-own"]) == (epsilon == 0.2)


def test_a_key_that_says_how_to_read_the_file_may_be_added_and_no_other_changed():
    file = Path("runs/interrupted-own/scenario.toml")
    text = file.read_text().replace("[environment]\n", "[environment]\ntotals = false\n")
    file.write_text(text.replace('"table"', '"samples"'))
    with pytest.raises(unspoken.InputError, match=r"was edited .*\(environment\)"):
        unspoken.resume(file.parent)
    file.write_text(text)
    result = unspoken.resume(file.parent).summary()
    assert (result["resumed_from"], result["digests"]) == (0, DIGESTS["interrupted-own"])


@pytest.mark.usefixtures("another_default")
def test_a_run_whose_learners_have_changed_is_played_again_from_its_seed():
    description = Path("runs/killed/run.json")
    description.write_text(description.read_text().replace('"processes"', '"in-process"'))
    result = unspoken.resume("runs/killed").summary()
    assert result["digests"] == unbroken("killed").digests != DIGESTS["killed"]
    assert "the leader and the follower now work differently" in result["notes"][-1]


def finish_the_live_run():
    (log,) = Path("runs/interrupted-live/state/environment").glob("calls-*.jsonl")
    logged = log.read_text()
    result = unspoken.resume("runs/interrupted-live")
    # That release kept no record of the call at which it stopped, so it may have been made.
    assert Path("called").read_text().splitlines() == EVERY_CALL[EVERY_CALL.index("24 0") :]
    assert log.read_text().startswith(logged)
    rewards = [json.loads(line)["reward"] for line in log.read_text().splitlines()]
    paid = np.array(rewards, float).reshape(60, 2)
    paid[23, 1] = paid[:23, 1].mean()
    assert result.reward == pytest.approx(paid.sum(axis=0))
    return result


def test_a_live_run_goes_on_and_repeats_no_call():
    assert not finish_the_live_run().partial


def test_a_live_function_may_be_mended_after_its_project_has_moved():
    Path("plant.py").write_text(Path("plant.py").read_text() + "MENDED = True\n")
    assert any("plant.py changed at episode 23" in note for note in finish_the_live_run().notes)


def test_a_function_that_differs_in_two_copies_of_the_project_is_not_guessed(tmp_path):
    for file in ("scenario.toml", "state/scenario.toml", "run.json"):
        path = Path("runs/interrupted-live", file)
        path.write_text(path.read_text().replace("/project/", f"{Path.cwd()}/"))
    copy = shutil.copytree(".", tmp_path / "copy")
    (copy / "plant.py").write_text(Path("plant.py").read_text() + "MENDED = True\n")
    with pytest.raises(unspoken.InputError, match="could each be the run's function"):
        unspoken.resume(copy / "runs/interrupted-live")
    assert not Path("called").exists()


def test_a_live_run_that_logged_no_call_may_have_begun_its_first():
    for file in Path("runs/interrupted-live/state").glob("*/*"):
        if file.suffix in (".npz", ".jsonl"):
            file.unlink()
    unspoken.resume("runs/interrupted-live")
    assert Path("called").read_text().splitlines() == EVERY_CALL[1:]


@pytest.mark.usefixtures("another_default")
def test_a_live_runs_calls_are_fed_to_learners_that_have_changed():
    result = finish_the_live_run()
    assert result.summary()["resumed_from"] == 0
    assert any("were fed the logged calls" in note for note in result.summary()["notes"])


@pytest.mark.parametrize("name", ["recorded-paper", "recorded-own"])
def test_a_recording_passes_every_check(name):
    assert {found.verdict for found in verdicts(name).values()} == {"passed"}


@pytest.mark.parametrize("name", ["recorded", "recorded-live"])
def test_a_recording_of_the_default_team_fails_no_check(name):
    for (check, _), found in verdicts(name).items():
        assert found.verdict == "passed" or (check == "replay" and "has changed" in found.detail)


def test_a_recording_that_two_releases_made_passes_every_check():
    unspoken.resume("runs/killed-paper")
    assert {found.verdict for found in verdicts("killed-paper").values()} == {"passed"}


@pytest.mark.usefixtures("another_default")
def test_a_learner_that_has_changed_is_not_replayed_and_the_reason_is_given():
    findings = verdicts("recorded")
    skipped = {key: found.detail for key, found in findings.items() if found.verdict != "passed"}
    assert skipped.keys() == {("replay", "leader"), ("replay", "follower")}
    assert skipped["replay", "leader"].startswith('"default" has changed since unspoken 0.1.0')


def test_a_sweep_keeps_its_finished_runs():
    before = {path: path.read_bytes() for path in Path("runs/sweep").glob("run-*/results.npz")}
    teams = {"team": ["paper", "random"]}
    done = unspoken.sweep("table.toml", teams, out="runs/sweep", report=False)
    assert [result.folder.name for result in done.results] == ["run-0001", "run-0002"]
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("folder", ["tickets", "tickets-live"])
def test_tickets_are_played(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with ExitStack() as stack:
        for offset, seat in enumerate(["leader", "follower"]):
            ticket = Path(f"{folder}/{seat}.ticket")
            ticket.write_text(ticket.read_text().replace(f":{7700 + offset}", f":{port + offset}"))
            stack.enter_context(started(seat, ticket))
        result = summary("environment", f"{folder}/environment.ticket", f"--bind=127.0.0.1:{port}")
    assert (result["partial"], result["episodes"]) == (False, 60)
    assert any(note.startswith("unspoken 0.1.0 wrote the tickets") for note in result["notes"])
    if folder == "tickets":
        assert result["digests"] == DIGESTS[folder]
    else:
        assert Path("called").read_text().splitlines() == EVERY_CALL
