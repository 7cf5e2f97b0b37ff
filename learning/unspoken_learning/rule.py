"""The base class of the built-in learners. `unspoken_protocol.contract` describes their form."""

from typing import ClassVar

from unspoken_protocol.contract import CompiledBriefing, CompiledFeedback, CompiledView
from unspoken_runtime.compiled.attributes import Compiled


class Rule(Compiled):
    """One replica's learner. Its methods are compiled, all but `__init__`."""

    former_names: ClassVar[dict[str, str]] = {"rng": "streams"}

    def __init__(self, briefing: CompiledBriefing) -> None:
        self.rng = briefing.rng

    def start(self) -> None:
        """Draw whatever must be drawn before the first step."""

    def act(self, view: CompiledView) -> int:
        raise NotImplementedError

    def learn(self, feedback: CompiledFeedback) -> None:
        """Take in what came of one earlier step."""
