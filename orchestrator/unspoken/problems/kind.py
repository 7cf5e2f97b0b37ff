"""What every kind of problem has: the keys that describe its rewards, and a way to be built."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
import pydantic
from pydantic import Field

from unspoken.checking import Section
from unspoken.problems import limits
from unspoken_environment.problem import Problem
from unspoken_protocol.arrays import Floats
from unspoken_protocol.briefing import Noise
from unspoken_protocol.errors import InputError

Reward: TypeAlias = Annotated[float, Field(ge=-limits.MAGNITUDE, le=limits.MAGNITUDE)]
Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Actions: TypeAlias = Annotated[int, Field(ge=1, le=limits.ACTIONS)]
Horizon: TypeAlias = Annotated[int, Field(ge=1, le=limits.HORIZON)]
Locate: TypeAlias = Callable[[tuple[int, ...]], str]
"""Names, for a message, the place in the user's input that an array's index came from."""

UNIT = (0.0, 1.0)


class Kind(Section):
    """The keys of one kind of problem. The first line of a subclass's docstring describes it."""

    kind: str
    noise: Noise = "bernoulli"
    sigma: Annotated[float, Field(gt=0, le=limits.MAGNITUDE)] | None = None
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
    def _match_sigma_to_noise(self) -> "Kind":
        if self.noise == "gaussian" and self.sigma is None:
            raise ValueError('noise = "gaussian" needs sigma, its standard deviation')
        if self.noise != "gaussian" and self.sigma is not None:
            raise ValueError(f'sigma needs noise = "gaussian", but the noise is "{self.noise}"')
        return self
