"""Stops a run in this process at an exact episode, as Ctrl-C would."""

from unittest.mock import patch

from unspoken_environment.worlds.simulation import Simulation


def interrupted_at(stop):
    def reset_or_stop(world, episode, reset=Simulation.reset):
        if episode == stop:
            raise KeyboardInterrupt
        return reset(world, episode)

    return patch.object(Simulation, "reset", reset_or_stop)
