"""The array types that cross between roles and into kernels. All are C-contiguous."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Streams: TypeAlias = NDArray[np.uint64]
NamedArrays: TypeAlias = dict[str, NDArray[Any]]
