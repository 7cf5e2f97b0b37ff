"""Plays a trial in this process, and keeps what the learner's seat was sent, to send it again."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from unspoken.scenario.catalogues import catalogue_of
from unspoken.scenario.resolve import resolve
from unspoken.scenario.source import ScenarioSource
from unspoken_environment.agents import InProcess
from unspoken_environment.checkpointing import ask_to_save
from unspoken_environment.game import Game, Observers
from unspoken_environment.worlds.world import Setup
from unspoken_learning.agent import Agent
from unspoken_protocol.messages import Save, Start, Step
from unspoken_protocol.tickets import AgentTicket, LearnerChoice
from unspoken_runtime.arrays import Ints

type Message = Start | Step | Save


@dataclass(frozen=True)
class SeatHistory:
    """All that one seat was sent in a run, and what it did."""

    messages: list[Message]
    actions: Ints
    """`[step, replica]`."""


class TrialRun:
    """One seat of a scenario. Raises InputError if the scenario cannot be resolved."""

    def __init__(
        self, source: ScenarioSource, seat: str, loaded: LearnerChoice | None = None
    ) -> None:
        """`loaded` stands in for the seat's learner, so that a user's file is run only once."""
        self.source, self._name, self._loaded = source, seat, loaded
        self._spec = resolve(source)
        seats = [one.name for one in self._spec.plan.seats]
        self._seat = seats.index(seat)
        self._tickets = [self._spec.agent_ticket("check", i, "") for i in range(len(seats))]
        if loaded:
            self._tickets[self._seat] = replace(self.ticket, learner=loaded)

    @property
    def ticket(self) -> AgentTicket:
        return self._tickets[self._seat]

    def only(self, replica: int) -> TrialRun:
        """The same run, of one of its replicas alone."""
        source = self.source.overridden({"first_replica": replica, "replicas": 1})
        return TrialRun(source, self._name, self._loaded)

    def agent(self, folder: Path | None = None) -> Agent:
        return _agent(self.ticket, folder)

    def play(self) -> SeatHistory:
        """Play to the end with two checkpoints on the way, or raise RunError."""
        messages: list[Message] = []
        actions: list[Ints] = []
        appliers = [_agent(ticket).apply for ticket in self._tickets]
        learner = appliers[self._seat]

        def recorded(message: Message) -> Ints | None:
            messages.append(deepcopy(message))
            if (reply := learner(message)) is not None:
                actions.append(reply.copy())
            return reply

        appliers[self._seat] = recorded
        plan, agents = self._spec.plan, InProcess(appliers)
        game = Game(Setup(plan, None))

        def save_twice(episode: int) -> None:
            if episode in (plan.episodes // 10, plan.episodes // 2):
                ask_to_save(game.seats, episode, agents)

        agents.start(0, [0] * len(appliers))
        game.play(range(plan.episodes), agents, Observers(before_episode=[save_twice]))
        return SeatHistory(messages, np.array(actions))


def actions_of(agent: Agent, messages: Iterable[Message]) -> Ints:
    """Return `[step, replica]`."""
    return np.array([actions for actions in map(agent.apply, messages) if actions is not None])


def _agent(ticket: AgentTicket, folder: Path | None = None) -> Agent:
    return Agent(ticket, catalogue_of(ticket.briefing.seat), folder, say=lambda _: None)
