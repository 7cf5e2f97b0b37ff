"""The properties that the contract requires: actions follow from the stream and feedback alone.

Each function tests one, and raises PropertyViolationError with the likely cause if it fails.
"""

import gc
import pickle
import random
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import FunctionType, ModuleType

import numpy as np

from unspoken import api
from unspoken.conformance.trial_run import SeatHistory, TrialRun, actions_of
from unspoken.scenario.catalogues import catalogue_of
from unspoken_learning.loading import load_learner
from unspoken_protocol.messages import Save, Start
from unspoken_runtime.arrays import Ints
from unspoken_runtime.compiled.replicas import Replicas

USE_OWN_STREAM = "Draw only from `briefing.rng`, or in the batch form from `briefing.generators()`."
MOST_OBJECTS_SEARCHED = 100_000

_GLOBAL_STATES: dict[str, Callable[[], object]] = {
    "numpy.random": lambda: pickle.dumps(np.random.get_state()),  # noqa: NPY002
    "random": random.getstate,
}


class PropertyViolationError(Exception):
    pass


def repeats_itself(trial_run: TrialRun, history: SeatHistory) -> None:
    agent = trial_run.agent()
    # The start is checked apart: a learner that seeds a global generator there could end the
    # run with that generator in the very state that it had before.
    with _globals_untouched():
        agent.apply(history.messages[0])
    with _globals_untouched():
        actions = actions_of(agent, history.messages[1:])
    if where := _first_difference(trial_run, actions, history.actions):
        raise PropertyViolationError(
            f"Given the same stream and the same feedback again, it made another move at {where}. "
            "It may use a generator of its own, the clock, or state that outlives an instance, "
            f"such as a class attribute. {USE_OWN_STREAM}"
        )


def has_no_fixed_seed(trial_run: TrialRun, history: SeatHistory) -> None:
    """No action reveals a fixed seed, so look for a generator that another key leaves as it was."""
    briefing = trial_run.ticket.briefing
    make = load_learner(trial_run.ticket.learner, catalogue_of(briefing.seat), briefing).make
    if _generator_states(make(briefing)) & _generator_states(make(replace(briefing, key="other"))):
        raise PropertyViolationError(
            "It holds a generator with a fixed seed, so every run would draw the same numbers, "
            f"and not those of its own stream. {USE_OWN_STREAM}"
        )


def keeps_replicas_apart(trial_run: TrialRun, history: SeatHistory) -> None:
    for replica in (0, history.actions.shape[1] - 1):
        alone = trial_run.only(replica).play().actions
        if where := _first_difference(trial_run, alone, history.actions[:, [replica]]):
            raise PropertyViolationError(
                f"Replica {replica} made another move at {where} when it ran alone than among "
                "others. Each replica must learn from its own feedback only, and draw from its "
                "own stream only."
            )


def recovers(trial_run: TrialRun, history: SeatHistory) -> None:
    with tempfile.TemporaryDirectory(prefix="unspoken-") as folder:
        saving = actions_of(trial_run.agent(Path(folder)), history.messages)
        if where := _first_difference(trial_run, saving, history.actions):
            raise PropertyViolationError(f"Calling `save` changed its move at {where}.")
        for index, message in reversed(list(enumerate(history.messages))):
            if isinstance(message, Save):
                rest = [Start(message.number, 1, message.episode), *history.messages[index + 1 :]]
                actions = actions_of(trial_run.agent(Path(folder)), rest)
                if where := _first_difference(trial_run, actions, history.actions[-len(actions) :]):
                    raise PropertyViolationError(
                        f"Restored to its state after {message.episode} episodes, it made another "
                        f"move at {where}. `save` and `load` must cover all its state, that of "
                        "its generators too. Without those two methods it is recovered by replay."
                    )


def plays_alike_in_own_process(trial_run: TrialRun) -> None:
    scenario = trial_run.source.table
    if api.run(scenario).digests != api.run(scenario, in_process=True).digests:
        raise PropertyViolationError(
            "It made other moves in a process of its own. It may depend on the order of a set of "
            "strings, on `hash` or `id`, or on something that only this process has."
        )


PROPERTIES = (repeats_itself, has_no_fixed_seed, keeps_replicas_apart, recovers)


@contextmanager
def _globals_untouched() -> Iterator[None]:
    before = {name: state() for name, state in _GLOBAL_STATES.items()}
    yield
    for name, state in _GLOBAL_STATES.items():
        if state() != before[name]:
            raise PropertyViolationError(
                f"It uses the global generator of `{name}`. {USE_OWN_STREAM}"
            )


def _first_difference(trial_run: TrialRun, actions: Ints, expected: Ints) -> str | None:
    """Name the first step at which two `[step, replica]` arrays differ. Both end with the run."""
    (steps,) = (actions != expected).any(axis=1).nonzero()
    if not len(steps):
        return None
    briefing = trial_run.ticket.briefing
    episodes, stage = divmod(steps[0] - len(actions), briefing.horizon)
    return f"episode {briefing.episodes + episodes}, stage {stage}"


def _generator_states(learner: object) -> set[str]:
    """The state of each generator that can be reached from a learner's attributes."""
    states, seen, waiting = set(), set[int](), [learner]
    while waiting and len(seen) < MOST_OBJECTS_SEARCHED:
        item = waiting.pop()
        if id(item) in seen or isinstance(item, type | ModuleType | FunctionType | Replicas):
            continue
        seen.add(id(item))
        if isinstance(item, np.random.BitGenerator):
            states.add(repr(item.state))
        elif type(item) is random.Random:
            states.add(repr(item.getstate()))
        else:
            waiting += gc.get_referents(item)
    return states
