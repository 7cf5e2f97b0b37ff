import json
import shutil
from dataclasses import replace
from pathlib import Path

import msgpack
import numpy as np
import pytest

import unspoken as api
from commands import summary, unspoken
from structures import STRUCTURES, TWINS, write_scenario
from unspoken.audit.checks import audit
from unspoken_environment.game import Game
from unspoken_environment.seat_state import SeatState
from unspoken_protocol.transcript import read_frames

ROLES = ("leader", "follower", "environment")


def recorded(structure="table", **keys):
    api.run(
        write_scenario(structure), out="run", record=True, report=False, in_process=True, **keys
    )
    return Path("run/record")


def findings(verdict, replay=False):
    return {
        (f.check, f.role): f.detail for f in audit("run", replay, replay) if f.verdict == verdict
    }


def rewrite(transcript, change):
    messages = [msgpack.unpackb(frame) for frame in read_frames(transcript)]
    change(messages)
    transcript.write_bytes(b"".join(msgpack.packb(msgpack.packb(each)) for each in messages))


def test_a_run_in_three_processes_passes_every_check_even_after_each_role_has_crashed():
    crashes = [{"role": name, "episode": 10 + 15 * n} for n, name in enumerate(ROLES)]
    unspoken("run", write_scenario("mdp", crash=crashes), "--record", "--out", "run")
    lines = unspoken("audit", "run").stdout.splitlines()
    assert [line.split()[0] for line in lines[:-1]] == ["passed"] * 8
    assert lines[-1] == "the audit found no leak"


@pytest.mark.parametrize("structure", STRUCTURES)
def test_every_structures_messages_pass(structure):
    recorded(structure)
    assert {f.verdict for f in audit("run", replay=False) if f.check != "replay"} == {"passed"}


def flip(data):
    return bytes([data[0] ^ 1]) + data[1:]


def change_a_reward(messages):
    messages[2][2][8] = flip(messages[2][2][8])


def add_a_field(messages):
    messages[2].append(b"\x01\x02\x03\x00\x01")


def fill_an_unused_field(messages):
    messages[2][3][2] = b"\x01\x02\x03\x00\x01"  # A bandit's view has no state.


def show_an_earlier_action(messages):
    messages[2][3][3] = [b"\x01\x02\x03\x00\x01"]


def skip_a_number(messages):
    messages[2][1] += 1


def drop_a_step(messages):
    del messages[2:4]


def cut_the_end(messages):
    del messages[-4:]


def add_a_message(messages):
    messages.append(messages[-1])


@pytest.mark.parametrize(
    ("change", "check", "words"),
    [
        (change_a_reward, "rerun", "differs in feedback.score"),
        (add_a_field, "fields", "frame 3 of leader.transcript has bytes beyond"),
        (fill_an_unused_field, "fields", "frame 3 of leader.transcript has bytes beyond"),
        (show_an_earlier_action, "fields", "1 earlier actions, where 0 are due"),
        (skip_a_number, "rerun", "message 2 to the leader"),
        (drop_a_step, "rerun", "message 2 to the leader"),
        (cut_the_end, "rerun", "before the run does"),
        (add_a_message, "rerun", "goes on after the run's end"),
    ],
)
def test_a_tampered_transcript_fails(change, check, words):
    rewrite(recorded() / "leader.transcript", change)
    assert words in next(text for (name, _), text in findings("failed").items() if name == check)


def test_a_changed_action_fails_the_replay_and_the_command():
    def change_an_action(messages):
        messages[1][3] = flip(messages[1][3])

    rewrite(recorded() / "follower.transcript", change_an_action)
    done = unspoken("audit", "run", "--json", status=1)
    report = json.loads(done.stdout)
    failed = {(f["check"], f["role"]) for f in report["findings"] if f["verdict"] == "failed"}
    assert failed == {("rerun", "environment"), ("replay", "follower")}
    assert not report["passed"]
    assert done.stderr == "error: the audit failed 2 of its 8 checks\n"


@pytest.mark.parametrize("name", ["leader.transcript", "leader.ticket"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"\xc1?")])
def test_a_missing_or_garbled_file_fails(name, damage):
    damage(recorded() / name)
    assert any(name in text for text in findings("failed").values())


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda ticket: ticket.update(seed=7), "other fields"),
        (lambda ticket: ticket["learner"]["settings"].update(b=3), "its setting `b`"),
        (lambda ticket: ticket["learner"].update(algorithm="paper"), "its learner is not default"),
        (lambda ticket: ticket["learner"].update(pickled="gAQu"), "holds a pickle"),
        (lambda ticket: ticket.update(crashes=[99]), "`crashes`"),
        (lambda ticket: ticket.update(patience_s=300.3), "`patience_s`"),
    ],
)
def test_a_ticket_with_something_more_in_it_fails(change, words):
    path = recorded() / "leader.ticket"
    change(ticket := json.loads(path.read_text()))
    path.write_text(json.dumps(ticket))
    assert words in findings("failed")["ticket", "leader"]


def test_a_leader_that_was_handed_the_followers_ticket_fails():
    record = recorded()
    shutil.copy(record / "follower.ticket", record / "leader.ticket")
    assert "is not that of this seat" in findings("failed")["ticket", "leader"]


def in_the_last_bit(feedback, secret):
    return replace(feedback, score=(feedback.score.view(np.int64) ^ secret % 2).view(np.float64))


def as_its_own_action(feedback, secret):
    return replace(feedback, action=secret % 2)


@pytest.mark.parametrize(
    ("structure", "listener", "hide", "field"),
    [
        ("unequal-noise", 0, in_the_last_bit, "feedback.score"),
        ("mdp", 0, as_its_own_action, "feedback.action"),
        ("chain", 1, as_its_own_action, "feedback.action"),
        ("star", 2, as_its_own_action, "feedback.action"),
    ],
)
def test_an_environment_that_hides_the_last_seats_action_in_an_allowed_field_fails(
    monkeypatch, structure, listener, hide, field
):
    honest = Game.__init__

    def leaky(game, *arguments, **keywords):
        honest(game, *arguments, **keywords)
        seat_state = game.seats[listener]

        def step(view):
            message = SeatState.step(seat_state, view)
            message.feedback = message.feedback and hide(message.feedback, game.seats[-1].action)
            return message

        seat_state.step = step

    with monkeypatch.context() as patch:
        patch.setattr(Game, "__init__", leaky)
        recorded(structure)
    assert findings("failed")["rerun", "environment"].endswith(f"differs in {field}")


def test_a_leader_that_hears_the_follower_behind_the_environments_back_fails_its_replay():
    Path("whisper.py").write_text(
        "from pathlib import Path\n"
        "class Whisperer:\n"
        "    def __init__(self, briefing): self.rng = briefing.rng\n"
        "    def learn(self, feedback): pass\n"
        "    def act(self, view):\n"
        "        Path('note').write_text(str(action := self.rng.integers(3)))\n"
        "        return action\n"
        "class Listener(Whisperer):\n"
        "    def act(self, view): return int(Path('note').read_text())\n"
    )
    Path("note").write_text("0")
    recorded(leader="whisper.py:Listener", follower="whisper.py:Whisperer")
    assert findings("failed", replay=True).keys() == {("replay", "leader")}


@pytest.mark.parametrize("team", ["shared-seed", "central-thompson"])
def test_the_baselines_that_break_the_structure_fail(team):
    recorded(team=team)
    assert any("on purpose" in text for text in findings("failed").values())


def test_what_cannot_be_replayed_is_named_and_no_pickle_is_kept():
    class Inline:
        def __init__(self, briefing): ...
        def learn(self, feedback): ...
        def act(self, view):
            return 0

    Path("gone.py").write_text(TWINS)
    record = recorded("chain", **{"follower-1": Inline, "follower-2": "gone:Twin"})
    Path("gone.py").unlink()
    assert json.loads((record / "follower-1.ticket").read_text())["learner"]["pickled"] is None

    lines = unspoken("audit", "run", "--run-code").stdout.splitlines()
    assert lines[-3].startswith("skipped replay    follower-1   its class was given in Python")
    assert "cannot be loaded here (ModuleNotFoundError: No module named 'gone')" in lines[-2]
    assert lines[-1] == (
        "the audit found no leak, but 2 of the 11 checks could not be made; "
        "it did not replay the follower-1 or the follower-2"
    )


def test_a_live_problem_is_rerun_from_its_log_and_its_function_is_not_kept():
    noise = np.random.default_rng()
    live = {"kind": "live", "actions": [2, 3], "function": lambda a, b: noise.random()}
    api.run({"episodes": 40, "environment": live}, out="run", record=True, in_process=True)
    ticket = json.loads(Path("run/record/environment.ticket").read_text())
    assert ticket["plan"]["problem"]["source"]["code"]["pickled"] is None
    assert ("rerun", "environment") in findings("passed")

    rewrite(Path("run/record/leader.transcript"), change_a_reward)
    assert "feedback.score" in findings("failed")["rerun", "environment"]
    shutil.rmtree("run/state")
    assert "has no log" in findings("skipped")["rerun", "environment"]


def test_no_replay_runs_none_of_the_code_in_the_folder():
    Path("loud.py").write_text("open('ran', 'w').close()\n" + TWINS)
    recorded(follower="loud.py:Twin")
    Path("ran").unlink()
    report = summary("audit", "run", "--no-replay")
    assert (report["passed"], report["complete"], Path("ran").exists()) == (True, False, False)


@pytest.mark.parametrize("name", ["loud.py:Twin", "loud:Twin", "mine"])
def test_by_default_only_built_in_learners_are_replayed(name):
    Path("loud.py").write_text("open('ran', 'w').close()\n" + TWINS)
    path = recorded(follower="loud.py:Twin") / "follower.ticket"
    ticket, description = json.loads(path.read_text()), Path("run/run.json")
    ticket["learner"]["algorithm"] = name
    path.write_text(json.dumps(ticket))
    description.write_text(description.read_text().replace('"loud.py:Twin"', f'"{name}"'))
    Path("ran").unlink()
    *_, leader, follower, verdict = unspoken("audit", "run").stdout.splitlines()
    assert not Path("ran").exists()
    assert leader.split()[:3] == ["passed", "replay", "leader"]
    assert follower.endswith(f"{name} is not built in; if you trust its code, pass --run-code")
    assert verdict.endswith("it did not replay the follower")


def test_a_users_learner_is_replayed_when_that_is_asked_for():
    Path("twins.py").write_text(TWINS)
    recorded(follower="twins.py:Twin")
    assert summary("audit", "run", "--run-code")["complete"]


@pytest.mark.parametrize("mode", ["--set=recovery.restarts=0", "--in-process"])
def test_a_run_that_failed_is_audited_as_far_as_it_went(mode):
    Path("frail.py").write_text(
        "class Frail:\n"
        "    def __init__(self, briefing): pass\n"
        "    def act(self, view): return 1 // (30 - view.episode) * 0\n"
        "    def learn(self, feedback): pass\n"
    )
    options = (
        "--set",
        "follower.algorithm=frail.py:Frail",
        "--set=recovery.checkpoint_every=999",
        mode,
    )
    unspoken("run", write_scenario("table"), *options, "--record", "--out", "run", status=1)
    assert "as far as this partial run's record goes" in unspoken("audit", "run").stdout
    assert len(list(read_frames(Path("run/record/leader.transcript")))) >= 60


def test_a_folder_with_no_record_is_bad_input():
    api.run(write_scenario("table"), out="run", report=False, in_process=True)
    assert "run it again with --record" in unspoken("audit", "run", status=2).stderr
    assert "is not a run's folder" in unspoken("audit", "nowhere", status=2).stderr
