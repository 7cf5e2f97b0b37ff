"""State as named arrays, so that a checkpoint needs no code for each thing that it holds."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np

from unspoken_protocol.arrays import NamedArrays


class Stateful:
    """An object whose state is its public attributes: arrays, numbers, and others of its kind.

    Constants and scratch space take a leading underscore, which keeps them out of checkpoints.
    """

    growing: ClassVar[Mapping[str, int]] = {}
    """The arrays that grow during a run, each with the axis along which it does."""

    def save(self) -> NamedArrays:
        """Return the state. The arrays are the live ones, not copies."""
        return {
            path: np.asarray(getattr(owner, name)) for path, owner, name in self._attributes("")
        }

    def load(self, arrays: NamedArrays) -> None:
        """Take over a saved state, or raise ValueError if an array has another shape."""
        for path, owner, name in self._attributes(""):
            present, saved = getattr(owner, name), arrays[path]
            fixed = list(np.shape(present))
            if (axis := owner.growing.get(name)) is not None and saved.ndim > axis:
                fixed[axis] = saved.shape[axis]
            if saved.shape != tuple(fixed):
                raise ValueError(f"{path} has the shape {saved.shape}, not {np.shape(present)}")
            if isinstance(present, np.generic):
                setattr(owner, name, saved[()])
            elif not isinstance(present, np.ndarray):
                setattr(owner, name, saved.item())
            elif present.shape == saved.shape:
                np.copyto(present, saved, casting="no")
            else:
                setattr(owner, name, saved.astype(present.dtype, casting="no"))

    def _attributes(self, prefix: str) -> Iterator[tuple[str, "Stateful", str]]:
        for name, value in vars(self).items():
            if name.startswith("_"):
                continue
            if isinstance(value, np.ndarray | np.generic | int | float):
                yield prefix + name, self, name
            elif isinstance(value, Stateful):
                yield from value._attributes(f"{prefix}{name}.")
            elif isinstance(value, list):
                for index, item in enumerate(value):
                    if isinstance(item, Stateful):
                        yield from item._attributes(f"{prefix}{name}.{index}.")
