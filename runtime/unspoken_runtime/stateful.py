"""State as named arrays, so that a checkpoint needs no code for each thing that it holds."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from unspoken_runtime.arrays import NamedArrays


class Stateful:
    """An object whose state is its public attributes: arrays, numbers, and others of its kind.

    Constants and scratch space take a leading underscore, which keeps them out of checkpoints.
    """

    growing: ClassVar[Mapping[str, int]] = {}
    """The arrays that fill up during a run, each with the axis along which it does. Checkpoints
    leave out the zeros at the end."""
    former_names: ClassVar[Mapping[str, str]] = {}
    """Where the checkpoints of release 0.1.0 have each attribute that was named otherwise then.
    An empty name says that they have no such level."""

    def save(self) -> NamedArrays:
        """Return the state. The arrays are the live ones, not copies."""
        return {
            path: _trimmed(np.asarray(getattr(owner, name)), owner.growing.get(name))
            for path, _, owner, name in self._attributes()
        }

    def load(self, arrays: NamedArrays) -> None:
        """Take over a saved state, or raise ValueError if an array has another shape."""
        for path, former_path, owner, name in self._attributes():
            present, saved = getattr(owner, name), arrays[path if path in arrays else former_path]
            if (axis := owner.growing.get(name)) is not None and saved.ndim == present.ndim:
                saved = _trimmed(saved, axis)
                _trimmed(present, axis).fill(0)
                present = _first(present, axis, saved.shape[axis])
            if saved.squeeze().shape != np.squeeze(present).shape:
                raise ValueError(f"{path} has the shape {saved.shape}, not {np.shape(present)}")
            if isinstance(present, np.ndarray):
                np.copyto(present, saved.reshape(present.shape), casting="no")
            else:
                setattr(owner, name, saved[()] if isinstance(present, np.generic) else saved.item())

    def _attributes(
        self, at: str = "", formerly_at: str = ""
    ) -> Iterator[tuple[str, str, Stateful, str]]:
        """Yield each one's path, its former path, the object that has it, and its name there."""
        for name, value in vars(self).items():
            if name.startswith("_"):
                continue
            path, former_path = at + name, formerly_at + self.former_names.get(name, name)
            if isinstance(value, np.ndarray | np.generic | int | float):
                yield path, former_path.replace("..", ".").strip("."), self, name
            elif isinstance(value, Stateful):
                yield from value._attributes(f"{path}.", f"{former_path}.")
            elif isinstance(value, list):
                for index, item in enumerate(value):
                    if isinstance(item, Stateful):
                        yield from item._attributes(f"{path}.{index}.", f"{former_path}.{index}.")


def _trimmed(array: NDArray[Any], axis: int | None) -> NDArray[Any]:
    """Return a view without the zeros at the end of an axis."""
    if axis is None:
        return array
    used = np.flatnonzero(array.any(axis=tuple(set(range(array.ndim)) - {axis})))
    return _first(array, axis, used[-1] + 1 if len(used) else 0)


def _first(array: NDArray[Any], axis: int, count: int) -> NDArray[Any]:
    return array[(*[slice(None)] * axis, slice(count))]
