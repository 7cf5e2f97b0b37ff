"""Describes built-in algorithms, so that a scenario is checked without loading any kernel."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from unspoken_protocol.briefing import Briefing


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
    """The bytes that one replica may come to need."""
    settings: Mapping[str, Setting] = field(default_factory=dict)
