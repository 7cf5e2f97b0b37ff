import json
import signal
from pathlib import Path

import psutil
import pytest

import unspoken as api
from commands import summary, unspoken


def kill_everything(supervisor):
    family = [psutil.Process(supervisor.pid), *psutil.Process(supervisor.pid).children()]
    for process in family:
        process.suspend()
    for process in reversed(family):
        process.kill()
    supervisor.wait()


def test_ctrl_c_exits_130_and_keeps_exact_results_that_resume_finishes(slow_run):
    slow_run.write()
    with slow_run.under_way() as supervisor:
        with pytest.raises(api.InputError, match="in use by a run"):
            api.resume(slow_run.out)
        supervisor.send_signal(signal.SIGINT)
        messages = slow_run.ending(supervisor, status=130)
    assert "Traceback" not in messages
    assert json.loads((slow_run.out / "summary.json").read_text())["partial"]
    assert (slow_run.out / "report.html").exists()
    clean, partial, saved = slow_run.clean(), api.load(slow_run.out), slow_run.saved()
    assert 100 <= partial.episodes < 1000
    points = len(partial.curve().mean)
    assert partial.curve().mean.tolist() == clean.curve().mean[:points].tolist()

    printed = summary("resume", slow_run.out)
    assert (printed["partial"], printed["resumed_from"]) == (False, saved)
    assert printed["digests"] == clean.digests
    assert api.load(slow_run.out).curve().mean.tolist() == clean.curve().mean.tolist()
    assert not (slow_run.out / "state").exists()


@pytest.mark.slow
@pytest.mark.parametrize("problem", ["star", "chain", "mdp", "general-sum"])
def test_resume_finishes_a_run_whose_processes_were_all_killed_at_once(slow_run, problem):
    slow_run.write(problem, feedback={"leader": {"delay": 5}})
    with slow_run.under_way() as supervisor:
        kill_everything(supervisor)
    moved = slow_run.out.rename("moved")
    result, clean = api.resume(moved), slow_run.clean()
    assert result.summary()["resumed_from"] > 0
    assert result.digests == clean.digests
    assert result.regret.tolist() == clean.regret.tolist()


@pytest.mark.slow
def test_an_agents_torn_checkpoint_is_named_and_the_way_out_works(slow_run):
    file = slow_run.write(crash=[{"role": "environment", "episode": 170}], recovery={"restarts": 0})
    with pytest.raises(api.RunError, match="the environment crashed as scheduled"):
        api.run(file, out=slow_run.out)
    torn = slow_run.out / "state/follower/follower.150.npz"
    torn.write_bytes(torn.read_bytes()[:-40])
    messages = unspoken("resume", slow_run.out, status=2).stderr
    assert "follower.150.npz is missing or damaged" in messages
    assert "delete the environment's newest checkpoint" in messages

    (slow_run.out / "state/environment/environment.150.npz").unlink()
    result = api.resume(slow_run.out)
    assert result.summary()["resumed_from"] == 100
    assert result.digests == slow_run.clean().digests


@pytest.mark.slow
def test_ctrl_c_stops_a_run_in_one_process_too(slow_run):
    slow_run.write(episodes=10**9, recovery={"checkpoint_every": 2000})
    with slow_run.under_way("--in-process") as process:
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in slow_run.ending(process, status=130)
    assert api.load(slow_run.out).partial


EDITOR = """
import os, pathlib, tuning

class Editor:
    def __init__(self, briefing): ...
    def learn(self, feedback): ...
    def act(self, view):
        if view.episode == 30 and tuning.ACTION == 0:
            pathlib.Path(tuning.__file__).write_text("ACTION = 1")
            os._exit(9)
        return tuning.ACTION
"""


def test_a_learner_whose_import_was_edited_during_the_run_is_not_started_again(slow_run):
    Path("tuning.py").write_text("ACTION = 0")
    Path("editor.py").write_text(EDITOR)
    with pytest.raises(api.RunError, match=r"follower died.*tuning\.py.*has changed"):
        api.run(slow_run.write(), follower="editor.py:Editor")
