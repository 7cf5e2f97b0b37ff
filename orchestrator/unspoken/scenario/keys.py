"""The keys of a scenario. `unspoken.problems` checks those under `[environment]`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import pydantic
from pydantic import Field

from unspoken.problems.kind import Sigma, match_sigma_to_noise
from unspoken.validation import Section, check, suggestion
from unspoken_runtime.errors import InputError

type Table = dict[str, Any]
type Settings = dict[str, Any]
"""Values under dotted keys, such as `feedback.delay`."""
type Chance = Annotated[float, Field(ge=0, le=1)]
type Milliseconds = Annotated[float, Field(ge=0, le=3.6e6)]
type Interval = Annotated[float, Field(gt=0, le=3.6e6)]
type Episode = Annotated[int, Field(ge=0, le=10**12)]

SEAT = re.compile(r"leader|central|follower(-[1-9]\d*)?")


class Outage(Section):
    at_s: Annotated[float, Field(ge=0)]
    for_s: Annotated[float, Field(gt=0)]


class Network(Section):
    """Faults on a link. They change how long a run takes, and never its result."""

    latency_ms: Milliseconds = 0.0
    jitter_ms: Milliseconds = 0.0
    drop: Annotated[float, Field(ge=0, lt=1)] = 0.0
    duplicate: Chance = 0.0
    outages: tuple[Outage, ...] = ()


class FeedbackKeys(Section):
    """Delays, losses and noise in an agent's feedback. They change what it learns."""

    delay: Episode | tuple[Episode, Episode] = 0
    loss: Chance = 0.0
    miss: Chance = 0.0
    deadline_ms: Interval | None = None
    noise: Literal["bernoulli", "gaussian", "none"] | None = None
    sigma: Sigma | None = None
    totals_only: bool = False

    @property
    def delays(self) -> tuple[int, int]:
        return (self.delay, self.delay) if isinstance(self.delay, int) else self.delay

    @pydantic.model_validator(mode="after")
    def _agree(self) -> FeedbackKeys:
        if self.delays[0] > self.delays[1]:
            raise ValueError(f"delay must be [least, most], not {list(self.delays)}")
        match_sigma_to_noise(self.sigma, self.noise)
        return self


class Crash(Section):
    role: str
    episode: Episode


class Recovery(Section):
    patience_s: Annotated[float, Field(gt=0)] = 300.0
    restarts: Annotated[int, Field(ge=0)] = 5
    checkpoint_every: Annotated[int, Field(ge=1)] | None = None


class Scenario(Section):
    episodes: Annotated[int, Field(ge=1, le=10**12)]
    replicas: Annotated[int, Field(ge=1, le=2**31 - 1)] | None = None
    first_replica: Annotated[int, Field(ge=0, le=2**52)] = 0
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    team: str = "default"
    tick_ms: Interval | None = None
    environment: Table
    leader: Table = Field(default_factory=dict)
    follower: Table = Field(default_factory=dict)
    central: Table = Field(default_factory=dict)
    network: Table = Field(default_factory=dict)
    feedback: Table = Field(default_factory=dict)
    crash: tuple[Crash, ...] = ()
    recovery: Recovery = Field(default_factory=Recovery)
    sweep: Table = Field(default_factory=dict)


def check_scenario(table: Table) -> Scenario:
    """Check all but the tables whose meaning depends on the seats, such as `[follower-2]`."""
    return check(Scenario, {k: v for k, v in table.items() if not _is_numbered(k)}, "")


def names_of(seat: str) -> list[str]:
    """What a scenario may call a seat, the more general first: `follower`, then `follower-2`."""
    return list(dict.fromkeys([seat.partition("-")[0], seat]))


def layers(table: Mapping[str, Any], seat: str, place: str = "") -> list[tuple[str, Table]]:
    """The subtables that speak of a seat, with their dotted keys, the more general first."""
    found = []
    for name in names_of(seat):
        key = f"{place}.{name}".lstrip(".")
        if not isinstance(table.get(name, {}), dict):
            raise InputError(f"{key}: must be a table, such as [{key}]")
        if name in table:
            found.append((key, table[name]))
    return found


def for_seat[SectionType: Section](
    keys: type[SectionType], table: Table, seat: str, place: str
) -> SectionType:
    """Check `[place]`, overlaid with `[place.follower]` and then with `[place.follower-2]`."""
    merged = {key: value for key, value in table.items() if not SEAT.fullmatch(key)}
    for key, value in merged.items():
        if isinstance(value, dict):
            raise InputError(
                f"{place}.{key}: no such seat{suggestion(key, ['leader', 'follower'])}"
            )
    checked = check(keys, merged, place)
    for key, layer in layers(table, seat, place):
        merged = {**merged, **layer}
        checked = check(keys, merged, key)
    return checked


def _is_numbered(key: str) -> bool:
    return key.startswith("follower-") and SEAT.fullmatch(key) is not None
