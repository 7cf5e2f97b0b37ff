"""Loads a learner, works out which trials it must pass, and runs them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from unspoken.conformance.intended_use import IntendedUse
from unspoken.conformance.properties import (
    PROPERTIES,
    PropertyViolationError,
    plays_alike_in_own_process,
)
from unspoken.conformance.time_limit import TimeLimit, TooSlowError
from unspoken.conformance.trial_run import TrialRun
from unspoken.conformance.trials import Trial
from unspoken.conformance.verdict import Status, TrialFinding
from unspoken_learning.loading import load_user_learner
from unspoken_learning.user_learner import require_contract
from unspoken_protocol.tickets import LearnerChoice
from unspoken_runtime.errors import InputError, RunError
from unspoken_runtime.user_code.import_scope import ImportScope, scope_for
from unspoken_runtime.user_code.loading import pack_code, users_traceback

_FAILURES = (PropertyViolationError, InputError, RunError, TooSlowError)


class LearnerUnderTest:
    def __init__(
        self, learner: str | type, settings: Mapping[str, Any], strict: bool, limit: TimeLimit
    ) -> None:
        self._learner, self._settings, self._strict = learner, settings, strict
        self._limit = limit
        self._loaded: LearnerChoice | None = None
        self._scope = ImportScope()
        self.name = learner.__name__ if isinstance(learner, type) else Path(str(learner)).name

    def applicable_trials(self, trials: Iterable[Trial]) -> list[Trial]:
        """Return the trials whose scenario accepts this learner. A built-in one fits only some."""
        applicable, refusals = [], []
        for trial in trials:
            try:
                self._trial_run(trial)
                applicable.append(trial)
            except InputError as error:
                refusals.append(str(error).removeprefix(f"{trial}: "))
        if not applicable:
            # A complaint about a setting says more than that a seat has no such algorithm.
            refusal = min(refusals, key=lambda refusal: ".algorithm: " in refusal)
            raise InputError(re.sub(r"^\w+\.algorithm: ", "", refusal))  # The user wrote no key.
        return applicable

    def load(self, base_trials: list[Trial], seats: list[str], problems: list[str]) -> list[Trial]:
        """Import a user's class, and return the base trials that the learner must pass."""
        choice = self._trial_run(base_trials[0]).ticket.learner
        if ":" not in choice.algorithm:
            self._strict = True
            return base_trials
        self._scope = scope_for(choice.algorithm, choice.pickled)
        intended_use = self._scope.call(self._import, choice, base_trials)
        return [
            trial
            for seat, problem in product(seats or [""], problems or [""])
            for trial in intended_use.pick(
                [t for t in base_trials if seat in ("", t.seat) and problem in ("", t.problem)]
            )
        ]

    def _import(self, choice: LearnerChoice, base_trials: list[Trial]) -> IntendedUse:
        try:
            learner, settings = load_user_learner(choice)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(
                f"{self.name} could not be loaded:\n{users_traceback(error)}"
            ) from None
        require_contract(learner, settings)
        self._loaded = LearnerChoice(choice.algorithm, pickled=pack_code(learner, settings))
        briefings = {trial: self._trial_run(trial).ticket.briefing for trial in base_trials}
        return IntendedUse(learner, settings, briefings)

    def run_trials(
        self, required: list[Trial], base_trials: list[Trial], in_process: bool
    ) -> Iterator[TrialFinding]:
        for trial in required:
            yield self._check_trial(trial, "failed")
            for variant in trial.variants(self._learner):
                yield self._check_trial(variant, "failed" if self._strict else "limit")
        if not in_process:
            yield self._check_in_processes(required[0])
        for trial in base_trials:
            if trial not in required:
                yield self._check_trial(trial, "not for")

    def _check_trial(self, trial: Trial, if_unable: Status) -> TrialFinding:
        """Run one trial. If the learner cannot play it, the status is `if_unable`.

        Hanging, or violating a property of the contract, is always a failure.
        """
        trial_run = self._trial_run(trial)
        try:
            with self._scope.entered(), self._limit.enforced():
                try:
                    history = trial_run.play()
                except (InputError, RunError) as error:
                    return TrialFinding(str(trial), if_unable, str(error))
                for require_property in PROPERTIES:
                    require_property(trial_run, history)
        except _FAILURES as error:
            return TrialFinding(str(trial), "failed", str(error))
        return TrialFinding(str(trial), "ok")

    def _check_in_processes(self, trial: Trial) -> TrialFinding:
        name = f"{trial}: a process of its own"
        try:
            with self._limit.enforced():
                plays_alike_in_own_process(self._trial_run(trial))
        except _FAILURES as error:
            return TrialFinding(name, "failed", str(error))
        return TrialFinding(name, "ok")

    def _trial_run(self, trial: Trial) -> TrialRun:
        return TrialRun(trial.source(self._learner, self._settings), trial.seat_name, self._loaded)
