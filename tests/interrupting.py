"""Stops a run in this process at an exact episode, as Ctrl-C would."""

from contextlib import contextmanager
from unittest.mock import patch

from unspoken_environment.compiled_loop.driver import CompiledLoop
from unspoken_environment.worlds.simulation import Simulation


@contextmanager
def interrupted_at(stop):
    def reset_or_stop(world, episode, reset=Simulation.reset):
        if episode == stop:
            raise KeyboardInterrupt
        return reset(world, episode)

    def play_or_stop(loop, first, end, play=CompiledLoop.play_chunk):
        if first == stop:
            raise KeyboardInterrupt
        return play(loop, first, min(end, stop) if first < stop else end)

    with (
        patch.object(Simulation, "reset", reset_or_stop),
        patch.object(CompiledLoop, "play_chunk", play_or_stop),
    ):
        yield
