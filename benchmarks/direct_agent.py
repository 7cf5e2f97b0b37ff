"""An agent for benchmarks that drive the run loop themselves, and look inside the learners."""

from unspoken.scenario.catalogues import catalogue_of
from unspoken_learning.loading import load_learner
from unspoken_protocol.messages import Save, Start, Step
from unspoken_protocol.tickets import AgentTicket
from unspoken_runtime.arrays import Ints


class DirectAgent:
    """Carries out a seat's messages as its agent would, with the learner left in view."""

    def __init__(self, ticket: AgentTicket) -> None:
        briefing = ticket.briefing
        maker = load_learner(ticket.learner, catalogue_of(briefing.seat), briefing)
        self.learner = maker.make(briefing)

    def __call__(self, message: Start | Step | Save) -> Ints | None:
        if not isinstance(message, Step):
            return None
        if message.feedback is not None:
            self.learner.learn(message.feedback)
        return None if message.view is None else self.learner.act(message.view)
