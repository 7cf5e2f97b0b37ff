"""Draws states and rewards from a known model."""

from typing import ClassVar, NamedTuple

import numpy as np

from unspoken_environment.problem import Model
from unspoken_environment.worlds.world import Setup, World
from unspoken_protocol.contract import Noise
from unspoken_protocol.draws import normal, uniform
from unspoken_runtime.arrays import Floats, Ints, Streams
from unspoken_runtime.kernels import inlined, kernel
from unspoken_runtime.stateful import Stateful

_NO_INTS = np.zeros(0, np.int64)


class _Reading(NamedTuple):
    """One noisy look at a branch's reward. Seats that ask for the same one get the same number."""

    branch: int
    objective: int
    noise: Noise
    sigma: float
    private_to: str


class Simulation(World):
    former_names: ClassVar = {"reward_samplers": "gauges"}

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
        self._of_seat = [[readings.index(reading) for reading in own] for own in wanted]
        # In a bandit an outcome is only a reward, so each reading draws its own. In an MDP it is
        # also the next state, which all share.
        self.reward_samplers = [_RewardSampler(setup, reading) for reading in readings]
        self.transitions = None if problem.is_bandit else _OutcomeSampler(setup, 0, "transitions")
        self._next_state = problem.models[0].next_state
        self._start = np.concatenate([[0], np.cumsum(problem.start)])
        self._only_start = None
        self._replicas = setup.plan.replicas
        if np.count_nonzero(problem.start) == 1:
            self._only_start = np.full(self._replicas, problem.start.argmax())
        else:
            self.streams = setup.streams("start")
            _draw_starts(self.streams, self._start, _NO_INTS)

    def reset(self, episode: int) -> Ints:
        if self._only_start is not None:
            return self._only_start
        state = np.empty(self._replicas, np.int64)
        _draw_starts(self.streams, self._start, state)
        return state

    def step(
        self, episode: int, stage: int, state: Ints, joint: list[Ints]
    ) -> tuple[list[Floats], Ints]:
        if self.transitions is None:
            read = [sampler.pull(state, joint) for sampler in self.reward_samplers]
        else:
            outcome = self.transitions.draw(stage, state, joint[0])
            read = [sampler.read(outcome) for sampler in self.reward_samplers]
            state = self._next_state.take(outcome)
        scores = [
            read[own[0]]
            if len(own) == 1
            else sum((read[i] for i in own[1:]), read[own[0]]) / len(own)
            for own in self._of_seat
        ]
        return scores, state


class _OutcomeSampler(Stateful):
    """Draws one of each cell's outcomes."""

    def __init__(self, setup: Setup, branch: int, label: str) -> None:
        problem = setup.plan.problem
        model = problem.models[branch]
        self._first, self._stages, self._states = model.first, model.stages, problem.states
        self._edges = np.concatenate([[0], np.cumsum(model.probability)])
        self._joint_actions = problem.joint_actions(problem.branches[branch])
        self._outcome = np.empty(setup.plan.replicas, np.int64)
        self.streams = setup.streams(label)
        self.draw(0, _NO_INTS, _NO_INTS)  # Compiles now, outside the time spent stepping.

    def draw(self, stage: int, state: Ints, joint: Ints) -> Ints:
        row = stage % self._stages * self._states
        _draw_outcomes(
            self.streams,
            self._first,
            self._edges,
            row,
            self._joint_actions,
            state,
            joint,
            self._outcome,
        )
        return self._outcome


class _RewardSampler(Stateful):
    """Takes one `_Reading`."""

    former_names: ClassVar = {"outcomes": "lottery"}

    def __init__(self, setup: Setup, reading: _Reading) -> None:
        problem = setup.plan.problem
        model: Model = problem.models[reading.branch]
        low, high = problem.range
        reward = model.reward[reading.objective]
        label = "/".join(map(str, reading))
        self.outcomes = None
        if problem.is_bandit and np.diff(model.first).max() == 1:
            reward = model.expected(reward)  # A plain table: the joint action is the outcome.
        elif problem.is_bandit:
            drawer = f"outcomes/{reading.branch}/{reading.private_to}"
            self.outcomes = _OutcomeSampler(setup, reading.branch, drawer)
        self._branch = reading.branch
        self._means = (reward - low) / (high - low)
        self._binary = reading.noise == "bernoulli"
        self._sigma = reading.sigma / (high - low) if reading.noise == "gaussian" else 0.0
        self.streams = setup.streams(label)
        self.read(_NO_INTS)

    def pull(self, state: Ints, joint: list[Ints]) -> Floats:
        own = joint[self._branch]
        return self.read(own if self.outcomes is None else self.outcomes.draw(0, state, own))

    def read(self, outcome: Ints) -> Floats:
        score = np.empty(len(outcome))
        _add_noise(self.streams, self._means, outcome, self._binary, self._sigma, score)
        return score


@inlined
def _pick(streams: Streams, replica: int, edges: Floats, first: int, count: int) -> int:
    """Draw one of `count` outcomes from `first` on; outcome `i` spans `edges[i : i + 2]`."""
    target = edges[first] + uniform(streams, replica) * (edges[first + count] - edges[first])
    while count > 1:
        half = count // 2
        first += half * (edges[first + half] <= target)
        count -= half
    return first


@kernel
def _draw_starts(streams: Streams, edges: Floats, state: Ints) -> None:
    for replica in range(len(state)):
        state[replica] = _pick(streams, replica, edges, 0, len(edges) - 1)


@kernel
def _draw_outcomes(
    streams: Streams,
    first: Ints,
    edges: Floats,
    row: int,
    joint_actions: int,
    state: Ints,
    joint: Ints,
    outcome: Ints,
) -> None:
    for replica in range(len(joint)):
        cell = (row + state[replica]) * joint_actions + joint[replica]
        outcome[replica] = _pick(
            streams, replica, edges, first[cell], first[cell + 1] - first[cell]
        )


@kernel
def _add_noise(
    streams: Streams, means: Floats, outcome: Ints, binary: bool, sigma: float, score: Floats
) -> None:
    for replica in range(len(outcome)):
        mean = means[np.uint64(outcome[replica])]
        if binary:
            score[replica] = uniform(streams, replica) < mean
        elif sigma > 0:
            score[replica] = mean + sigma * normal(streams, replica)
        else:
            score[replica] = mean
