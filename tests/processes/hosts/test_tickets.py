import json
import pickle
import stat
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from structures import TWINS, write_scenario
from unspoken.cli import main
from unspoken.launch import addresses
from unspoken_environment.plan import EnvironmentTicket
from unspoken_protocol.tickets import AgentTicket, encode_ticket, read_ticket
from wire import edited, tickets


def command(*words, status=0):
    done = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == status, done.stderr
    return done


def run_tickets(scenario, *options, out="issued", status=0):
    return command("tickets", scenario, "--host", "hub.lan", "--out", out, *options, status=status)


def test_each_seat_gets_a_private_file_with_its_own_port_and_fresh_keys():
    done = run_tickets("chain", "--port", 9000, "--episodes", 12)
    run_tickets("chain", out="again")
    paths = list(map(Path, done.stdout.split()))
    assert [path.stem for path in paths] == ["environment", "leader", "follower-1", "follower-2"]
    assert not done.stderr
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o600}
    assert stat.S_IMODE(Path("issued").stat().st_mode) == 0o700

    agents = [json.loads(path.read_text()) for path in paths[1:]]
    assert [one["address"] for one in agents] == [f"tcp://hub.lan:{9000 + n}" for n in range(3)]
    assert {one["briefing"]["episodes"] for one in agents} == {12}
    secrets = [one["keys"]["secret"] for one in agents]
    for path in (paths[0], *Path("again").iterdir()):
        assert not any(secret in path.read_text() for secret in secrets)
    assert len(set(secrets)) == 3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--seed", 7), "could guess so small a seed"),
        (("--team", "shared-seed"), "breaks the information structure"),
        (("--set", "leader=twins.py:Twin", "--set", "follower=twins.py:Twin"), "use two files"),
    ],
)
def test_a_scenario_that_gives_something_away_gets_a_note(options, words):
    Path("twins.py").write_text(TWINS)
    assert words in run_tickets("needle", *options).stderr


def test_a_note_holds_no_control_character_of_a_files_name():
    Path("gaps\x1b[2J.csv").write_text(",b0,b1\na0,0.1,\na1,0.3,0.4\n")
    Path("gaps.toml").write_text(
        'episodes = 10\n[environment]\nkind = "table"\nfile = "gaps\\u001b[2J.csv"\n'
    )
    assert "note: gaps [2J.csv: 1 empty cell" in run_tickets("gaps.toml").stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--host", "0.0.0.0"), "agents cannot dial 0.0.0.0"),
        (("--host", "hub:7700"), "not a host's name or an IP address alone"),
        (("--host", "tcp://hub"), "not a host's name"),
        (("--port", 65535), "2 seats need ports from 65535 up"),
        (("--bind", "a b"), "--bind: 'a b'"),
        (("--team", "nobody"), "is not a team"),
    ],
)
def test_bad_options_exit_2_and_write_nothing(options, words):
    assert words in run_tickets("needle", *options, status=2).stderr
    assert not Path("issued").exists()


def test_tickets_are_never_written_over():
    run_tickets("needle")
    before = Path("issued/leader.ticket").read_bytes()
    assert "not empty" in run_tickets("needle", status=2).stderr
    assert Path("issued/leader.ticket").read_bytes() == before


@pytest.mark.parametrize(
    ("host", "bind"),
    [
        ("localhost", "127.0.0.1"),
        ("::1", "::1"),
        ("hub.lan", "::"),
        ("10.0.0.5", "0.0.0.0"),
        ("fd00::1", "::"),
    ],
)
def test_the_environment_listens_beyond_loopback_only_if_the_agents_come_from_there(host, bind):
    assert addresses.default_bind(host) == bind


def test_the_environment_can_listen_elsewhere_than_the_agents_dial():
    run_tickets("needle", "--port", 9000, "--bind", "10.0.0.5:7000")
    ends = read_ticket(Path("issued/environment.ticket"), EnvironmentTicket).endpoints
    assert [end.address for end in ends] == ["tcp://10.0.0.5:7000", "tcp://10.0.0.5:7001"]
    assert read_ticket(Path("issued/follower.ticket"), AgentTicket).address == "tcp://hub.lan:9001"


def test_the_wrong_roles_ticket_or_a_damaged_one_exits_2():
    issued = tickets("needle")
    briefing = json.loads(issued["leader"].read_text())["briefing"]
    Path("torn.ticket").write_bytes(issued["leader"].read_bytes()[:200])
    for role, ticket, words in [
        ("leader", issued["follower"], "is the follower's ticket"),
        ("follower", issued["leader"], "is the leader's ticket"),
        ("leader", issued["environment"], "takes the leader.ticket"),
        ("environment", issued["leader"], "takes the environment.ticket"),
        ("leader", "torn.ticket", "not a usable ticket"),
        ("leader", "nowhere.ticket", "cannot read the ticket"),
        ("leader", edited(issued["leader"], briefing=briefing | {"actions": 3}), "was changed"),
        ("follower", edited(issued["follower"], protocol=9), "version 9, and this is version 1"),
    ]:
        assert words in command(role, ticket, status=2).stderr


def test_a_ticket_cannot_turn_encryption_off():
    issued = tickets("needle")
    assert "needs keys" in command("leader", edited(issued["leader"], keys=None), status=2).stderr
    ends = json.loads(issued["environment"].read_text())["endpoints"]
    bare = edited(issued["environment"], endpoints=[ends[0], ends[1] | {"keys": None}])
    assert "needs keys" in command("environment", bare, status=2).stderr


class Bait:
    def __reduce__(self):
        return Path("unpickled").touch, ()


def test_a_pickle_in_a_ticket_file_is_refused_and_never_loaded():
    Path("device.py").write_text("def reward(a, b): return 1")
    live = {"kind": "live", "actions": [2, 2], "function": "device.py:reward"}
    issued = tickets({"episodes": 5, "environment": live})
    bait = pickle.dumps(Bait())

    agent = read_ticket(issued["leader"], AgentTicket)
    issued["leader"].write_bytes(
        encode_ticket(replace(agent, learner=replace(agent.learner, pickled=bait)))
    )
    ticket = read_ticket(issued["environment"], EnvironmentTicket)
    problem = ticket.plan.problem
    source = replace(problem.source, code=replace(problem.source.code, pickled=bait))
    plan = replace(ticket.plan, problem=replace(problem, source=source))
    issued["environment"].write_bytes(encode_ticket(replace(ticket, plan=plan, seal="")))

    for role in ("leader", "environment"):
        assert "holds a pickle" in command(role, issued[role], status=2).stderr
    assert not Path("unpickled").exists()


def test_a_ticket_keeps_every_array_and_label_exactly():
    issued = tickets(write_scenario("samples"))
    ticket = read_ticket(issued["environment"], EnvironmentTicket)
    assert encode_ticket(ticket) + b"\n" == issued["environment"].read_bytes()
