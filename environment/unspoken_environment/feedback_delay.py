"""Delays and loses a seat's feedback, piece by piece, from each replica's own stream."""

import numpy as np

from unspoken_protocol.contract import Feedback
from unspoken_protocol.draws import integer, uniform
from unspoken_protocol.seats import Seat
from unspoken_runtime.arrays import Ints, Streams
from unspoken_runtime.kernels import kernel
from unspoken_runtime.stateful import Stateful

_NONE = -1


class FeedbackDelay(Stateful):
    """Holds the last `max_delay + 1` episodes in a ring, and a queue for each step to come."""

    def __init__(self, seat: Seat, streams: Streams) -> None:
        briefing = seat.briefing
        self._seat, self._slots, self._replicas = seat, briefing.max_delay + 1, briefing.replicas
        places = self._slots * self._replicas
        self.streams = streams
        self.integers = np.zeros((briefing.horizon, 3 + len(briefing.above), places), np.int32)
        self.scores = np.zeros((briefing.horizon, places))
        self.following = np.zeros((briefing.horizon, places), np.int64)
        self.ends = np.full((briefing.horizon, self._slots, 2), _NONE)
        self.lost = self.late = 0
        self._due = np.empty((3, places), np.int64)
        _queue_and_release(
            streams[:0], 0, 0, 0.0, self.following[0], self.ends[0], self._due
        )  # Compiles.

    def exchange(self, fresh: Feedback, all_lost: bool) -> Feedback:
        """Take in a step's feedback, and return the pieces that are due now."""
        stage, slot, seat = fresh.stage, fresh.released % self._slots, self._seat
        own = slice(slot * self._replicas, (slot + 1) * self._replicas)
        columns = (fresh.state, fresh.action, fresh.next_state, *fresh.earlier_actions)
        for row, column in zip(self.integers[stage], columns, strict=True):
            row[own] = column
        self.scores[stage, own] = fresh.score
        lost, late, count = _queue_and_release(
            self.streams,
            slot,
            seat.min_delay,
            1.0 if all_lost else seat.loss,
            self.following[stage],
            self.ends[stage],
            self._due,
        )
        self.lost += lost
        self.late += late
        due, replica, delay = self._due[:, :count].copy()
        state, action, next_state, *earlier = (
            self.integers[stage].take(due, axis=1).astype(np.int64)
        )
        score = self.scores[stage].take(due)
        return Feedback(
            fresh.released, stage, replica, delay, state, tuple(earlier), action, score, next_state
        )


@kernel
def _queue_and_release(
    streams: Streams, slot: int, min_delay: int, loss: float, following: Ints, ends: Ints, due: Ints
) -> tuple[int, int, int]:
    """Queue this slot's pieces, empty its own queue into `due`, and count lost, late and due.

    The rows of `due` get each piece, its replica and its delay.
    A queue is a linked list: `ends[slot]` has its first and last piece, `following` the links.
    """
    slots, lost, late, count = len(ends), 0, 0, 0
    for replica in range(len(streams)):
        delay = min_delay + integer(streams, replica, slots - min_delay)
        if uniform(streams, replica) < loss:
            lost += 1
            continue
        late += delay > 0
        piece, queue = slot * len(streams) + replica, slot + delay
        queue -= slots * (queue >= slots)
        following[piece] = _NONE
        if ends[queue, 0] == _NONE:
            ends[queue, 0] = piece
        else:
            following[ends[queue, 1]] = piece
        ends[queue, 1] = piece
    piece, ends[slot, 0] = ends[slot, 0], _NONE
    while piece != _NONE:
        origin = np.int64(np.uint64(piece) // np.uint64(len(streams)))
        due[0, count], due[1, count] = piece, piece - origin * len(streams)
        due[2, count] = slot - origin + slots * (origin > slot)
        piece, count = following[piece], count + 1
    return lost, late, count
