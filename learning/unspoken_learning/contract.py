"""What a learner must do, in its batch form: one object plays one seat in every replica.

A learner is built as `Learner(briefing, **settings)`. In each step the seat calls `act` once,
and `learn` once for each `Feedback` that arrives, always before the next `act`.

- A replica's moves depend only on its own feedback and its own stream (`briefing.streams()` or
  `briefing.generators()`), never on the other replicas or on how many there are.
- `briefing.context(earlier_actions, count)` numbers what the seat saw, and
  `briefing.allowed[context]` masks the actions on offer there.
- Feedback may be late or lost, and names its own state and action: learn from those.
- A learner changes no array that it is given, and none that it has returned.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

from unspoken_protocol.arrays import Ints
from unspoken_protocol.messages import Feedback, View
from unspoken_protocol.stateful import Stateful


class BatchLearner(Stateful, ABC):
    """A learner whose whole state is in its public attributes, which checkpoints then hold."""

    batch: ClassVar[bool] = True

    @abstractmethod
    def act(self, view: View) -> Ints:
        """Return a new array `[replica]` of actions that are on offer."""

    @abstractmethod
    def learn(self, feedback: Feedback) -> None:
        """Take in what came of earlier steps."""
