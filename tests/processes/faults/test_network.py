import pytest

import unspoken

BAD = {"drop": 0.2, "duplicate": 0.1, "latency_ms": 0.5, "jitter_ms": 0.5}
EVERY_STRUCTURE = [
    "pair",
    *(
        pytest.param(name, marks=pytest.mark.slow)
        for name in ("star", "chain", "mdp", "general-sum")
    ),
]


@pytest.mark.parametrize("problem", EVERY_STRUCTURE)
def test_drops_duplicates_jitter_and_a_crash_of_every_role_change_nothing(slow_run, problem):
    crashes = [("follower", 9), ("leader", 21), ("environment", 33)]
    file = slow_run.write(
        problem,
        episodes=50,
        network=BAD,
        feedback={"delay": [0, 7], "loss": 0.1, "miss": 0.1},
        crash=[{"role": role, "episode": episode} for role, episode in crashes],
    )
    result, clean = unspoken.run(file), slow_run.clean()
    assert result.digests == clean.digests
    assert result.regret.tolist() == clean.regret.tolist()

    incidents, seats = result.summary()["incidents"], set(result.description.learners)
    assert incidents["restarts"] == dict.fromkeys({"environment", *seats}, 1)
    for kind in ("dropped_messages", "duplicated_messages", "retransmissions"):
        assert set(incidents[kind]) == seats
    for kind in ("lost_feedback", "delayed_feedback", "missed_leader_actions"):
        assert incidents[kind] == clean.summary()["incidents"][kind]


def test_a_step_takes_at_least_the_injected_round_trips_and_an_outage_is_outlasted(slow_run):
    outage = {"at_s": 0.1, "for_s": 0.7}
    network = {"leader": {"latency_ms": 2}, "follower": {"latency_ms": 8, "outages": [outage]}}
    result = unspoken.run(slow_run.write(episodes=30, network=network))
    assert result.step_latency_ms(0.01) > 0.98 * 2 * (2 + 8)
    assert result.step_latency_ms(1.0) > 600
    assert list(result.summary()["incidents"]["dropped_messages"]) == ["follower"]
    assert result.digests == slow_run.clean().digests


@pytest.mark.slow
def test_a_link_that_never_heals_ends_the_run_with_partial_results(slow_run):
    network = {"latency_ms": 1, "follower": {"outages": [{"at_s": 0.5, "for_s": 1e6}]}}
    file = slow_run.write(network=network, recovery={"patience_s": 10})
    with pytest.raises(unspoken.RunError, match=r"follower .* stopped answering.* after 10 s"):
        unspoken.run(file, out=slow_run.out)
    assert unspoken.load(slow_run.out).summary()["partial"]
