"""What `unspoken check` found."""

import textwrap
from dataclasses import dataclass
from typing import Literal

type Status = Literal["ok", "limit", "not for", "failed"]


@dataclass(frozen=True)
class TrialFinding:
    trial: str
    status: Status
    """If the learner could not play, this is `limit` in a harder condition, and `not for` in a seat
    or a kind of problem that it was not written for."""
    explanation: str = ""

    def __str__(self) -> str:
        lines = self.explanation.splitlines()
        # A traceback is cut to its last line, not counting the note that names the replica.
        if self.status != "failed":
            lines = [line for line in lines if not line.startswith("(in replica")][-1:]
        if len(lines) == 1:
            lines = textwrap.wrap(lines[0], 86)
        return "\n".join([f"  {self.status:<9}{self.trial}", *(f"{'':13}{line}" for line in lines)])


@dataclass(frozen=True, repr=False)
class Verdict:
    """True if the learner passed. Printed, it is the whole report."""

    learner: str
    required_trials: tuple[str, ...]
    """The seats and kinds of problem in which it had to play."""
    findings: tuple[TrialFinding, ...]
    """In the order of the trials, which end at the first failure."""

    @property
    def passed(self) -> bool:
        return all(finding.status != "failed" for finding in self.findings)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        title = (
            f"{self.learner}, as {', '.join(self.required_trials)}"
            if self.required_trials
            else self.learner
        )
        limits = sum(finding.status == "limit" for finding in self.findings)
        ending = "keeps the contract" if self.passed else "breaks the contract"
        if self.passed and limits:
            ending += f", with {limits} limit{'s' * (limits > 1)}"
        lines = [*textwrap.wrap(title, 100), *map(str, self.findings), f"{self.learner} {ending}."]
        return "\n".join(lines)
