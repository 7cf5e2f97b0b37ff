"""Whole runs from tickets, over encrypted tcp on loopback."""

import ast
import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import unspoken as api
from commands import summary, unspoken
from structures import write_scenario
from wire import ended, free_ports, play, role, tickets

WIRE_FOLLOWER = Path(__file__).parents[3] / "examples/wire_follower.py"
FICKLE = {"algorithm": "twins.py:Twin", "fickle": True}


def test_with_their_tickets_alone_the_roles_repeat_a_local_run_of_a_users_data_and_learner():
    scenario = write_scenario("samples", follower=FICKLE)
    local = api.run(scenario, in_process=True)
    issued = tickets(scenario)
    for file in (scenario, "data.csv", "twins.py"):
        Path(file).unlink()

    assert play(issued, "--out", "out", "--record")["digests"] == local.digests
    assert Path("out/report.html").exists()
    assert not [path for path in Path("state-home").rglob("*") if path.is_file()]
    assert not any("secret" in path.read_text() for path in Path("out").glob("record/*.ticket"))

    assert "stayed on its host; copy it to" in unspoken("audit", "out", "--no-replay").stdout
    issued["follower"].rename("out/record/follower.ticket")
    assert summary("audit", "out", "--run-code")["complete"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "structure",
    ["chain", "star", "general-sum-mdp", "unequal-noise", "totals-only", "late-lost-missed"],
)
def test_every_structure_runs_from_tickets_and_passes_the_audit(structure):
    scenario = write_scenario(structure)
    results = play(tickets(scenario, record=True), "--out", "out")
    assert results["digests"] == api.run(scenario, in_process=True).digests
    assert summary("audit", "out")["complete"]


@pytest.mark.slow
def test_a_live_problem_and_a_central_learner_run_from_tickets():
    Path("device.py").write_text("def reward(a, b): return float(a == b == 1)")
    live = {"kind": "live", "actions": [2, 2], "function": "device.py:reward"}
    scenario = {"episodes": 50, "seed": 1, "team": "central-ucb", "environment": live}
    local = api.run(scenario, in_process=True)
    issued = tickets(scenario)
    Path("device.py").unlink()
    assert play(issued)["digests"] == local.digests


@pytest.mark.slow
def test_each_role_rejoins_when_its_command_is_started_again():
    names = ("follower", "environment", "leader")
    crashes = [{"role": name, "episode": 10 + 15 * n} for n, name in enumerate(names)]
    scenario = write_scenario("mdp", crash=crashes)
    issued = tickets(scenario, record=True)
    with ExitStack() as stack:
        running = {name: stack.enter_context(role(issued[name])) for name in names}
        for name in names:
            ended(running[name], status=75)
            running[name] = stack.enter_context(role(issued[name]))
        for process in running.values():
            ended(process)
    (folder,) = Path("runs").iterdir()
    assert api.load(folder).digests == api.run(scenario, in_process=True).digests
    assert summary("audit", folder)["complete"]


def test_a_role_says_what_it_waits_for_and_gives_up_with_the_address():
    port = free_ports()
    alone = tickets("needle", {"recovery.patience_s": 0.3}, out="one", port=port)
    other = tickets("needle", out="two", port=port + 2)
    with role(alone["environment"]) as environment:
        with role(other["follower"], "--patience", 0.3) as follower:
            _, errors = ended(follower, status=1)
        assert f"waiting for the environment at tcp://127.0.0.1:{port + 3}" in errors
        assert f"error: no environment at tcp://127.0.0.1:{port + 3} for 0.3 s" in errors
        _, errors = ended(environment, status=1)
    assert f"waiting for the follower at tcp://127.0.0.1:{port + 1}" in errors
    assert f"error: the leader at tcp://127.0.0.1:{port} never joined" in errors


def test_a_learners_traceback_reaches_its_own_host_and_the_environment_but_no_other_agent():
    Path("broken.py").write_text("raise KeyError('private words')")
    issued = tickets("needle", {"follower.algorithm": "broken.py:Broken"})
    with role(issued["environment"]) as environment, role(issued["leader"]) as leader:
        while "waiting for the follower" not in environment.stderr.readline():
            assert environment.poll() is None
        while "connected" not in leader.stderr.readline():
            assert leader.poll() is None
        with role(issued["follower"]) as follower:
            assert "private words" in ended(follower, status=2)[1]
        assert "private words" in ended(environment, status=1)[1]
        errors = ended(leader, status=1)[1]
    assert errors == "error: the run ended early; only the environment knows why\n"


def test_a_follower_written_from_the_protocols_page_learns_over_a_bad_link():
    imports = [n for n in ast.parse(WIRE_FOLLOWER.read_text()).body if isinstance(n, ast.Import)]
    names = {alias.name for node in imports for alias in node.names}
    assert names - sys.stdlib_module_names == {"msgpack", "zmq"}
    assert "from unspoken" not in WIRE_FOLLOWER.read_text()

    scenario = {
        "episodes": 400,
        "replicas": 8,
        "seed": 1,
        "environment": {"kind": "table", "means": [[0.3, 0.1, 0.1], [0.1, 0.1, 0.9]]},
        "network": {"follower": {"drop": 0.05, "duplicate": 0.05, "jitter_ms": 0.2}},
    }
    issued = tickets(scenario)
    with role(issued["environment"], "--json") as environment, role(issued["leader"]):
        subprocess.run([sys.executable, WIRE_FOLLOWER, issued["follower"]], check=True, timeout=180)
        assert json.loads(ended(environment)[0])["final_actions"] == [[1, 2]] * 8
