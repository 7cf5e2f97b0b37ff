"""Works out which seats and problems a user's learner was written for, from what it reads."""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

from unspoken.conformance.trials import Trial
from unspoken_learning.loading import warm_up
from unspoken_learning.user_learner import adapt_user_learner
from unspoken_protocol.contract import Briefing


class IntendedUse:
    """What a learner did in one made-up episode in each seat and kind of problem."""

    def __init__(
        self, learner: type, settings: dict[str, Any], briefings: Mapping[Trial, Briefing]
    ) -> None:
        self._read: set[str] = set()
        self._built: set[Trial] = set()
        tracked = _tracking_reads(learner, settings, self._read)
        for trial, briefing in briefings.items():
            single = replace(briefing, replicas=1)
            with suppress(Exception, SystemExit):  # A trial reports it, if it matters.
                seated = adapt_user_learner(tracked, {}, single)
                self._built.add(trial)
                warm_up(seated, single)

    def pick(self, trials: list[Trial]) -> list[Trial]:
        """Keep the trials that the learner was most likely written for. At least one remains."""
        seat = "follower" if self._read & {"leader_action", "earlier_actions"} else "leader"
        problem = "mdp" if "next_state" in self._read else "bandit"
        trials = [trial for trial in trials if trial in self._built] or trials
        trials = [trial for trial in trials if trial.seat == seat] or trials
        return [trial for trial in trials if trial.problem == problem] or trials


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
