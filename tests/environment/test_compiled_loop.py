"""The compiled loop gives the results of the batches, however its work is cut up."""

import dataclasses
import os
import signal
import subprocess
import time
from pathlib import Path

import numba
import numpy as np
import pytest

import unspoken
from commands import COMMAND, wait_for
from interrupting import interrupted_at
from unspoken_environment.compiled_loop import driver
from unspoken_environment.game import Game

ROUGH = {"delay": [0, 6], "loss": 0.1, "miss": 0.1}
CASES = {
    "table": ("random-table", {}),
    "the paper's team": ("needle", {"team": "paper", "feedback": ROUGH}),
    "own noise": ("needle", {"feedback.follower.sigma": 0.3, "feedback.delay": 4}),
    "chain": ("chain", {"environment.depth": 5, "environment.rows": 2, "feedback": ROUGH}),
    "star": ("random-star", {"feedback": ROUGH}),
    "general-sum": ("pricing", {}),
    "MDP": ("random-mdp", {"feedback": ROUGH}),
    "totals": ("river", {"feedback": {"delay": [1, 3], "totals_only": True}}),
}


def play(case, **keys):
    scenario, settings = CASES[case]
    keys = {"episodes": 400, "replicas": 7, "seed": 3, "in_process": True, "report": False} | keys
    return unspoken.run(scenario, settings, **keys)


def everything(result):
    outcome = dataclasses.replace(result.outcome, latency=None)
    facts = dataclasses.replace(outcome.facts, seconds=0, resumed_from=None)
    return vars(outcome) | {"facts": vars(facts)}


@pytest.mark.parametrize("case", CASES)
def test_every_result_is_that_of_separate_processes_on_any_number_of_threads(case, monkeypatch):
    expected = everything(play(case, in_process=False))
    expected["facts"]["incidents"].pop("retransmissions", None)
    monkeypatch.delattr(Game, "play")  # So it is the compiled loop that plays.
    for threads in (1, 2, 5):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        np.testing.assert_equal(everything(play(case)), expected)


@pytest.mark.parametrize("case", ["star", "MDP"])
def test_the_lengths_of_the_chunks_change_nothing(case, monkeypatch):
    expected = everything(play(case))
    for name, value in {"MOST_SUMS": 1, "LARGEST_SHARE": 2, "GROWTH": 1, "FIRST_STEPS": 1}.items():
        monkeypatch.setattr(driver, name, value)
        np.testing.assert_equal(everything(play(case)), expected)


@pytest.mark.parametrize("stop", [130, 390])
@pytest.mark.parametrize("case", ["table", "the paper's team", "star", "MDP", "totals"])
def test_an_interrupted_run_goes_on_from_its_checkpoint_to_the_same_result(case, stop):
    with interrupted_at(stop), pytest.raises(KeyboardInterrupt):
        play(case, out="out", recovery={"checkpoint_every": 25})
    assert unspoken.load("out").episodes == stop
    resumed = unspoken.resume("out")
    assert resumed.outcome.facts.resumed_from == stop // 25 * 25
    assert resumed.outcome.facts.incidents.pop("restarts") == {"environment": 1}
    np.testing.assert_equal(everything(resumed), everything(play(case)))


def test_ctrl_c_stops_a_long_run_and_keeps_its_results_and_a_checkpoint():
    command = [*COMMAND, "run", "needle", "--in-process", "--episodes=1000000000", "--out=out"]
    with subprocess.Popen([*command, "--replicas=4"], stderr=subprocess.DEVNULL) as run:
        wait_for(lambda: any(Path("out/state/environment").glob("*.npz")), timeout=120)
        time.sleep(0.3)
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 130
    saved = max(int(file.name.split(".")[1]) for file in Path("out").glob("state/env*/*.npz"))
    assert 0 < saved <= unspoken.load("out").episodes < 10**9


def test_sizes_and_settings_share_one_compilation(tmp_path):
    script = """
import unspoken
from unspoken_environment.compiled_loop.replica_game import play_segments
for settings in [
    {},
    {"replicas": 1, "episodes": 7, "leader.inflation": 2},
    {"environment.rows": 3, "environment.columns": 50},
    {"environment.noise": "gaussian", "environment.sigma": 2, "environment.range": [-3, 9]},
    {"feedback": {"delay": [0, 5], "loss": 0.5, "miss": 0.1}},
]:
    unspoken.run("random-table", {"episodes": 20} | settings, in_process=True)
print(len(play_segments.signatures))
"""
    assert subprocess.check_output([COMMAND[0], "-c", script], env=os.environ) == b"1\n"
