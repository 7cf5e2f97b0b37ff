"""Seats taken by another agent than the ticket's: its sessions, and its name in the results."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import msgpack
import pytest

import unspoken as api
from commands import summary, unspoken
from wire import edited, ended, role, seated, tickets

EXAMPLES = Path(__file__).parents[3] / "examples"
PACKAGES = ["zeromq@6.8.0", "@msgpack/msgpack@3.1.3"]
TABLE = {
    "episodes": 400,
    "replicas": 8,
    "seed": 1,
    "environment": {"kind": "table", "means": [[0.3, 0.1, 0.1], [0.1, 0.1, 0.9]]},
}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="needs node and npm")
def test_a_javascript_follower_with_plain_numbers_learns_over_a_bad_link_and_a_restart():
    install = ["npm", "install", "--prefix", ".", "--no-audit", "--ignore-scripts", *PACKAGES]
    subprocess.run(install, check=True, timeout=300)
    faults = {
        "network": {"follower": {"drop": 0.05, "duplicate": 0.05, "jitter_ms": 0.2}},
        "crash": [{"role": "environment", "episode": 30}],
    }
    issued = tickets(TABLE | faults)
    command = ["node", EXAMPLES / "wire_follower.cjs", issued["follower"]]
    variables = os.environ | {"NODE_PATH": str(Path("node_modules").absolute())}
    with subprocess.Popen(command, env=variables) as follower, role(issued["leader"]):
        try:
            with role(issued["environment"]) as environment:
                ended(environment, status=75)
            with role(issued["environment"], "--json") as environment:
                printed = json.loads(ended(environment)[0])
            assert follower.wait(60) == 0
        finally:
            follower.kill()
    assert printed["final_actions"] == [[1, 2]] * 8
    assert printed["learners"] == {"leader": "default", "follower": "external"}


def test_sessions_up_to_2_to_the_62_may_be_integers_or_floats_and_a_float_holds_each_exactly():
    issued = tickets(TABLE)
    with role(issued["environment"]), seated(issued["leader"]) as leader:
        for kind, block in [(int, 2**62 - 2**36), (float, 2**61), (float, 2**53 - 2**36)]:
            leader.send("hello", 1, f"{block}", kind(block))
            name, _, session, _ = leader.receive()
            assert name == "start"
            assert block < session == int(float(session)) < block + 2**36
        leader.send("reply", 0, float(session), None)
        with seated(issued["follower"]) as follower:
            follower.join()
            assert leader.receive()[:2] == ["step", 1]


def test_an_agent_that_names_no_learner_is_external_in_the_results_the_reports_and_the_audit():
    issued = tickets(TABLE | {"episodes": 20, "follower": {"algorithm": "ucb1"}}, record=True)
    with role(issued["environment"], "--out", "out") as environment, role(issued["leader"]):
        command = [sys.executable, EXAMPLES / "wire_follower.py", issued["follower"]]
        subprocess.run(command, check=True, timeout=180)
        printed, _ = ended(environment)
    result = api.load("out")
    assert result.description.learners == {"leader": "default", "follower": "external"}
    assert result.team == result.summary()["team"] == "default with follower = external"
    unspoken("report", "out", "out", "--out", "again.html")
    for shown in (printed, Path("out/report.html").read_text(), Path("again.html").read_text()):
        assert result.team in shown
        assert "ucb1" not in shown
    audit = summary("audit", "out")
    assert (audit["passed"], audit["complete"]) == (True, False)
    (skipped,) = (found for found in audit["findings"] if found["verdict"] != "passed")
    assert (skipped["check"], skipped["role"]) == ("replay", "follower")
    assert "played by external" in skipped["detail"]


@pytest.mark.slow
def test_every_learner_that_played_is_named_after_a_restart_and_none_that_only_said_hello():
    crash = [{"role": "environment", "episode": 3}]
    issued = tickets(TABLE | {"episodes": 20, "crash": crash, "recovery": {"checkpoint_every": 10}})
    with role(issued["leader"]):
        with role(issued["environment"]) as environment, seated(issued["follower"]) as first:
            first.send("hello", 1, "idle", 0, "paper")
            first.receive()
            first.send("hello", 1, "test", 0)
            _, _, session, _ = first.receive()
            first.send("reply", 0, session, None)
            while environment.poll() is None:
                if first.link.poll(50):
                    name, number, *_, view = msgpack.unpackb(first.link.recv())
                    if name == "save" or (name == "step" and view):
                        first.send("reply", number, session, bytes(8) if name == "step" else None)
        other = edited(issued["follower"], learner={"algorithm": "ucb1"})
        with role(issued["environment"], "--json") as environment, role(other):
            printed = json.loads(ended(environment)[0])
    assert printed["learners"] == {"leader": "default", "follower": "external and ucb1"}
