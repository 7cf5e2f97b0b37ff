"""The array types that cross between roles and into kernels. All are C-contiguous."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Ints = NDArray[np.int64]
type Floats = NDArray[np.float64]
type Flags = NDArray[np.bool_]
type Streams = NDArray[np.uint64]
type NamedArrays = dict[str, NDArray[Any]]
