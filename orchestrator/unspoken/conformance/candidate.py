"""A learner under test: where it must play, and how it fares there."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from unspoken.conformance.bench import Bench
from unspoken.conformance.promises import PROMISES, BrokenPromiseError, travels
from unspoken.conformance.purpose import Purpose
from unspoken.conformance.time_limit import TimeLimit, TooSlowError
from unspoken.conformance.trials import Trial
from unspoken.conformance.verdict import Finding, Status
from unspoken_learning.guest import require_contract
from unspoken_learning.loading import load_guest
from unspoken_protocol.errors import InputError, RunError
from unspoken_protocol.import_scope import ImportScope, scope_for
from unspoken_protocol.tickets import LearnerChoice
from unspoken_protocol.user_code import pack_code, users_traceback

_FAILURES = (BrokenPromiseError, InputError, RunError, TooSlowError)


class Candidate:
    def __init__(
        self, learner: str | type, settings: Mapping[str, Any], strict: bool, limit: TimeLimit
    ) -> None:
        self._learner, self._settings, self._strict = learner, settings, strict
        self._limit = limit
        self._loaded: LearnerChoice | None = None
        self._scope = ImportScope()
        self.name = learner.__name__ if isinstance(learner, type) else Path(str(learner)).name

    def possible(self, trials: Iterable[Trial]) -> list[Trial]:
        """Those in which a scenario may name it, which for a built-in learner are not all."""
        possible, refusals = [], []
        for trial in trials:
            try:
                self._bench(trial)
                possible.append(trial)
            except InputError as error:
                refusals.append(str(error).removeprefix(f"{trial}: "))
        if not possible:
            # A complaint about a setting says more than that a seat has no such algorithm.
            refusal = min(refusals, key=lambda refusal: ".algorithm: " in refusal)
            raise InputError(re.sub(r"^\w+\.algorithm: ", "", refusal))  # The user wrote no key.
        return possible

    def load(self, plain: list[Trial], seats: list[str], problems: list[str]) -> list[Trial]:
        """Import a user's class, and return the plain trials that the learner must pass."""
        choice = self._bench(plain[0]).ticket.learner
        if ":" not in choice.algorithm:
            self._strict = True
            return plain
        self._scope = scope_for(choice.algorithm, choice.pickled)
        purpose = self._scope.call(self._import, choice, plain)
        return [
            trial
            for seat, problem in product(seats or [""], problems or [""])
            for trial in purpose.pick(
                [t for t in plain if seat in ("", t.seat) and problem in ("", t.problem)]
            )
        ]

    def _import(self, choice: LearnerChoice, plain: list[Trial]) -> Purpose:
        try:
            learner, settings = load_guest(choice)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(
                f"{self.name} could not be loaded:\n{users_traceback(error)}"
            ) from None
        require_contract(learner, settings)
        self._loaded = LearnerChoice(choice.algorithm, pickled=pack_code(learner, settings))
        briefings = {trial: self._bench(trial).ticket.briefing for trial in plain}
        return Purpose(learner, settings, briefings)

    def examine(
        self, required: list[Trial], plain: list[Trial], in_process: bool
    ) -> Iterator[Finding]:
        for trial in required:
            yield self._try(trial, "failed")
            for twist in trial.twists(self._learner):
                yield self._try(twist, "failed" if self._strict else "limit")
        if not in_process:
            yield self._try_in_processes(required[0])
        for trial in plain:
            if trial not in required:
                yield self._try(trial, "not for")

    def _try(self, trial: Trial, if_unable: Status) -> Finding:
        """Being unable to play may be forgiven. Hanging, or breaking a promise, never is."""
        bench = self._bench(trial)
        try:
            with self._scope.entered(), self._limit.enforced():
                try:
                    script = bench.play()
                except (InputError, RunError) as error:
                    return Finding(str(trial), if_unable, str(error))
                for promise in PROMISES:
                    promise(bench, script)
        except _FAILURES as error:
            return Finding(str(trial), "failed", str(error))
        return Finding(str(trial), "ok")

    def _try_in_processes(self, trial: Trial) -> Finding:
        name = f"{trial}: a process of its own"
        try:
            with self._limit.enforced():
                travels(self._bench(trial))
        except _FAILURES as error:
            return Finding(name, "failed", str(error))
        return Finding(name, "ok")

    def _bench(self, trial: Trial) -> Bench:
        return Bench(trial.source(self._learner, self._settings), trial.seat_name, self._loaded)
