"""Draws one replica's states and rewards from a known model."""

from typing import NamedTuple

import numpy as np

from unspoken_environment.worlds.world import Setup
from unspoken_protocol.contract import Noise
from unspoken_protocol.draws import Stream
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.compiled.attributes import Compiled
from unspoken_runtime.kernels import inlined, natural


class _Reading(NamedTuple):
    """One noisy look at a branch's reward. Seats that ask for the same one get the same number."""

    branch: int
    objective: int
    noise: Noise
    sigma: float
    private_to: str


class Simulator(Compiled):
    """In a bandit an outcome is only a reward, so each reading draws its own.

    In an MDP it is also the next state, so there is one draw of the `transitions` for all.
    """

    fixed = ("_is_mdp",)

    def __init__(self, setup: Setup) -> None:
        problem, seats = setup.plan.problem, setup.plan.seats
        wanted = [
            [
                _Reading(
                    branch, seat.objective, seat.noise, seat.sigma, seat.name * problem.independent
                )
                for branch in seat.branches
            ]
            for seat in seats
        ]
        readings = list(dict.fromkeys(reading for own in wanted for reading in own))
        self._read = np.array([readings.index(reading) for own in wanted for reading in own])
        self._first_read = np.cumsum([0, *map(len, wanted)])
        """Seat i averages the readings `_read[_first_read[i] : _first_read[i + 1]]`."""
        self.reward_samplers = [_RewardSampler(setup, reading) for reading in readings]
        self._is_mdp = not problem.is_bandit
        self.transitions = _OutcomeSampler(setup, 0, "transitions", used=self._is_mdp)
        self._next_state = problem.models[0].next_state
        self._start = np.concatenate([[0], np.cumsum(problem.start)])
        self._starts_vary = bool(np.count_nonzero(problem.start) > 1)
        self._only_start = problem.start.argmax()
        self.rng = setup.stream("start", self._starts_vary)
        self.scratch = ["transitions"] * (not self._is_mdp) + ["rng"] * (not self._starts_vary)

    def reset(self) -> int:
        """Return an episode's first state."""
        if not self._is_mdp:
            return 0
        if self._starts_vary:
            return _pick(self.rng, self._start, 0, len(self._start) - 1)
        return int(self._only_start)

    def step(self, stage: int, state: int, joint: Ints) -> int:
        """Given each branch's joint action, draw the rewards and return the next state."""
        outcome = 0
        if self._is_mdp:
            outcome = self.transitions.draw(stage, state, joint[0])
            state = self._next_state[outcome]
        for sampler in self.reward_samplers:
            sampler.read(outcome if self._is_mdp else sampler.pull(joint))
        return state

    def score(self, seat: int) -> float:
        """Return a seat's score in the latest step."""
        if len(self.reward_samplers) == 1:
            return self.reward_samplers[0].score
        first, end = natural(self._first_read[seat]), natural(self._first_read[seat + 1])
        total: float = self.reward_samplers[self._read[first]].score
        for other in range(first + 1, end):
            total += self.reward_samplers[self._read[other]].score
        return total if end == first + 1 else total / (end - first)


class _OutcomeSampler(Compiled):
    """Draws one of a cell's outcomes."""

    def __init__(self, setup: Setup, branch: int, label: str, used: bool) -> None:
        problem = setup.plan.problem
        model = problem.models[branch]
        self._first, self._states = model.first, problem.states * (model.stages > 1)
        self._edges = np.concatenate([[0], np.cumsum(model.probability)]) if used else np.zeros(1)
        self._joint_actions = problem.joint_actions(problem.branches[branch])
        self.rng = setup.stream(label, used)

    def draw(self, stage: int, state: int, joint: int) -> int:
        cell = natural((stage * self._states + state) * self._joint_actions + joint)
        first = self._first[cell]
        return _pick(self.rng, self._edges, first, self._first[cell + 1] - first)


class _RewardSampler(Compiled):
    """Takes one `_Reading`, and keeps it as `score`."""

    temporary = ("score",)

    def __init__(self, setup: Setup, reading: _Reading) -> None:
        problem = setup.plan.problem
        model, (low, high) = problem.models[reading.branch], problem.range
        reward = model.reward[reading.objective]
        plain = problem.is_bandit and np.diff(model.first).max() == 1
        if plain:  # The joint action is the outcome.
            reward = model.expected(reward)
        self._draws_outcomes = problem.is_bandit and not plain
        drawer = f"outcomes/{reading.branch}/{reading.private_to}"
        self.outcomes = _OutcomeSampler(setup, reading.branch, drawer, self._draws_outcomes)
        self._branch, self._means = reading.branch, (reward - low) / (high - low)
        self._binary = reading.noise == "bernoulli"
        self._sigma = reading.sigma / (high - low) if reading.noise == "gaussian" else 0.0
        self.rng, self.score = setup.stream("/".join(map(str, reading))), 0.0
        self.scratch = ["outcomes"] * (not self._draws_outcomes)

    def pull(self, joint: Ints) -> int:
        """Return the outcome of a bandit's step."""
        own: int = joint[natural(self._branch)]
        return self.outcomes.draw(0, 0, own) if self._draws_outcomes else own

    def read(self, outcome: int) -> None:
        mean = self._means[natural(outcome)]
        if self._binary:
            self.score = 1.0 * (self.rng.random() < mean)
        else:
            self.score = self.rng.normal(mean, self._sigma) if self._sigma > 0 else mean


@inlined
def _pick(rng: Stream, edges: Floats, first: int, count: int) -> int:
    """Draw one of `count` outcomes from `first` on; outcome `i` spans `edges[i : i + 2]`."""
    target = edges[first] + rng.random() * (edges[first + count] - edges[first])
    while count > 1:
        half = count >> 1
        first += half * (edges[natural(first + half)] <= target)
        count -= half
    return natural(first)
