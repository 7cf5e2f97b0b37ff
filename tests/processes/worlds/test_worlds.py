"""Live and Gymnasium problems through the real commands, and the examples of both."""

import csv
import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import unspoken as package
from commands import role_process, started, summary, unspoken, wait_for
from unspoken.sweeps.cluster import local_cluster

EXAMPLES = Path(__file__).parents[3] / "examples"
PLANT = """
import os, time

class Plant:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, a, b, episode, rng):
        print("measuring")
        with open(f"{self.folder}/called", "a") as file:
            print(episode, file=file)
        if episode == 20 and os.path.exists(f"{self.folder}/fatal"):
            os.kill(os.getpid(), 9)
        while episode == 33 and os.path.exists(f"{self.folder}/hold"):
            open(f"{self.folder}/held", "w").close()
            time.sleep(0.05)
        return rng.random() * (a + b) / 2

    def close(self):
        open(f"{self.folder}/closed", "w").close()
"""
ONCE_EACH = list(map(str, range(60)))


@pytest.fixture
def plant(tmp_path):
    Path("plant.py").write_text(PLANT)
    Path("plant.toml").write_text(
        "episodes = 60\nseed = 3\n[recovery]\ncheckpoint_every = 10\n[environment]\n"
        'kind = "live"\nfunction = "plant.py:Plant"\nactions = [2, 2]\n'
        f'options.folder = "{tmp_path}"\n'
    )
    return "plant.toml"


def calls():
    return Path("called").read_text().split()


def undisturbed(scenario):
    return package.run(scenario, in_process=True).digests


def test_crashes_of_every_role_repeat_no_call_and_the_record_passes_its_audit(plant):
    roles = {"follower": 14, "environment": 27, "leader": 45}
    crashes = ",".join(f'{{role="{role}",episode={at}}}' for role, at in roles.items())
    result = summary("run", plant, "--set", f"crash=[{crashes}]", "--record", "--out", "out")
    assert result["incidents"]["restarts"].keys() == roles.keys()
    assert result["regret"] is None
    assert "and the results' digests" in " ".join(unspoken("audit", "out").stdout.split())
    assert calls() == ONCE_EACH
    assert result["digests"] == undisturbed(plant)

    (log,) = Path("out/state/environment").glob("calls-*.jsonl")
    *lines, last = log.read_text().splitlines()
    log.write_text("\n".join([*lines, json.dumps(json.loads(last) | {"reward": 0.123}), ""]))
    unspoken("audit", "out", status=1)


@pytest.mark.slow
def test_a_kill_in_the_middle_of_a_call_repeats_no_call(plant):
    Path("hold").touch()
    with started("run", plant, "--json") as run:
        wait_for(Path("held").exists)
        role_process(run, "environment").kill()
        Path("hold").unlink()
        output, errors = run.communicate(timeout=180)
    assert run.returncode == 0, errors
    assert calls() == ONCE_EACH
    assert json.loads(output)["incidents"]["lost_calls"] == {"environment": 1}


def test_a_call_that_kills_its_process_is_made_once_and_the_results_say_so(plant):
    Path("fatal").touch()
    result = summary("run", plant, "--record", "--out", "out")
    assert calls() == ONCE_EACH
    assert result["incidents"]["lost_feedback"] == {"leader": 1, "follower": 1}
    assert any("1 call" in note and "lost" in note for note in result["notes"])
    assert summary("audit", "out")["complete"]


@pytest.mark.slow
@pytest.mark.parametrize("mode", [[], ["--in-process"]], ids=["processes", "in-process"])
def test_an_interrupted_run_closes_its_device_and_resumes_without_a_repeat(plant, mode):
    Path("hold").touch()
    with started("run", plant, "--out", "out", *mode) as run:
        wait_for(Path("held").exists)
        run.send_signal(signal.SIGINT)
        assert run.wait(180) == 130
    assert Path("closed").exists()
    Path("hold").unlink()
    result = summary("resume", "out")
    assert calls() == ONCE_EACH
    assert result["incidents"]["lost_calls"] == {"environment": 1}


def test_only_the_environments_ticket_carries_the_code_and_it_needs_no_file(plant):
    expected = undisturbed(plant)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    unspoken("tickets", plant, "--host", "127.0.0.1", "--port", port, "--out", "tickets")
    Path("plant.py").unlink()
    with ExitStack() as stack:
        for seat in ("leader", "follower"):
            assert "Plant" not in Path(f"tickets/{seat}.ticket").read_text()
            stack.enter_context(started(seat, f"tickets/{seat}.ticket"))
        assert summary("environment", "tickets/environment.ticket")["digests"] == expected


def test_a_function_given_in_python_runs_in_processes_and_is_stored_nowhere():
    gain = 0.25
    problem = {"kind": "live", "function": lambda a, b: gain, "actions": [2, 2]}
    result = package.run({"environment": problem}, episodes=8, out="out", record=True, report=False)
    assert result.reward.tolist() == [2]
    ticket = json.loads(Path("out/record/environment.ticket").read_text())
    assert ticket["plan"]["problem"]["source"]["code"]["pickled"] is None


@pytest.mark.slow
def test_a_bad_reward_ends_the_command_with_status_1_and_the_step(plant):
    Path("plant.py").write_text(PLANT.replace("return rng", "return 7 if episode == 5 else rng"))
    errors = unspoken("run", plant, status=1).stderr
    assert "at episode 5, replica 0" in " ".join(errors.split())
    assert calls() == ONCE_EACH[:6]


@pytest.mark.slow
def test_a_stepped_environment_comes_through_a_crash_unchanged():
    Path("lake.toml").write_text(
        'episodes = 40\nreplicas = 2\nseed = 1\n[environment]\nkind = "gym"\n'
        'id = "FrozenLake-v1"\nhorizon = 8\nmodel = false\nrange = [0, 1]\n'
    )
    crashed = summary("run", "lake.toml", "--set", 'crash=[{role="environment",episode=25}]')
    assert crashed["incidents"]["restarts"] == {"environment": 1}
    assert crashed["digests"] == undisturbed("lake.toml")


def test_the_live_example_finds_the_best_setting():
    summary("run", EXAMPLES / "live_reactor.toml", "--in-process", "--out", "out")
    (row,) = csv.DictReader(Path("out/policy.csv").read_text().splitlines())
    assert (row["catalyst"], row["heat"]) == ("palladium", "100")


@pytest.mark.slow
def test_the_gymnasium_examples_policy_crosses_the_real_lake():
    command = [sys.executable, EXAMPLES / "frozen_lake.py", "10000"]
    output = subprocess.run(command, capture_output=True, text=True, timeout=900, check=True).stdout
    crossed, optimum = map(float, re.findall(r"([\d.]+)%", output))
    assert crossed > optimum / 2


def test_a_sweep_goes_on_from_a_live_runs_log_after_a_lost_worker_and_after_a_failure(plant):
    failing = (
        "if episode == 40 and os.path.exists(f'{self.folder}/fatal'): 1 / 0\n        return rng"
    )
    Path("plant.py").write_text(PLANT.replace("return rng", failing))
    Path("fatal").touch()
    keys = {"in_process": True, "out": "out", "report": False}
    (failure,) = package.sweep(plant, {"team": ["random"]}, **keys).failures
    assert "at episode 40" in failure.error
    (result,) = package.sweep(plant, {"team": ["random"]}, **keys).results
    assert calls() == ONCE_EACH
    assert result.summary()["incidents"]["lost_calls"] == {"environment": 2}
    log = Path(f"out/run-0001/state/environment/calls-{result.description.run}.jsonl")
    assert len(log.read_text().splitlines()) == 60


def test_a_live_run_on_another_cluster_is_not_begun_again_unasked(plant):
    Path("fatal").touch()
    with local_cluster(1) as client:
        keys = {"in_process": True, "out": "out", "scheduler": client}
        for words in ("not begun again unasked", "to make them all again, delete"):
            (failure,) = package.sweep(plant, {"team": ["random"]}, **keys).failures
            assert words in failure.error
    assert calls() == ONCE_EACH[:21]
