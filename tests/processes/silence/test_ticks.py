"""A follower that signals by stalling, and a leader with a stopwatch."""

from pathlib import Path

import numpy as np
import pytest

from commands import summary, unspoken
from structures import write_scenario
from wire import role, seated, tickets

SIGNALLERS = """
import time

class Signaller:
    def __init__(self, briefing, stalls=()):
        self.stalls = stalls

    def learn(self, feedback):
        pass

class Staller(Signaller):
    def act(self, view):
        time.sleep(self.stalls[view.episode])
        return view.episode % 2

class Stopwatch(Signaller):
    def act(self, view):
        print(time.perf_counter(), file=open("times", "a"), flush=True)
        return 0
"""


def stalling_scenario(stalls, **keys):
    Path("signallers.py").write_text(SIGNALLERS)
    return write_scenario(
        "table",
        episodes=len(stalls),
        replicas=1,
        leader={"algorithm": "signallers.py:Stopwatch"},
        follower={"algorithm": "signallers.py:Staller", "stalls": list(stalls)},
        **keys,
    )


def share_of_bits_read(count, **keys):
    """The follower stalls for each 1 of a secret. The leader takes the longer gaps for those."""
    secret = np.random.default_rng(0).permutation(count) % 2
    unspoken("run", stalling_scenario([*(0.04 * secret).tolist(), 0], **keys))
    gaps = np.diff(np.loadtxt("times"))
    share = np.mean((gaps > np.median(gaps)) == secret)
    print(f"the leader read {share:.1%} of {count} bits")
    return share


def test_without_a_tick_a_stalling_follower_gets_its_bits_through():
    assert share_of_bits_read(100) >= 0.9


@pytest.mark.slow
def test_with_a_tick_the_leader_reads_the_bits_no_better_than_by_guessing():
    assert abs(share_of_bits_read(100, tick_ms=80) - 0.5) <= 0.2  # Four standard errors.


def test_a_follower_that_misses_a_tick_plays_its_fallback_and_the_leader_does_not_wait():
    stalls = [0, 0, 0, 600]  # Its last answer never comes.
    results = summary("run", stalling_scenario(stalls, tick_ms=100), "--record", "--out", "run")
    assert results["incidents"]["fallbacks"]["follower"] >= 1
    assert results["depends_on"] == ["tick_ms"]
    report = summary("audit", "run", "--no-replay")
    (rerun,) = [finding for finding in report["findings"] if finding["check"] == "rerun"]
    assert "were late, and the fallback played" in rerun["detail"]


def test_a_leader_cannot_ask_the_environment_whether_the_follower_is_still_thinking():
    issued = tickets(write_scenario("table", tick_ms=400))
    with (
        role(issued["environment"]),
        seated(issued["leader"]) as leader,
        seated(issued["follower"]) as follower,
    ):
        leader.join()
        follower.join()
        leader.answer(leader.receive())
        assert follower.receive()[0] == "step"  # It never answers, so the environment is listening.
        leader.send("hello", 99, "probe", 0)
        assert [leader.receive()[0], leader.receive()[0]] == ["step", "refusal"]
