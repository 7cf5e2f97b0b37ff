"""Tests a learner against the contract, in short runs of the real game.

trials               the short runs, each in one seat, kind of problem and condition
trial_run            plays one trial, and records what the learner was sent
properties           what the contract requires of a learner besides playing
intended_use         works out which seats and problems a learner was written for
learner_under_test   loads a learner and takes it through the trials
time_limit           stops a trial that takes too long
verdict              the findings, and how they are printed
"""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from unspoken.conformance.learner_under_test import LearnerUnderTest
from unspoken.conformance.time_limit import TimeLimit, TooSlowError
from unspoken.conformance.trials import PROBLEMS, SEATS, Trial
from unspoken.conformance.verdict import TrialFinding, Verdict
from unspoken.validation import shown, suggestion
from unspoken_learning.user_learner import NotALearnerError
from unspoken_runtime.errors import InputError

__all__ = ["TrialFinding", "Verdict", "check"]


def check(
    learner: str | type,
    settings: Mapping[str, Any] | None = None,
    *,
    seats: str | Sequence[str] = (),
    problems: str | Sequence[str] = (),
    strict: bool = False,
    in_process: bool = False,
    time_limit: float = 60.0,
    exit_if_stuck: bool = False,
) -> Verdict:
    """Test a class, `file.py:Class`, `module:Class`, or a built-in or registered name.

    Args:
        settings: The learner's own.
        seats: Where it must play, of "leader", "follower" and "central". Worked out if left out.
        problems: What it must play, of "bandit" and "mdp". Worked out if left out.
        strict: Fail it if it cannot play in a harder condition, such as with late feedback.
        in_process: Leave out the one trial that starts processes.
        time_limit: Seconds for loading it, and for each trial. It holds in the main thread only.
        exit_if_stuck: End this whole process at twice the limit, printing where it was. Nothing
            else stops a loop in compiled code.

    Raises:
        InputError: The learner cannot be found or imported, or does not take these settings.
    """
    chosen_seats, chosen_problems = (
        _checked_choices(seats, SEATS, "seats"),
        _checked_choices(problems, PROBLEMS, "problems"),
    )
    limit = TimeLimit(time_limit, exit_if_stuck)
    under_test = LearnerUnderTest(learner, settings or {}, strict, limit)
    base_trials = under_test.applicable_trials(
        Trial(seat, problem)
        for problem, seat in product(chosen_problems or PROBLEMS, chosen_seats or SEATS)
    )
    try:
        with limit.enforced():
            required = under_test.load(base_trials, chosen_seats, chosen_problems)
    except NotALearnerError as error:
        return Verdict(under_test.name, (), (TrialFinding("its methods", "failed", str(error)),))
    except TooSlowError as error:
        return Verdict(
            under_test.name, (), (TrialFinding("its first steps", "failed", str(error)),)
        )
    findings = []
    for finding in under_test.run_trials(required, base_trials, in_process):
        findings.append(finding)
        if finding.status == "failed":
            break
    return Verdict(under_test.name, tuple(map(str, required)), tuple(findings))


def _checked_choices(given: str | Sequence[str], choices: Sequence[str], name: str) -> list[str]:
    chosen = [given] if isinstance(given, str) else list(dict.fromkeys(given))
    for word in chosen:
        if word not in choices:
            raise InputError(f"{name}: {shown(word)} is unknown{suggestion(str(word), choices)}")
    return chosen
