"""Followers that bring about the same rewards and states look the same from above and beside."""

from pathlib import Path

import pytest

import unspoken as api
from structures import STRUCTURES, write_scenario
from wire import ended, role, seated, tickets

STEADY = {"algorithm": "twins.py:Twin"}
FICKLE = {**STEADY, "fickle": True}
OTHER_REWARDS = {**STEADY, "shift": 1}


def transcripts(structure, out, **keys):
    scenario = write_scenario(structure, **{"follower": STEADY, **keys})
    api.run(scenario, out=out, record=True, report=False, in_process=True)
    return {path.stem: path.read_bytes() for path in Path(out).glob("record/*.transcript")}


def unchanged(one, other):
    return {seat for seat in one if one[seat] == other[seat]}


@pytest.mark.parametrize("structure", STRUCTURES)
def test_the_leaders_messages_change_with_the_rewards_and_with_nothing_else(structure):
    steady = transcripts(structure, "steady")
    assert unchanged(steady, transcripts(structure, "fickle", follower=FICKLE)) == {"leader"}
    assert unchanged(steady, transcripts(structure, "other", follower=OTHER_REWARDS)) == set()


@pytest.mark.parametrize(
    ("structure", "seat", "learner", "unaware"),
    [
        ("chain", "follower-2", FICKLE, {"leader", "follower-1"}),
        ("star", "follower-2", FICKLE, {"leader", "follower-1", "follower-3"}),
        ("star", "follower-1", OTHER_REWARDS, {"follower-2", "follower-3"}),
    ],
)
def test_nothing_travels_up_a_chain_or_across_a_star(structure, seat, learner, unaware):
    leader = {"algorithm": "random"}  # One that learns would pass the average on, in its action.
    steady = transcripts(structure, "steady", leader=leader)
    changed = transcripts(structure, "changed", leader=leader, **{seat: learner})
    assert unchanged(steady, changed) == unaware


def test_the_followers_own_rewards_and_feedback_leave_no_trace_in_the_leaders_messages():
    plain = transcripts("general-sum", "plain")
    game = {**STRUCTURES["general-sum"]["environment"], "follower_means": [[0.5] * 4] * 3}
    feedback = {"follower": {"delay": [1, 9], "loss": 0.5, "noise": "gaussian", "sigma": 2.0}}
    changed = transcripts("general-sum", "changed", environment=game, feedback=feedback)
    assert unchanged(plain, changed) == {"leader"}


def test_a_follower_gets_nothing_of_the_leaders_but_its_action():
    Path("same.py").write_text(
        "class Same:\n"
        "    def __init__(self, briefing, draws): self.rng, self.draws = briefing.rng, draws\n"
        "    def act(self, view): return 1\n"
        "    def learn(self, feedback): self.rng.random(self.draws)\n"
    )
    one = transcripts("table", "one", leader={"algorithm": "same.py:Same", "draws": 0})
    feedback = {"leader": {"delay": 4, "loss": 0.5}}
    other = transcripts(
        "table", "other", leader={"algorithm": "same.py:Same", "draws": 9}, feedback=feedback
    )
    assert unchanged(one, other) == {"follower"}


def frames_on_the_leaders_socket(out, crashes=0, **keys):
    issued = tickets(write_scenario("mdp", episodes=12, **keys), out=out)
    with role(issued["environment"]) as environment, seated(issued["leader"]) as leader:
        with role(issued["follower"]) as follower:
            leader.join()
            while crashes and follower.poll() is None:
                if leader.link.poll(50):
                    leader.answer(leader.receive())
            if not crashes:
                return play_out(leader, environment)
        with role(issued["follower"]):
            return play_out(leader, environment)


def play_out(leader, environment):
    while (message := leader.receive())[0] != "end":
        leader.answer(message)
    ended(environment)
    return leader.frames


def test_on_the_wire_a_fickle_follower_that_crashes_on_a_bad_link_looks_like_a_steady_one():
    steady = frames_on_the_leaders_socket("steady", follower=STEADY)
    troubled = frames_on_the_leaders_socket(
        "troubled",
        crashes=1,
        follower=FICKLE,
        crash=[{"role": "follower", "episode": 7}],
        network={"follower": {"drop": 0.2, "duplicate": 0.2, "jitter_ms": 1}},
    )
    assert len(steady) > 36
    assert steady == troubled
