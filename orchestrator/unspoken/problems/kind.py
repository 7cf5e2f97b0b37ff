"""What every kind of problem has: the keys that describe its rewards, and a way to be built."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import pydantic
from pydantic import Field

from unspoken.problems import limits
from unspoken.validation import Section
from unspoken_environment.problem import Problem
from unspoken_protocol.contract import Noise
from unspoken_runtime.arrays import Floats
from unspoken_runtime.errors import InputError

type Reward = Annotated[float, Field(ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)]
type Share = Annotated[float, Field(ge=0, le=1)]
type Actions = Annotated[int, Field(ge=1, le=limits.ACTIONS)]
type Depth = Annotated[int, Field(ge=2, le=limits.LEVELS)]
type States = Annotated[int, Field(ge=2, le=limits.STATES)]
type Seed = Annotated[int, Field(ge=0, lt=2**64)]
type Horizon = Annotated[int, Field(ge=1, le=limits.HORIZON)]
type Locate = Callable[[tuple[int, ...]], str]
"""Names the place in the user's input that an array's index came from, or for () the array."""

UNIT = (0.0, 1.0)
TWO_AGENTS_ONLY = dict.fromkeys(
    ["depth", "followers"], "an MDP has one leader and one follower; chains and stars are bandits"
)
ONE_STAGE_ONLY = dict.fromkeys(
    ["horizon", "transitions"], 'this kind is a bandit, with one stage; see kind = "mdp"'
)
type Sigma = Annotated[float, Field(gt=0, le=1e100)]


def match_sigma_to_noise(sigma: float | None, noise: str | None) -> None:
    """Raise ValueError, for a validator. A sigma with no noise named implies Gaussian noise."""
    if noise == "gaussian" and sigma is None:
        raise ValueError('noise = "gaussian" needs sigma, its standard deviation')
    if noise not in ("gaussian", None) and sigma is not None:
        raise ValueError(f'sigma needs noise = "gaussian", but the noise is "{noise}"')


class Kind(Section):
    """The keys of one kind of problem. The first line of a subclass's docstring describes it."""

    unsupported: ClassVar[Mapping[str, str]] = {}
    """Keys of other kinds that a user may well try here, each with the reason to refuse it."""

    kind: str
    noise: Noise = "bernoulli"
    sigma: Sigma | None = None
    range: tuple[Reward, Reward] | None = None
    rewards: Literal["shared", "independent"] = "shared"
    minimise: bool = False

    @abstractmethod
    def build(self) -> Problem:
        """Make the problem, usually through `finish`, or raise InputError."""

    def finish(self, problem: Problem) -> Problem:
        """Apply the shared keys to a problem in the user's signs. Its own range is the default."""
        low, high = self.range or problem.range
        models = problem.models
        if self.minimise:
            # Subtracting from zero, unlike negating, never gives -0.0.
            low, high = 0.0 - high, 0.0 - low
            models = tuple(replace(model, reward=0.0 - model.reward) for model in models)
        return replace(
            problem,
            models=models,
            range=(low, high),
            noise=self.noise,
            sigma=self.sigma or 0.0,
            independent=self.rewards == "independent",
            minimise=self.minimise,
        )

    def require_in_range(
        self, values: Floats, locate: Locate, default: tuple[float, float] = UNIT
    ) -> None:
        """Refuse the first of `values` that lies outside the range. NaN is an empty cell."""
        low, high = self.range or default
        outside = (values < low) | (values > high)
        if outside.any():
            index = tuple(int(i) for i in np.unravel_index(outside.argmax(), values.shape))
            raise InputError(
                f"{locate(index)}: {values[index]:.15g} is outside the range "
                f"[{low:.15g}, {high:.15g}]; set environment.range to hold every value, "
                f"here from {np.nanmin(values):.15g} to {np.nanmax(values):.15g}"
            )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _accept_minimize(cls, data: Any) -> Any:
        if not isinstance(data, Mapping) or "minimize" not in data:
            return data
        if "minimise" in data:
            raise ValueError("minimise and minimize are one key; give only one of them")
        return {"minimise" if key == "minimize" else key: value for key, value in data.items()}

    @pydantic.field_validator("range")
    @classmethod
    def _require_width(cls, ends: tuple[float, float] | None) -> tuple[float, float] | None:
        if ends is not None and not ends[1] - ends[0] >= 1 / limits.MAGNITUDE:
            raise ValueError(f"must be [low, high] with low below high, not {list(ends)}")
        return ends

    @pydantic.model_validator(mode="after")
    def _agree_on_noise(self) -> Kind:
        match_sigma_to_noise(self.sigma, self.noise)
        return self


class VaryingKind(Kind):
    """A kind whose outcomes already differ in reward, so that no noise need be added."""

    noise: Noise = "bounded"

    @pydantic.field_validator("noise")
    @classmethod
    def _admit_variation(cls, noise: Noise) -> Noise:
        # "none" would promise the agents that one reward tells them the mean.
        return "bounded" if noise == "none" else noise

    def finish_varying(self, problem: Problem, locate: Locate) -> Problem:
        """Like `finish`, but the default range runs from the least reward to the greatest."""
        rewards = problem.models[0].reward[0]
        low, high = float(rewards.min()), float(rewards.max())
        if high - low < 1 / limits.MAGNITUDE:
            high = low + max(1.0, abs(low))
        self.require_in_range(rewards, locate, (low, high))
        return self.finish(replace(problem, range=(low, high)))
