"""Finds the class that a ticket names. In a run, only the seat's own process ever does this."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from unspoken_learning.catalogue import Catalogue
from unspoken_learning.contract import BatchLearner
from unspoken_learning.guest import is_batch, require_contract, saves_itself, seat_guest
from unspoken_protocol.arrays import Ints, NamedArrays
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.import_scope import ImportScope, scope_for
from unspoken_protocol.messages import Feedback, View
from unspoken_protocol.tickets import LearnerChoice
from unspoken_protocol.user_code import load_code


@dataclass(frozen=True)
class Maker:
    """Makes a seat's learner afresh, as often as the run is wound back."""

    make: Callable[[Briefing], BatchLearner]
    saves_itself: bool
    needs_one_core: bool
    """A user's batch learner may well start threads or processes, and want every core."""


class _Scoped(BatchLearner):
    """A user's learner, which finds its own modules whenever it imports one."""

    def __init__(
        self, scope: ImportScope, make: Callable[[Briefing], BatchLearner], briefing: Briefing
    ) -> None:
        self._call, self._learner = scope.call, scope.call(make, briefing)

    def act(self, view: View) -> Ints:
        return self._call(self._learner.act, view)

    def learn(self, feedback: Feedback) -> None:
        self._call(self._learner.learn, feedback)

    def save(self) -> NamedArrays:
        return self._call(self._learner.save)

    def load(self, arrays: NamedArrays) -> None:
        self._call(self._learner.load, arrays)


def load_learner(choice: LearnerChoice, catalogue: Catalogue, briefing: Briefing) -> Maker:
    if (built_in := catalogue.fit_for(briefing).get(choice.algorithm)) is not None:
        make = partial(pkgutil.resolve_name(built_in.target), **built_in.settle(choice.settings))
        spare = replace(briefing, replicas=1)
        rehearse(make(spare), spare)  # So that no step of the run waits for numba.
        return Maker(make, saves_itself=True, needs_one_core=True)
    scope = scope_for(choice.algorithm, choice.pickled)
    learner, settings = scope.call(load_guest, choice)
    require_contract(learner, settings)
    make = partial(_Scoped, scope, partial(seat_guest, learner, settings))
    return Maker(make, saves_itself(learner), not is_batch(learner))


def load_guest(choice: LearnerChoice) -> tuple[Any, dict[str, Any]]:
    """Run a user's code, and return what it calls its learner, with the settings for that."""
    return load_code(choice.algorithm, choice.settings, choice.source, choice.pickled)


def rehearse(learner: BatchLearner, briefing: Briefing) -> None:
    """Take a learner of one replica through a made-up episode."""
    zero = np.zeros(1, np.int64)
    context = briefing.allowed.any(axis=1).argmax(axis=0, keepdims=True)
    earlier = (
        tuple(map(np.copy, np.unravel_index(context, briefing.above))) if briefing.above else ()
    )
    for stage in range(briefing.horizon):
        action = learner.act(View(0, stage, zero, earlier))
        learner.learn(Feedback(0, stage, zero, zero, zero, earlier, action, np.zeros(1), zero))
