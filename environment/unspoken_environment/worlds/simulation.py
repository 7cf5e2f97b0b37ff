"""The world of a known model: a `Simulator` for each replica, stepped as a batch."""

import numpy as np

from unspoken_environment.worlds.simulator import Simulator
from unspoken_environment.worlds.world import Setup, World
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.compiled.replicas import Replicas
from unspoken_runtime.kernels import kernel


class Simulation(World):
    def __init__(self, setup: Setup) -> None:
        plan = setup.plan
        self._seats, self._replicas = len(plan.seats), plan.replicas
        self.simulators = Replicas(Simulator(setup), plan.replicas)
        self._only_start = None
        if np.count_nonzero(plan.problem.start) == 1:
            self._only_start = np.full(plan.replicas, plan.problem.start.argmax())

    def compile(self) -> None:
        none = np.zeros(0, np.int64)
        self.step(0, 0, none, none[None])
        if self._only_start is None:
            _reset(self.simulators, none)

    def reset(self, episode: int) -> Ints:
        if self._only_start is not None:
            return self._only_start
        state = np.empty(self._replicas, np.int64)
        _reset(self.simulators, state)
        return state

    def step(self, episode: int, stage: int, state: Ints, joint: Ints) -> tuple[list[Floats], Ints]:
        scores, next_state = np.empty((self._seats, len(state))), np.empty_like(state)
        _step(self.simulators, stage, state, joint, scores, next_state)
        return list(scores), next_state


@kernel
def _reset(simulators: Replicas[Simulator], state: Ints) -> None:
    for replica in range(len(state)):
        state[replica] = simulators[replica].reset()


@kernel
def _step(
    simulators: Replicas[Simulator],
    stage: int,
    state: Ints,
    joint: Ints,
    scores: Floats,
    next_state: Ints,
) -> None:
    for replica in range(len(state)):
        simulator = simulators[replica]
        next_state[replica] = simulator.step(stage, state[replica], joint[:, replica])
        for seat in range(len(scores)):
            scores[seat, replica] = simulator.score(seat)
