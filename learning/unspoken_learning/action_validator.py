"""Checks what a user's `act` returns. The actions of built-in learners are not checked here."""

import operator
import reprlib
from contextlib import suppress
from typing import Any

import numpy as np

from unspoken_protocol.contract import Briefing
from unspoken_runtime.arrays import Flags, Ints
from unspoken_runtime.kernels import kernel

_INTEGERS = frozenset([int, np.int64, np.int32])
"""The usual types of an action, which need not be converted one by one."""
_LARGEST = np.iinfo(np.int64).max


class BadActionError(Exception):
    """`act` returned something that is not an action on offer."""


class ActionValidator:
    """Turns what a learner returned into a new array `[replica]`, or raises BadActionError."""

    def __init__(self, briefing: Briefing) -> None:
        self._briefing = briefing
        self._allowed = briefing.allowed.copy()
        # An empty call compiles the kernel now, so that no step has to wait for it.
        _first_invalid(np.empty(0, np.int64), np.empty(0, np.int64), self._allowed)

    def from_list(self, chosen: list[Any], prefixes: Ints) -> Ints:
        if _INTEGERS.issuperset(map(type, chosen)):
            try:
                return self._require_allowed(np.array(chosen, np.int64), prefixes)
            except OverflowError:
                pass
        integers = [self._integer(action, replica) for replica, action in enumerate(chosen)]
        return self._require_allowed(np.array(integers, np.int64), prefixes)

    def from_batch(self, chosen: Any, prefixes: Ints) -> Ints:
        array = np.asarray(chosen, object if isinstance(chosen, list | tuple) else None)
        if array.shape != prefixes.shape:
            what = f"shape {array.shape}" if array.ndim else reprlib.repr(chosen)
            raise BadActionError(
                f"it returned {what}; the batch form returns an action for each replica, "
                f"in shape {prefixes.shape}"
            )
        if array.dtype.kind == "i":
            return self._require_allowed(array.astype(np.int64), prefixes)
        return self.from_list(array.tolist(), prefixes)

    def _integer(self, action: Any, replica: int) -> int:
        if not isinstance(action, bool | np.bool_):
            with suppress(TypeError):
                if abs(integer := operator.index(action)) > _LARGEST:
                    raise _error(self._briefing, "an enormous integer", replica)
                return integer
        cause = "an action must be an integer"
        if isinstance(action, bool | np.bool_):
            cause += "; `view.allowed` is a mask, and `view.allowed.nonzero()[0]` lists the actions"
        elif isinstance(action, np.ndarray) and action.shape == (self._briefing.replicas,):
            cause += ", unless the class says `batch = True`"
        raise _error(self._briefing, reprlib.repr(action), replica, cause)

    def _require_allowed(self, actions: Ints, prefixes: Ints) -> Ints:
        replica = _first_invalid(actions, prefixes, self._allowed)
        if replica < 0:
            return actions
        raise not_on_offer(self._briefing, actions[replica], replica)


def not_on_offer(briefing: Briefing, action: int, replica: int) -> BadActionError:
    exists = 0 <= action < briefing.actions
    cause = "that action is not on offer; see `view.allowed`" if exists else None
    return _error(briefing, str(action), replica, cause)


def _error(briefing: Briefing, what: str, replica: int, cause: str | None = None) -> BadActionError:
    cause = cause or f"the actions are 0 to {briefing.actions - 1}"
    number = briefing.first_replica + replica
    return BadActionError(f"it returned {what} in replica {number}, but {cause}")


@kernel
def _first_invalid(actions: Ints, prefixes: Ints, allowed: Flags) -> int:
    """Return the first replica whose action is not on offer, or -1."""
    for replica, action in enumerate(actions):
        if not (0 <= action < allowed.shape[1] and allowed[prefixes[replica], action]):
            return replica
    return -1
