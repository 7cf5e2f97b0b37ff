"""Users' learners in processes of their own, and on other hosts."""

import json
import os
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

import unspoken as api
from commands import started, summary, unspoken

KEYS = {"episodes": 60, "replicas": 3, "seed": 1}
SHORT = [f"--{key}={value}" for key, value in KEYS.items()]
FAILING = ["--set=follower.algorithm=mine.py:Simple", "--set=follower.fail_at=40"]


def expected(scenario="needle", **learners):
    return api.run(scenario, learners, in_process=True, **KEYS).digests


@pytest.mark.parametrize(
    ("scenario", "learners"),
    [
        ("river", {"leader": "mine.py:Simple", "follower": "mine.py:Batch"}),
        pytest.param(
            "chain",
            {"leader": "mine.py:Batch", "follower": "mine.py:Simple"},
            marks=pytest.mark.slow,
        ),
        pytest.param("random-star", {"follower-2": "mine.py:Simple"}, marks=pytest.mark.slow),
        pytest.param(
            "needle", {"team": "central-ucb", "central": "mine.py:Saving"}, marks=pytest.mark.slow
        ),
    ],
)
def test_a_users_learner_moves_alike_in_its_own_process(scenario, learners):
    assert api.run(scenario, learners, **KEYS).digests == expected(scenario, **learners)


@pytest.mark.parametrize("flags", [[], ["--in-process"]])
def test_printing_does_not_spoil_json(flags):
    done = unspoken("run", "needle", *SHORT, "--set=leader=mine.py:Chatty", "--json", *flags)
    assert json.loads(done.stdout)["digests"] == expected(leader="mine.py:Simple")
    for words in ("from print", "from C", "from the first stdout"):
        assert done.stderr.count(words) == 180


def test_a_file_is_loaded_in_its_own_seats_process_and_in_no_other():
    with Path("mine.py").open("a") as file:
        file.write("print(*sys.orig_argv, file=open('loaders', 'a'))")
    summary("run", "needle", *SHORT, "--set=follower=mine.py:Simple")
    (loader,) = Path("loaders").read_text().splitlines()
    assert "-m unspoken_follower" in loader


@pytest.mark.slow
def test_a_package_registers_a_learner_by_entry_point():
    Path("site/our_lab-1.0.dist-info").mkdir(parents=True)
    Path("site/our_lab-1.0.dist-info/METADATA").write_text("Name: our-lab\nVersion: 1.0\n")
    Path("site/our_lab-1.0.dist-info/entry_points.txt").write_text(
        "[unspoken.learners]\nrestless = our_lab:Simple\n"
    )
    Path("site/our_lab.py").write_text(Path("mine.py").read_text())
    installed = {"env": os.environ | {"PYTHONPATH": str(Path("site").absolute())}}
    printed = summary("run", "needle", *SHORT, "--set=follower=restless", **installed)
    assert printed["digests"] == expected(follower="mine.py:Simple")
    assert "our_lab:Simple" in unspoken("list", **installed).stdout


def test_a_failed_run_shows_the_users_traceback_and_is_resumed_by_replay():
    told = unspoken("run", "needle", *SHORT, *FAILING, "--out=out", status=1).stderr
    assert "the follower (mine.py:Simple) failed in act at episode 40, stage 0" in told
    assert 'raise ValueError("a private matter")' in told
    assert "unspoken_learning" not in told
    Path("mended").touch()
    printed = summary("resume", "out")
    assert printed["resumed_from"] > 0
    assert printed["digests"] == expected(follower="mine.py:Simple")


@pytest.mark.slow
def test_a_class_that_cannot_be_loaded_is_bad_input_and_its_folder_can_be_used_again():
    arguments = ["run", "needle", *SHORT, "--out=out"]
    told = unspoken(*arguments, "--set=leader=mine.py:Simpel", status=2).stderr
    assert "the leader (mine.py:Simpel) could not be loaded" in told
    assert "it defines Simple, Batch" in told
    unspoken(*arguments, "--set=leader=mine.py:Simple", "--in-process")


@pytest.mark.parametrize(
    ("learner", "role"),
    [
        ("Simple", "follower"),
        pytest.param("Saving", "follower", marks=pytest.mark.slow),
        pytest.param("Batch", "follower", marks=pytest.mark.slow),
        pytest.param("Simple", "environment", marks=pytest.mark.slow),
    ],
)
def test_a_crash_changes_nothing(learner, role, capfd):
    keys = {"follower": f"mine.py:{learner}", "feedback": {"delay": [0, 3]}}
    crashes = [{"role": role, "episode": episode} for episode in (20, 45)]
    result = api.run("river", keys, crash=crashes, **KEYS)
    assert result.outcome.facts.incidents["restarts"] == {role: 2}
    assert result.digests == expected("river", **keys)
    assert Path("loaded").exists() == (learner == "Saving")
    assert "warning" not in capfd.readouterr().err


@pytest.mark.slow
def test_a_replay_that_strays_is_pointed_out(capfd):
    crash = [{"role": "follower", "episode": 30}]
    api.run("needle", follower="mine.py:Unseeded", crash=crash, **KEYS)
    assert "made other moves when it was replayed" in capfd.readouterr().err


@pytest.mark.slow
def test_a_run_too_long_to_replay_is_warned_of_before_it_starts_and_fails_plainly():
    settings = ["--episodes=1000000000", "--replicas=2", "--set=recovery.checkpoint_every=10"]
    crash = '--set=crash=[{role = "follower", episode = 35}]'
    told = unspoken("run", "needle", *settings, crash, "--set=follower=mine.py:Simple", status=1)
    warning = told.stderr.index("(mine.py:Simple) cannot be recovered after a crash")
    assert warning < told.stderr.index("crashed as scheduled")
    assert "error: the follower (mine.py:Simple) cannot be recovered" in told.stderr


def across_hosts(*settings):
    """Run each role in a folder of its own with only its ticket. Return what each one printed."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        where = ["--host=127.0.0.1", f"--port={probe.getsockname()[1]}", "--out=tickets"]
    unspoken("tickets", "needle", *SHORT, *settings, *where)
    Path("mine.py").unlink()
    with ExitStack() as stack:
        roles = {}
        for role in ("environment", "leader", "follower"):
            Path(role).mkdir(exist_ok=True)
            Path(f"tickets/{role}.ticket").rename(f"{role}/ticket")
            flags = ["--json"] if role == "environment" else []
            roles[role] = stack.enter_context(started(role, "ticket", *flags, cwd=role))
        if roles["follower"].wait(180):  # The environment gives it a second chance.
            unspoken("follower", "ticket", cwd="follower", status=1)
        return {role: process.communicate(timeout=180) for role, process in roles.items()}


@pytest.mark.slow
def test_a_ticket_carries_the_file_to_its_own_host_alone():
    digests = expected(follower="mine.py:Simple")
    Path("follower").mkdir()
    Path("follower/neighbour.py").touch()
    Path("mine.py").write_text("import neighbour\n" + Path("mine.py").read_text())
    printed = across_hosts("--set=follower=mine.py:Simple")
    assert json.loads(printed["environment"][0])["digests"] == digests
    holders = [path for path in Path().glob("*/ticket") if "a private matter" in path.read_text()]
    assert holders == [Path("follower/ticket")]


@pytest.mark.slow
def test_a_failure_on_one_host_never_reaches_the_other_agent():
    printed = across_hosts(*FAILING)
    assert "a private matter" in printed["follower"][1]
    assert "a private matter" in printed["environment"][1]
    leader = "".join(printed["leader"])
    assert "the run ended early" in leader
    assert not any(word in leader for word in ("private", "mine.py", "follower"))


@pytest.mark.slow
def test_check_exits_0_1_or_2_and_finds_what_only_another_process_shows():
    told = ["--seat=leader", "--problem=bandit"]
    good = unspoken("check", "mine.py:Simple", "--set=fail_at=-1", "--in-process", *told)
    assert "mine.py:Simple keeps the contract" in good.stdout
    unseeded = {name: value for name, value in os.environ.items() if name != "PYTHONHASHSEED"}
    bad = unspoken("check", "mine.py:Hashing", *told, status=1, env=unseeded)
    assert "It made other moves in a process of its own" in bad.stdout
    assert "has no `Nothing`" in unspoken("check", "mine.py:Nothing", status=2).stderr


def test_check_ends_even_if_the_learner_cannot_be_interrupted():
    Path("stuck.py").write_text("import itertools\nsum(itertools.repeat(0))\n")
    done = unspoken("check", "stuck.py:Mine", "--time-limit=1", status=1)
    assert "Timeout" in done.stderr
    assert 'stuck.py", line 2' in done.stderr
