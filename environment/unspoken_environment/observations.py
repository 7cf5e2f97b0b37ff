"""What a seat fails to see of one replica's steps: the leader's action, or each stage's reward."""

from unspoken_environment.worlds.world import Setup
from unspoken_protocol.contract import MISSED
from unspoken_protocol.seats import Seat
from unspoken_runtime.compiled.attributes import Compiled


class Observations(Compiled):
    fixed = ("_has_stages",)

    def __init__(self, seat: Seat, setup: Setup) -> None:
        briefing = seat.briefing
        self.rng = setup.stream(f"misses/{seat.name}", used=seat.miss > 0)
        self.misses, self.total = 0, 0.0
        self.scratch = ("total",) if seat.miss else ("total", "rng", "misses")
        self._miss, self._totals_only = float(seat.miss), briefing.totals_only
        self._has_stages = not briefing.is_bandit
        self._last_stage, self._zero = briefing.horizon - 1, -briefing.range[0] / briefing.span

    def leader_action(self, action: int) -> int:
        if self._miss > 0 and self.rng.random() < self._miss:
            self.misses += 1
            return MISSED
        return action

    def score(self, score: float, stage: int) -> float:
        """With totals only: the score of a zero reward until the last stage, then the total's."""
        if not (self._has_stages and self._totals_only):
            return score
        self.total = (self.total if stage else self._zero) + score - self._zero
        return self.total if stage == self._last_stage else self._zero
