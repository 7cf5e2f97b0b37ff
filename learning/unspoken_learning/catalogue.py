"""Describes built-in algorithms, so that a scenario is checked without loading any kernel."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from unspoken_protocol.contract import Briefing


@dataclass(frozen=True)
class Setting:
    """A constant of an algorithm: a finite number from `least` to `most`."""

    default: float
    about: str
    least: float = 0.0
    most: float = math.inf


@dataclass(frozen=True)
class Algorithm:
    """A built-in learner. It is built with every one of its settings, as floats, by keyword."""

    target: str
    """Where its class is, as `module:Class`."""
    about: str
    memory: Callable[[Briefing], int]
    """Returns the most bytes that one replica can need."""
    settings: Mapping[str, Setting] = field(default_factory=dict)
    revision: int = 1
    """Raise it when the learner's moves or the meaning of its saved state change."""

    def with_defaults(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return every setting: the given ones, and the defaults for the rest."""
        defaults = {name: setting.default for name, setting in self.settings.items()}
        numbers = {name: float(given.get(name, default)) for name, default in defaults.items()}
        return {**given, **numbers}


@dataclass(frozen=True)
class Catalogue:
    """The built-in algorithms of one role, by name."""

    bandit: Mapping[str, Algorithm]
    mdp: Mapping[str, Algorithm]

    def fit_for(self, briefing: Briefing) -> Mapping[str, Algorithm]:
        """Return the algorithms for the briefing's kind of problem: a bandit or an MDP."""
        return self.bandit if briefing.is_bandit else self.mdp

    def revision_of(self, algorithm: str, briefing: Briefing) -> int:
        """Return a built-in algorithm's revision, or 1 for a user's, which no release changes."""
        built_in = self.fit_for(briefing).get(algorithm)
        return built_in.revision if built_in else 1


def central_briefing[AnyBriefing: Briefing](
    briefing: AnyBriefing, offered: list[int] | None = None
) -> AnyBriefing:
    """Return the briefing of one seat that takes the actions of all."""
    joint = math.prod((*briefing.above, briefing.actions, *briefing.below))
    offers = None if offered is None else (tuple(np.bincount(offered, minlength=joint).tolist()),)
    return replace(
        briefing, actions=joint, above=(), below=(), side_by_side=False, offers=offers, misses=False
    )
