"""Puts one replica of a compiled learner in its seat, for a batch or the compiled loop."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from unspoken_learning.action_validator import BadActionError
from unspoken_protocol.contract import MISSED, Briefing, CompiledFeedback, CompiledView
from unspoken_runtime.arrays import Ints
from unspoken_runtime.compiled.attributes import Compiled
from unspoken_runtime.errors import InputError
from unspoken_runtime.kernels import natural

NOTHING, ACT, LEARN = range(3)


class Seated(Compiled):
    """Completes what the environment sends into the learner's views and feedback."""

    def __init__(self, learner: Any, briefing: Briefing) -> None:
        self.learner = learner
        self._above, self._allowed = briefing.above, briefing.allowed
        self._least, self._span = float(briefing.range[0]), float(briefing.span)

    def act(self, episode: int, stage: int, state: int, earlier: Ints) -> int:
        prefix, leader_action = self.read(earlier)
        view = CompiledView(
            episode=natural(episode),
            stage=natural(stage),
            state=natural(state),
            prefix=prefix,
            leader_action=leader_action,
            earlier_actions=_read_only(earlier),
            allowed=self._allowed[prefix],
        )
        return natural(self.ask(view))

    def learn(
        self,
        released: int,
        delay: int,
        stage: int,
        state: int,
        earlier: Ints,
        action: int,
        score: float,
        next_state: int,
        remaining: int,
    ) -> None:
        prefix, leader_action = self.read(earlier)
        feedback = CompiledFeedback(
            episode=natural(released - delay),
            released=released,
            delay=delay,
            stage=natural(stage),
            state=natural(state),
            prefix=prefix,
            leader_action=leader_action,
            earlier_actions=_read_only(earlier),
            action=natural(action),
            score=score,
            reward=self._least + self._span * score,
            next_state=natural(next_state),
            remaining=remaining,
        )
        self.tell(feedback)

    def read(self, earlier: Ints) -> tuple[int, int]:
        """Return the prefix, numbered as by `Briefing.prefix`, and the leader's action."""
        if len(self._above) == 0:
            return 0, MISSED
        prefix = earlier[0]
        for level in range(1, len(self._above)):
            prefix = prefix * self._above[level] + earlier[level]
        return natural(len(self._allowed) - 1 if earlier[0] == MISSED else prefix), earlier[0]

    def ask(self, view: CompiledView) -> int:
        action: int = self.learner.act(view)
        return action

    def tell(self, feedback: CompiledFeedback) -> None:
        self.learner.learn(feedback)


class SeatedUsers(Seated):
    """Checks each action of a user's learner. After an error, the attributes say where it was."""

    def __init__(self, learner: Any, briefing: Briefing) -> None:
        super().__init__(learner, briefing)
        self.calling, self.episode, self.stage, self.action = NOTHING, 0, 0, 0

    def ask(self, view: CompiledView) -> int:
        self.calling, self.episode, self.stage = ACT, view.episode, view.stage
        action: int = _whole_number(self.learner.act(view))
        if not (0 <= action < len(view.allowed) and view.allowed[action]):
            self.action = action
            raise BadActionError
        self.calling = NOTHING
        return action

    def tell(self, feedback: CompiledFeedback) -> None:
        self.calling, self.episode, self.stage = LEARN, feedback.released, feedback.stage
        self.learner.learn(feedback)
        self.calling = NOTHING


@intrinsic  # type: ignore[untyped-decorator]
def _read_only(_: Any, array: Any) -> Any:
    """The same array, of a type that cannot be written to."""
    return array.copy(readonly=True)(array), lambda context, builder, signature, args: args[0]


@intrinsic  # type: ignore[untyped-decorator]
def _whole_number(_: Any, action: Any) -> Any:
    """An action as an int64. Any other kind of value fails to compile."""
    if not isinstance(action, types.Integer):
        maybe = isinstance(action, types.Optional | types.NoneType)
        what = "can end without returning anything" if maybe else f"returns {action}"
        raise InputError(f"its `act` {what}, but an action must be an integer")
    return types.int64(types.int64), lambda context, builder, signature, args: args[0]
