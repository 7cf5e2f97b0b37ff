"""A user's learner, of either form, behind the checks that built-in learners do not need."""

import inspect
import operator
import reprlib
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from unspoken_learning.contract import BatchLearner
from unspoken_learning.simple import OneForEachReplica
from unspoken_protocol.arrays import Ints, NamedArrays
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.messages import Feedback, View

_INTEGERS = frozenset([int, np.int64, np.int32])
"""The usual types of an action, which need no second look."""


class BadActionError(ValueError):
    """`act` returned something that is not an action on offer."""


def require_contract(learner: Any, settings: dict[str, Any]) -> None:
    """Raise TypeError unless this is a class with both methods, which takes these settings."""
    if not isinstance(learner, type):
        raise TypeError(f"a learner must be a class, and this is a {type(learner).__name__}")
    for method in ("act", "learn"):
        if not callable(getattr(learner, method, None)):
            raise TypeError(f"{learner.__name__} has no method `{method}`")
    try:
        inspect.signature(learner).bind(None, **settings)
    except TypeError as error:
        call = ", ".join(["briefing", *(f"{key}=..." for key in settings)])
        raise TypeError(f"cannot call {learner.__name__}({call}): {error}") from None
    except ValueError:  # A compiled class may have no signature.
        pass


def saves_itself(learner: type) -> bool:
    """Whether a class is in the batch form and hands over its state as named arrays."""
    return _is_batch(learner) and hasattr(learner, "save") and hasattr(learner, "load")


def _is_batch(learner: type) -> bool:
    return getattr(learner, "batch", False) is True


class Guest(BatchLearner):
    def __init__(self, learner: type, briefing: Briefing, settings: dict[str, Any]) -> None:
        self._briefing = briefing
        self._batch = _is_batch(learner)
        self._learner: Any = (
            learner(briefing, **deepcopy(settings))
            if self._batch
            else OneForEachReplica(learner, briefing, settings)
        )

    def act(self, view: View) -> Ints:
        chosen = self._learner.act(self._own_copy(view))
        replicas = self._briefing.replicas
        if self._batch and np.shape(chosen) != (replicas,):
            raise BadActionError(f"act returned shape {np.shape(chosen)}, not ({replicas},)")
        plain = chosen.dtype == np.int64 if isinstance(chosen, np.ndarray) else False
        if not (plain or _INTEGERS.issuperset(map(type, chosen))):
            chosen = list(map(_as_integer, chosen))
        try:
            actions = np.array(chosen, np.int64)
        except OverflowError:
            raise BadActionError("act returned an integer far beyond any action") from None
        self._check_on_offer(actions, view)
        return actions

    def learn(self, feedback: Feedback) -> None:
        self._learner.learn(self._own_copy(feedback))

    def save(self) -> NamedArrays:
        arrays = {name: np.asarray(value) for name, value in self._learner.save().items()}
        for name, array in arrays.items():
            if array.dtype.hasobject:
                raise TypeError(f"save returned Python objects under {name!r}; it must be an array")
        return arrays

    def load(self, arrays: NamedArrays) -> None:
        self._learner.load({name: saved for name, saved in arrays.items() if name != "checkpoint"})

    def _own_copy(self, message: Any) -> Any:
        """Within one process, seats share arrays, and a batch learner might write to them."""
        if not self._batch:
            return message
        fields = {name: getattr(message, name) for name in message.__slots__}
        copies = {name: v.copy() for name, v in fields.items() if isinstance(v, np.ndarray)}
        return replace(
            message, **copies, earlier_actions=tuple(map(np.copy, message.earlier_actions))
        )

    def _check_on_offer(self, actions: Ints, view: View) -> None:
        count = self._briefing.actions
        wrong = actions.view(np.uint64) >= count  # A negative one reads as huge.
        if wrong.any():
            raise BadActionError(f"act returned {actions[wrong][0]}; actions are 0 to {count - 1}")
        if self._briefing.offers is not None:
            context = self._briefing.context(view.earlier_actions, len(actions))
            wrong = ~self._briefing.allowed[context, actions]
            if wrong.any():
                raise BadActionError(f"act returned {actions[wrong][0]}, which is not on offer")


def _as_integer(action: Any) -> int:
    if not isinstance(action, bool | np.bool_):
        with suppress(TypeError):
            return operator.index(action)
    raise BadActionError(f"act returned {reprlib.repr(action)}, which is not an integer")
