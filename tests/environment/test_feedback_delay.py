"""What delay and loss do to the feedback that a learner gets, and how the results count them."""

from dataclasses import replace

import numpy as np
import pytest

import unspoken
from recording_learner import NOTES, RecordingLearner

EPISODES, REPLICAS = 150, 8
MEANS = np.array([[0.1, 0.5], [0.9, 0.3]])


def undated(piece):
    """What a piece says of its step, whenever it came."""
    return replace(piece, released=piece.episode, delay=0)


def play(scenario="river", replicas=REPLICAS, **feedback):
    """Return the result, and for each replica the follower's feedback in order of arrival."""
    NOTES.clear()
    seats = dict.fromkeys(["leader", "follower"], RecordingLearner)
    keys = {"episodes": EPISODES, "replicas": replicas, "seed": 2, "feedback": feedback}
    result = unspoken.run(scenario, in_process=True, **seats, **keys)
    return result, [list(map(undated, pieces)) for pieces in NOTES["follower"]]


def test_a_fixed_delay_holds_back_exactly_the_last_episodes_of_that_seat():
    (_, prompt), (result, late) = play(), play(follower={"delay": 10})
    horizon = result.outcome.facts.horizon
    assert late == [pieces[: -10 * horizon] for pieces in prompt]
    assert len(NOTES["leader"][0]) == EPISODES * horizon
    pieces = EPISODES * REPLICAS * horizon
    assert result.summary()["incidents"] == {"delayed_feedback": {"follower": pieces}}


def test_a_random_delay_reorders_the_pieces_and_brings_each_once_unchanged():
    (_, prompt), (_, late) = play(), play(delay=[2, 9])
    for true, got in zip(prompt, late, strict=True):
        ordered = sorted(got, key=lambda piece: (piece.episode, piece.stage))
        assert ordered != got
        assert ordered == [piece for piece in true if piece.episode < EPISODES - 9 or piece in got]
        assert ordered[-1].episode < EPISODES - 2


def test_lost_feedback_is_counted_and_regret_stays_exact():
    table = {"environment": {"kind": "table", "means": MEANS}}
    (_, whole), (result, kept) = play(table), play(table, loss=0.3)
    lost = EPISODES * REPLICAS - sum(map(len, kept))
    assert lost == pytest.approx(0.3 * EPISODES * REPLICAS, rel=0.15)
    assert result.summary()["incidents"]["lost_feedback"]["follower"] == lost
    assert len({tuple(piece.episode for piece in got) for got in kept}) == REPLICAS
    gaps = [sum(0.9 - MEANS[piece.leader_action, piece.action] for piece in got) for got in whole]
    assert result.regret == pytest.approx(gaps)


def test_a_replicas_luck_does_not_depend_on_how_many_there_are():
    faults = {"delay": [0, 5], "loss": 0.2, "miss": 0.2}
    assert play(replicas=2, **faults)[1] == play(**faults)[1][:2]
