from dataclasses import astuple

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unspoken_protocol.codec import Codec
from unspoken_protocol.contract import Briefing, Feedback, View
from unspoken_protocol.messages import End, Failure, Hello, Reply, Save, Start, Step
from unspoken_runtime.errors import ProtocolError

COUNTS = st.sampled_from([1, 2, 128, 129, 2**15, 2**15 + 1, 10**6])
BRIEFINGS = st.builds(
    Briefing,
    key=st.just(""),
    actions=COUNTS,
    above=st.lists(COUNTS, max_size=3).map(tuple),
    states=COUNTS,
    horizon=st.integers(1, 4),
    episodes=st.just(9),
    replicas=st.integers(1, 200),
    noise=st.sampled_from(["bernoulli", "gaussian"]),
    max_delay=st.sampled_from([0, 3, 500]),
    lossy=st.booleans(),
    misses=st.booleans(),
)
PLAIN = Briefing(key="", actions=3, episodes=9, replicas=2)


def random_step(briefing, rng):
    def column(limit, count, least=0):
        return rng.choice([least, limit - 1, rng.integers(least, limit)], count)

    def earlier(count):
        above = enumerate(briefing.above)
        return tuple(column(size, count, -(briefing.misses and not at)) for at, size in above)

    replicas = briefing.replicas
    pieces = replicas if briefing.punctual else rng.integers(3 * replicas)
    feedback = Feedback(
        8,
        briefing.horizon - 1,
        np.arange(pieces) if briefing.punctual else column(replicas, pieces),
        column(briefing.max_delay + 1, pieces),
        column(briefing.states, pieces),
        earlier(pieces),
        column(briefing.actions, pieces),
        column(2, pieces).astype(float) if briefing.binary else rng.normal(size=pieces),
        column(briefing.states, pieces),
    )
    return Step(7, feedback, View(3, 0, column(briefing.states, replicas), earlier(replicas)))


@given(BRIEFINGS, st.integers(0, 1000))
def test_a_step_comes_out_as_it_went_in(briefing, seed):
    codec, step = Codec(briefing), random_step(briefing, np.random.default_rng(seed))
    decoded = codec.decode_to_agent(codec.encode(step))
    assert decoded.number == 7
    np.testing.assert_equal(astuple(decoded.feedback), astuple(step.feedback))
    np.testing.assert_equal(astuple(decoded.view), astuple(step.view))


@given(BRIEFINGS)
def test_a_reply_comes_out_as_it_went_in(briefing):
    codec, actions = Codec(briefing), np.full(briefing.replicas, briefing.actions - 1)
    reply = codec.decode_to_environment(codec.encode(Reply(4, 2, actions)))
    assert (reply.number, reply.session, reply.actions.tolist()) == (4, 2, actions.tolist())


def test_messages_without_arrays_come_out_as_they_went_in():
    codec = Codec(PLAIN)
    for message in (Start(1, 2, 3), Save(4, 5), End(True)):
        assert codec.decode_to_agent(codec.encode(message)) == message
    for message in (Hello(1, "token", 0), Failure("why", False)):
        assert codec.decode_to_environment(codec.encode(message)) == message


@given(BRIEFINGS, st.integers(0, 1000))
def test_a_damaged_step_is_refused_or_still_within_bounds(briefing, seed):
    codec, rng = Codec(briefing), np.random.default_rng(seed)
    frame = bytearray(codec.encode(random_step(briefing, rng)))
    frame[rng.integers(len(frame))] = rng.integers(256)
    try:
        step = codec.decode_to_agent(bytes(frame))
    except ProtocolError:
        return
    feedback = step.feedback
    assert np.all((feedback.action >= 0) & (feedback.action < briefing.actions))
    assert np.all((feedback.replica >= 0) & (feedback.replica < briefing.replicas))
    assert np.all((step.view.state >= 0) & (step.view.state < briefing.states))
    assert np.isfinite(feedback.score).all()


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (["reply", 1, 1, b"\x00\x03"], "action 3, which is outside 0 to 2"),
        (["reply", 1, 1, b"\xff\x00"], "action -1"),
        (["reply", 1, 1, b"\x00"], "1 bytes of actions, where 2 are due"),
        (["reply", 1, 1, [0, 1]], "malformed"),
        (["step", 1, None, None], "malformed"),
        ({"reply": 1}, "malformed"),
    ],
)
def test_a_bad_reply_is_refused_with_its_cause(message, cause):
    with pytest.raises(ProtocolError, match=cause):
        Codec(PLAIN).decode_to_environment(msgpack.packb(message))
