"""One link's two ends, with every delivery, loss and death chosen by hypothesis."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from unspoken_protocol.channel import Channel, RoundTrips
from unspoken_protocol.codec import Codec
from unspoken_protocol.contract import Briefing, View
from unspoken_protocol.inbox import HELLO_EVERY, Inbox
from unspoken_protocol.messages import VERSION, WINDOW, Hello, Reply, Save, Start, Step
from unspoken_runtime.errors import ProtocolError

CODEC = Codec(Briefing(key="", actions=100, episodes=10**6, replicas=1))
VIEW = View(0, 0, np.zeros(1, np.int64), ())


def open_channel():
    channel = Channel(CODEC, 0, 0, RoundTrips(0.001))
    channel.greet(Hello(VERSION, "first", 0))
    channel.outgoing(0.0)
    channel.acknowledge(Reply(0, 1, None), 0.0)
    return channel


class Link(RuleBasedStateMachine):
    """Questions need not wait for answers, as with a deadline. An answer names its question."""

    def __init__(self):
        super().__init__()
        self.channel = Channel(CODEC, 0, 0, RoundTrips(0.001))
        self.down, self.up = [], []
        self.now, self.lives = 0.0, 0
        self.number, self.question, self.save = 0, None, None
        self.restart_the_agent()

    def apply(self, message):
        if not isinstance(message, Start):
            assert message.number == self.applied + 1
        self.applied = message.number
        return np.array([message.number % 100]) if getattr(message, "view", None) else None

    def post(self, message):
        self.number = message.number
        self.channel.post(message)
        self.down += self.channel.outgoing(self.now)

    @rule(silent=st.sampled_from([0, 0, 1, 2]), questions=st.sampled_from([1, 1, 1, WINDOW + 3]))
    def ask(self, silent, questions):
        for view in [None] * silent + [VIEW] * questions:
            self.post(Step(self.number + 1, None, view))
        self.question = self.number

    @precondition(lambda self: self.save is None)
    @rule()
    def ask_to_save(self):
        self.post(Save(self.number + 1, self.number + 1))
        self.question, self.save = None, self.number

    @precondition(lambda self: self.save and self.channel.has_applied(self.save))
    @rule()
    def commit(self):
        self.channel.forget_up_to(self.save, self.save)
        self.save = None

    @precondition(lambda self: self.down or self.up)
    @rule(which=st.integers(0, 200), upward=st.booleans(), copies=st.sampled_from([1, 1, 0, 2]))
    def deliver(self, which, upward, copies):
        """Deliver any frame, or lose it, or deliver it and keep a copy for later."""
        flying = self.up if self.up and (upward or not self.down) else self.down
        frame = flying[which % len(flying)] if copies == 2 else flying.pop(which % len(flying))
        if copies:
            (self.to_environment if flying is self.up else self.to_agent)(frame)

    def to_agent(self, frame):
        if reply := self.inbox.receive(CODEC.decode_to_agent(frame)):
            self.up.append(reply)

    def to_environment(self, message):
        if isinstance(message, Hello):
            self.channel.greet(message)
        else:
            self.channel.acknowledge(message, self.now)
        self.down += self.channel.outgoing(self.now)

    @rule()
    def let_time_pass(self):
        self.now += HELLO_EVERY
        if self.now >= self.channel.due:
            self.down += self.channel.overdue(self.now)
        if hello := self.inbox.hello(self.now):
            self.up.append(hello)

    @rule()
    def restart_the_agent(self):
        self.lives += 1
        self.inbox, self.applied = Inbox(self.apply, str(self.lives)), None
        self.up.append(self.inbox.hello(self.now))

    @rule()
    def heal(self):
        """Whatever went before, a sound network brings the answer."""
        for _ in range(20):
            while self.down or self.up:
                self.deliver(0, upward=False, copies=1)
            if self.channel.answered:
                return
            self.let_time_pass()
        raise AssertionError("the link is stuck")

    @invariant()
    def an_answer_belongs_to_the_last_question(self):
        if self.channel.answered and self.question:
            assert self.channel.actions.tolist() == [self.question % 100]

    def teardown(self):
        self.heal()


TestLink = Link.TestCase
TestLink.settings = settings(max_examples=150, stateful_step_count=50)


@given(st.permutations([*range(1, 12), *range(1, 12, 2)]))
def test_an_inbox_applies_shuffled_and_repeated_messages_once_in_order(arrivals):
    applied = []
    inbox = Inbox(lambda message: applied.append(message.number), "token")
    inbox.receive(Start(0, inbox.hello(0.0).session + 1, 0))
    for number in arrivals:
        inbox.receive(Step(number, None, None))
    assert applied == list(range(12))


@given(st.permutations(["earlier", "later"]))
def test_a_process_obeys_no_start_that_was_meant_for_another(tokens):
    channel, obeyed = Channel(CODEC, 0, 0, RoundTrips(0.001)), []
    inboxes, starts = [Inbox(obeyed.append, token) for token in tokens], []
    for inbox in inboxes:
        channel.greet(inbox.hello(0.0))
        starts += map(CODEC.decode_to_agent, channel.outgoing(0.0))
    for start in starts:
        inboxes[1].receive(start)
    assert obeyed == starts[1:]


def test_no_more_than_a_window_of_messages_is_on_its_way():
    channel = open_channel()
    for number in range(1, 3 * WINDOW):
        channel.post(Step(number, None, VIEW))
    assert len(channel.outgoing(0.0)) == len(channel.overdue(1.0)) == WINDOW


def test_a_new_process_is_sent_only_what_came_after_the_checkpoint():
    channel = open_channel()
    for message in (Step(1, None, None), Save(2, 7), Step(3, None, VIEW)):
        channel.post(message)
    channel.acknowledge(Reply(2, 1, None), 0.0)
    channel.forget_up_to(7, 2)
    channel.greet(Hello(VERSION, "second", 0))
    assert list(map(CODEC.decode_to_agent, channel.outgoing(0.0))) == [Start(2, 2, 7)]
    channel.acknowledge(Reply(2, 2, None), 0.0)
    assert [CODEC.decode_to_agent(frame).number for frame in channel.outgoing(0.0)] == [3]


@pytest.mark.parametrize("round_trip", [0.002, 0.05, 0.8])
def test_the_wait_before_a_retransmission_follows_the_round_trip(round_trip):
    channel, now = open_channel(), 0.0
    for number in range(1, 100):
        channel.post(Step(number, None, VIEW))
        channel.outgoing(now)
        wait, now = channel.due - now, now + round_trip
        while channel.due < now:
            channel.overdue(channel.due)
        channel.acknowledge(Reply(number, 1, VIEW.state), now)
    assert round_trip < wait < 2 * round_trip


@pytest.mark.parametrize(
    ("reply", "words"),
    [(Reply(2, 1, VIEW.state), "out of turn"), (Reply(1, 1, None), "no actions")],
)
def test_a_reply_that_answers_nothing_is_refused(reply, words):
    channel = open_channel()
    channel.post(Step(1, None, VIEW))
    with pytest.raises(ProtocolError, match=words):
        channel.acknowledge(reply, 0.0)
