"""Finds the class that a ticket names. Only the seat's own process ever does this."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from unspoken_learning.catalogue import Catalogue
from unspoken_learning.contract import BatchLearner
from unspoken_learning.guest import Guest, require_contract, saves_itself
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.messages import Feedback, View
from unspoken_protocol.tickets import LearnerChoice
from unspoken_protocol.user_code import import_target, unpack_code


@dataclass(frozen=True)
class Maker:
    """Makes a seat's learner afresh, as often as the run is wound back."""

    make: Callable[[Briefing], BatchLearner]
    saves_itself: bool


def load_learner(choice: LearnerChoice, catalogue: Catalogue, briefing: Briefing) -> Maker:
    built_in = catalogue.fit_for(briefing).get(choice.algorithm)
    if built_in is not None and choice.pickled is None:
        make = partial(pkgutil.resolve_name(built_in.target), **built_in.settle(choice.settings))
        _compile(make, replace(briefing, replicas=1))
        return Maker(make, saves_itself=True)
    if choice.pickled is not None:
        learner, settings = unpack_code(choice.pickled)
    else:
        learner, settings = import_target(choice.algorithm, choice.source), choice.settings
    require_contract(learner, settings)
    return Maker(partial(Guest, learner, settings=settings), saves_itself(learner))


def _compile(make: Callable[[Briefing], BatchLearner], briefing: Briefing) -> None:
    """Take a spare learner through one episode, so that no step of the run waits for numba."""
    learner, zero = make(briefing), np.zeros(1, np.int64)
    context = briefing.allowed.any(axis=1).argmax(keepdims=True)
    earlier = (
        tuple(map(np.copy, np.unravel_index(context, briefing.above))) if briefing.above else ()
    )
    for stage in range(briefing.horizon):
        action = learner.act(View(0, stage, zero, earlier))
        learner.learn(Feedback(0, stage, zero, zero, zero, earlier, action, np.zeros(1), zero))
