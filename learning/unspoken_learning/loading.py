"""Finds the class that a ticket names. In a run, only the seat's own process ever does this."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from unspoken_learning.catalogue import Catalogue
from unspoken_learning.compiled import CompiledLearner
from unspoken_learning.user_learner import (
    adapt_user_learner,
    is_batch,
    require_contract,
    saves_itself,
)
from unspoken_protocol.contract import Briefing, Feedback, Learner, View
from unspoken_protocol.tickets import LearnerChoice
from unspoken_runtime.arrays import Ints, NamedArrays
from unspoken_runtime.compiled.attributes import is_compiled
from unspoken_runtime.user_code.import_scope import ImportScope, scope_for
from unspoken_runtime.user_code.loading import load_code


@dataclass(frozen=True)
class LearnerFactory:
    """Makes a seat's learner: at the start, and again whenever the run returns to a checkpoint."""

    make: Callable[[Briefing], Learner]
    saves_itself: bool = True
    needs_one_core: bool = True
    """False for a user's batch learner, which may start threads or processes on every core."""
    compiled: bool = False
    """It makes a `CompiledLearner`."""
    built_in: bool = False


class _Scoped(Learner):
    """Calls a user's learner within its import scope, so that its imports find its own modules."""

    def __init__(
        self, scope: ImportScope, make: Callable[[Briefing], Learner], briefing: Briefing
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


def load_learner(choice: LearnerChoice, catalogue: Catalogue, briefing: Briefing) -> LearnerFactory:
    if (built_in := catalogue.fit_for(briefing).get(choice.algorithm)) is not None:
        settings = built_in.with_defaults(choice.settings)
        rule = partial(pkgutil.resolve_name(built_in.target), **settings)
        return LearnerFactory(partial(CompiledLearner, rule), compiled=True, built_in=True)
    scope = scope_for(choice.algorithm, choice.pickled)
    learner, settings = scope.call(load_user_learner, choice)
    require_contract(learner, settings)
    adapt = partial(adapt_user_learner, learner, settings)
    if is_compiled(learner):  # Once it is compiled, it imports nothing more.
        return LearnerFactory(partial(scope.call, adapt), compiled=True)
    make = partial(_Scoped, scope, adapt)
    return LearnerFactory(make, saves_itself(learner), needs_one_core=not is_batch(learner))


def load_user_learner(choice: LearnerChoice) -> tuple[Any, dict[str, Any]]:
    """Run a user's code, and return the object that it names as its learner, and its settings."""
    return load_code(choice.algorithm, choice.settings, choice.source, choice.pickled)
