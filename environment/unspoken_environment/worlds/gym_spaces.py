"""Numbers the members of a finite Gymnasium space, row by row."""

from itertools import product
from typing import Any

import numpy as np
from gymnasium import spaces


def axes_of(space: spaces.Space[Any]) -> list[range] | None:
    """The values that each part of a member can take, or None if the space is not of that sort."""
    match space:
        case spaces.Discrete():
            return [range(int(space.start), int(space.start + space.n))]
        case spaces.MultiDiscrete() if space.nvec.ndim == 1:
            return list(
                map(range, space.start.tolist(), (space.start + space.nvec).tolist(), strict=True)
            )
        case spaces.MultiBinary() if len(space.shape) == 1:
            return [range(2)] * space.shape[0]
        case spaces.Tuple() if all(isinstance(part, spaces.Discrete) for part in space.spaces):
            return [axis for part in space.spaces for axis in axes_of(part) or ()]
    return None


def members(space: spaces.Space[Any]) -> list[Any]:
    """Each member as an integer or a tuple of them, which `key` also makes of an observation."""
    axes = axes_of(space) or []
    return list(axes[0] if isinstance(space, spaces.Discrete) else product(*axes))


def key(member: Any) -> Any:
    plain = np.asarray(member).tolist()
    return tuple(plain) if isinstance(plain, list) else plain


def native(space: spaces.Space[Any], member: Any) -> Any:
    """Turn one of `members` into what an environment's `step` expects."""
    is_array = isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary)
    return np.array(member, space.dtype) if is_array else member
