import re

import pytest

from environment.transport import schedules
from unspoken_protocol.channel import Channel, RoundTrips
from unspoken_protocol.inbox import Inbox


def test_a_thousand_fault_schedules_give_the_clean_digests():
    happened = schedules.play_all(range(1000))
    assert len(happened) == 5
    assert min(happened.values()) > 500


def test_a_start_that_outlives_its_process_and_its_checkpoint_does_no_harm():
    assert schedules.play(51144)["agent_restarts"] == 6


def test_a_seed_replays_its_schedule():
    assert [schedules.play(seed) for seed in range(20)] == list(map(schedules.play, range(20)))


@pytest.mark.parametrize(
    ("owner", "method", "broken"),
    [
        (Inbox, "_repeat", lambda self, number: None),
        (RoundTrips, "longer", lambda self, timeout: 1e9),
        (Channel, "has_applied", lambda self, number: True),
    ],
)
def test_a_broken_protocol_is_caught_with_the_seed_that_replays_it(
    monkeypatch, owner, method, broken
):
    monkeypatch.setattr(owner, method, broken)
    with pytest.raises(AssertionError, match="replay it with") as caught:
        schedules.play_all(range(1000))
    seed = int(re.search(r"--first (\d+)", str(caught.value))[1])
    with pytest.raises(AssertionError, match=f"schedule {seed} failed"):
        schedules.play_all([seed])
