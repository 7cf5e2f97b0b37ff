"""Holds the steps whose feedback arrives together, until the last of them has come."""

from typing import NamedTuple

import numpy as np

from unspoken_protocol.contract import Briefing
from unspoken_runtime.compiled.attributes import Compiled

STATE, PREFIX, ACTION, NEXT_STATE = range(4)


class Step(NamedTuple):
    state: int
    prefix: int
    action: int
    next_state: int
    score: float


class Steps(Compiled):
    """There are `count` *pieces* of one stage, or of every stage once episode totals are split."""

    def __init__(self, briefing: Briefing) -> None:
        stages, most = briefing.horizon if briefing.totals_only else 1, briefing.max_delay + 1
        self.moves = np.zeros((stages, most, 4), np.int64)
        self.scores = np.zeros((stages, most))
        self.episodes = np.zeros(most, np.int64)
        self.count = 0

    def put(self, stage: int, piece: int, step: Step) -> None:
        row = min(stage, len(self.scores) - 1)
        moves = self.moves[row, piece]
        moves[STATE], moves[PREFIX], moves[ACTION], moves[NEXT_STATE] = step[:4]
        self.scores[row, piece] = step.score

    def get(self, stage: int, piece: int) -> Step:
        row = min(stage, len(self.scores) - 1)
        moves, score = self.moves[row, piece], self.scores[row, piece]
        return Step(moves[STATE], moves[PREFIX], moves[ACTION], moves[NEXT_STATE], score)
