"""Works out which seats and problems a user's learner was written for, from what it reads."""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from unspoken.conformance.trials import Trial
from unspoken_learning.user_learner import adapt_user_learner
from unspoken_protocol.contract import Briefing, Feedback, Learner, View
from unspoken_runtime.compiled.attributes import is_compiled
from unspoken_runtime.fingerprint import names_in, python_function


class IntendedUse:
    """What a learner did in one made-up episode in each seat and kind of problem."""

    def __init__(
        self, learner: type, settings: dict[str, Any], briefings: Mapping[Trial, Briefing]
    ) -> None:
        self._read: set[str] = set()
        self._built: set[Trial] = set()
        tracked = _tracking_reads(learner, settings, self._read)
        if is_compiled(learner):  # Its methods cannot be watched, so their code is read.
            methods = (python_function(getattr(learner, name)) for name in dir(learner))
            self._read.update(*(names_in(method.__code__) for method in methods if method))
        for trial, briefing in briefings.items():
            single = replace(briefing, replicas=1)
            with suppress(Exception, SystemExit):  # A trial reports it, if it matters.
                if is_compiled(learner):
                    adapt_user_learner(learner, settings, single)
                    self._built.add(trial)
                else:
                    seated = adapt_user_learner(tracked, {}, single)
                    self._built.add(trial)
                    _play_episode(seated, single)

    def pick(self, trials: list[Trial]) -> list[Trial]:
        """Keep the trials that the learner was most likely written for. At least one remains."""
        follows = self._read & {"leader_action", "earlier_actions", "prefix"}
        seat = "follower" if follows else "leader"
        problem = "mdp" if "next_state" in self._read else "bandit"
        trials = [trial for trial in trials if trial in self._built] or trials
        trials = [trial for trial in trials if trial.seat == seat] or trials
        return [trial for trial in trials if trial.problem == problem] or trials


def _play_episode(learner: Learner, briefing: Briefing) -> None:
    zero = np.zeros(1, np.int64)
    prefix = briefing.allowed.any(axis=1).argmax(axis=0, keepdims=True)
    earlier = np.unravel_index(prefix, briefing.above) if briefing.above else ()
    for stage in range(briefing.horizon):
        action = learner.act(View(0, stage, zero, earlier))
        learner.learn(Feedback(0, stage, zero, zero, zero, earlier, action, np.zeros(1), zero))


def _tracking_reads(learner: type, settings: dict[str, Any], read: set[str]) -> type:
    """Wrap a class, so that the name of each field that it reads is added to `read`."""

    class TrackedMessage:
        def __init__(self, message: object) -> None:
            self._message = message

        def __getattr__(self, name: str) -> Any:
            read.add(name)
            return getattr(object.__getattribute__(self, "_message"), name)

    class TrackedLearner:
        batch = getattr(learner, "batch", False)

        def __init__(self, briefing: Briefing) -> None:
            self._learner = learner(briefing, **deepcopy(settings))

        def act(self, view: object) -> Any:
            return self._learner.act(TrackedMessage(view))

        def learn(self, feedback: object) -> None:
            self._learner.learn(TrackedMessage(feedback))

    return TrackedLearner
