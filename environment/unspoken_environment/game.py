"""The run loop, for bandits and MDPs and for every list of seats."""

from itertools import groupby
from time import perf_counter

from unspoken_environment.account import Account
from unspoken_environment.agents import Agents
from unspoken_environment.desk import Desk
from unspoken_environment.tally import Tally
from unspoken_environment.world import Setup, open_world
from unspoken_protocol.stateful import Stateful

WORTH_A_MESSAGE = 512
"""From this many replicas, and in any MDP, followers get their feedback in a message of its own.
They then learn while the leader acts, which saves more than the message costs."""


class Game(Stateful):
    def __init__(self, setup: Setup, linked: bool) -> None:
        """`linked` says that the agents are other processes, which can work at the same time."""
        plan, seats = setup.plan, setup.plan.seats
        self.world = open_world(setup)
        self.desks: list[Desk] = []
        for seat in seats:
            self.desks.append(Desk(seat, [self.desks[seen] for seen in seat.sees], setup))
        last_seats = [i for i in range(len(seats)) if all(i not in seat.sees for seat in seats)]
        self._joint = [self.desks[seat].joint for seat in last_seats]
        self.account = Account(plan, self._joint, last_seats)
        self.tally = Tally(len(seats))
        self._stages = range(plan.problem.horizon)
        places = list(enumerate(self.desks))
        self._turns = [list(turn) for _, turn in groupby(places, lambda p: len(seats[p[0]].sees))]
        worth_it = plan.replicas >= WORTH_A_MESSAGE or not plan.problem.is_bandit
        self._told_early = places[1:] if linked and worth_it else []

    def play(self, episode: int, agents: Agents) -> None:
        """Play one episode of every replica."""
        state = self.world.reset(episode)
        for stage in self._stages:
            began = perf_counter()
            for seat, desk in self._told_early:
                agents.send(seat, desk.step(None))
            for turn in self._turns:
                for seat, desk in turn:
                    agents.send(seat, desk.prompt(episode, stage, state))
                if turn is self._turns[-1]:  # The wait for the last seats is otherwise idle.
                    agents.flush()
                    self.account.settle()
                for seat, desk in turn:
                    desk.accept(agents.receive(seat))
            scores, next_state = self.world.step(episode, stage, state, self._joint)
            lost = self.world.feedback_lost
            for seat, desk in enumerate(self.desks):
                desk.reward(scores[seat], next_state, lost)
            self.account.observe(episode, stage, state, scores)
            state = next_state
            self.tally.time_step(perf_counter() - began)

    def ask_to_save(self, episodes: int, agents: Agents) -> list[int]:
        """Send each seat its last feedback and a Save, and return the numbers of the Saves."""
        self.account.settle()
        for seat, desk in enumerate(self.desks):
            agents.send(seat, desk.step(None))
            agents.send(seat, desk.checkpoint(episodes))
        return [desk.number for desk in self.desks]
