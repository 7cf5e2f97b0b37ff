"""Opens the kind of world that a problem calls for."""

from collections.abc import Callable

from unspoken_environment.problem import Source
from unspoken_environment.worlds.live import Live
from unspoken_environment.worlds.logged import Logged
from unspoken_environment.worlds.simulation import Simulation
from unspoken_environment.worlds.world import Setup, World
from unspoken_runtime.user_code.import_scope import scope_for


def open_world(setup: Setup) -> World:
    if (source := setup.plan.problem.source) is None:
        return Simulation(setup)
    scope = scope_for(source.code.target, source.code.pickled)
    make: Callable[..., World] = scope.subclass(
        _class_of(source), "__init__", "reset", "step", "close"
    )
    return make(setup, source)


def _class_of(source: Source) -> type[World]:
    if source.world == "Stepped":
        from unspoken_environment.worlds.gym import Stepped  # Gymnasium is an optional extra.

        return Stepped
    return Logged if source.world == "Logged" else Live
