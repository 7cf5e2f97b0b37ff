"""Delays and loses a seat's feedback, piece by piece, from each replica's own stream."""

from typing import NamedTuple

import numpy as np

from unspoken_environment.worlds.world import Setup
from unspoken_protocol.contract import Feedback
from unspoken_protocol.seats import Seat
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.compiled.attributes import Compiled
from unspoken_runtime.compiled.replicas import Replicas
from unspoken_runtime.kernels import kernel, seldom
from unspoken_runtime.stateful import Stateful

STATE, ACTION, NEXT_STATE, EARLIER = range(4)
"""The fields of `Queues.moves`. The earlier actions fill the rest."""
FIRST, LAST, LENGTH = range(3)
"""The fields of `Queues.ends`."""


class Piece(NamedTuple):
    """What came of one step in one replica, but for the earlier actions."""

    delay: int
    state: int
    action: int
    score: float
    next_state: int


class Queues(Compiled):
    """One replica's feedback on its way. Arrays are `[stage, slot]`, with a slot for each episode.

    The slots form a ring of the last `max_delay + 1` episodes. Each also heads the queue of what is
    due in its episode: a linked list of slots, with its `ends` and its links in `following`.
    """

    def __init__(self, seat: Seat, setup: Setup) -> None:
        briefing, used = seat.briefing, not seat.briefing.punctual
        shape = briefing.horizon * used, briefing.max_delay + 1
        self.rng = setup.stream(f"feedback/{seat.name}", used)
        self.moves = np.zeros((*shape, EARLIER + len(briefing.above)), np.int32)
        self.scores = np.zeros(shape)
        self.following, self.ends = np.zeros(shape, np.int32), np.zeros((*shape, 3), np.int32)
        self.lost = self.late = 0
        self.scratch = () if used else tuple(vars(self))
        self._min_delay, self._loss = seat.min_delay, float(seat.loss)

    def slot_of(self, episode: int) -> int:
        return episode % int(self.scores.shape[1])

    @seldom
    def put(self, stage: int, slot: int, piece: Piece, earlier: Ints, lost: bool) -> int:
        """Take in the piece of this slot's episode, and return how many pieces are due now."""
        slots = self.scores.shape[1]
        delay = self._min_delay + self.rng.integers(slots - self._min_delay)
        if self.rng.random() < self._loss or lost:
            self.lost += 1
        else:
            self.late += delay > 0
            moves, self.scores[stage, slot] = self.moves[stage, slot], piece.score
            moves[STATE], moves[ACTION] = piece.state, piece.action
            moves[NEXT_STATE] = piece.next_state
            for level in range(len(moves) - EARLIER):
                moves[EARLIER + level] = earlier[level]
            ends = self.ends[stage, slot + delay - slots * (slot + delay >= slots)]
            if ends[LENGTH]:
                self.following[stage, ends[LAST]] = slot
            else:
                ends[FIRST] = slot
            ends[LAST], ends[LENGTH] = slot, ends[LENGTH] + 1
        return int(self.ends[stage, slot, LENGTH])

    @seldom
    def take(self, stage: int, slot: int, earlier: Ints) -> Piece:
        """Release the oldest piece that is due, and write its earlier actions into `earlier`."""
        ends = self.ends[stage, slot]
        origin = ends[FIRST]
        ends[FIRST], ends[LENGTH] = self.following[stage, origin], ends[LENGTH] - 1
        moves = self.moves[stage, origin]
        for level in range(len(moves) - EARLIER):
            earlier[level] = moves[EARLIER + level]
        delay = slot - origin + self.scores.shape[1] * (origin > slot)
        state, action, after = moves[STATE] + 0, moves[ACTION] + 0, moves[NEXT_STATE] + 0
        return Piece(delay, state, action, self.scores[stage, origin], after)


class FeedbackDelay(Stateful):
    """The queues of all replicas, for a seat that gets its feedback in batches."""

    def __init__(self, seat: Seat, setup: Setup) -> None:
        self.queues = Replicas(Queues(seat, setup), seat.briefing.replicas)
        self._used = not seat.briefing.punctual
        self._varies = seat.min_delay < seat.briefing.max_delay

    @property
    def lost(self) -> int:
        return int(self.queues.lost.sum()) if self._used else 0

    @property
    def late(self) -> int:
        return int(self.queues.late.sum()) if self._used else 0

    def compile(self) -> None:
        none = np.zeros(0, np.int64)
        self.exchange(Feedback(0, 0, none, none, none, (), none, np.zeros(0), none), False)

    def exchange(self, fresh: Feedback, all_lost: bool) -> Feedback:
        """Take in a step's feedback, and return the pieces that are due now, the oldest first."""
        when = self.queues, fresh.released, fresh.stage
        moves = np.stack([fresh.state, fresh.action, fresh.next_state, *fresh.earlier_actions], 1)
        lengths = np.empty(len(moves), np.int64)
        count = _put(*when, moves, fresh.score, all_lost, lengths)
        due, score = np.empty((count, 2 + moves.shape[1]), np.int64), np.empty(count)
        _take(*when, lengths, due, score)
        if self._varies:
            order = np.argsort(-due[:, 1], kind="stable")
            due, score = due[order], score[order]
        replica, delay, state, action, next_state, *earlier = due.T.copy()
        return Feedback(*when[1:], replica, delay, state, tuple(earlier), action, score, next_state)


@kernel
def _put(
    queues: Replicas[Queues],
    episode: int,
    stage: int,
    moves: Ints,
    scores: Floats,
    lost: bool,
    lengths: Ints,
) -> int:
    """`moves` is `[replica, field]`. Count what is due, in each replica and in all."""
    slot, count = queues[0].slot_of(episode), 0
    for replica in range(len(moves)):
        own = moves[replica]
        piece = Piece(0, own[STATE], own[ACTION], scores[replica], own[NEXT_STATE])
        lengths[replica] = queues[replica].put(stage, slot, piece, own[EARLIER:], lost)
        count += lengths[replica]
    return count


@kernel
def _take(
    queues: Replicas[Queues], episode: int, stage: int, lengths: Ints, due: Ints, scores: Floats
) -> None:
    """Each row of `due` gets a piece's replica and delay, and then the fields of its moves."""
    slot, count = queues[0].slot_of(episode), 0
    for replica in range(len(lengths)):
        for _ in range(lengths[replica]):
            row, moves = due[count], due[count, 2:]
            piece = queues[replica].take(stage, slot, moves[EARLIER:])
            row[0], row[1], scores[count] = replica, piece.delay, piece.score
            moves[STATE], moves[ACTION] = piece.state, piece.action
            moves[NEXT_STATE] = piece.next_state
            count += 1
