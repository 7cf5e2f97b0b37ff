"""Fetches a bandit learner's rows into the processor's cache, a few pieces of feedback ahead.

A large batch outgrows the cache, and each piece needs another prefix of another replica.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from unspoken_protocol.contract import Briefing
from unspoken_runtime.arrays import Ints
from unspoken_runtime.compiled.replicas import CACHE_LINE, Replicas
from unspoken_runtime.kernels import inlined

AHEAD = 8
"""Pieces."""
FROM_BYTES, LONGEST_ROW = 2**19, 1024
"""A smaller state stays in the cache, and the processor fetches the rest of a longer row itself."""


def lines_to_fetch(learners: Replicas[Any], briefing: Briefing) -> Ints:
    """Return a row for each cache line: its address, and its steps by replica and by prefix."""
    arrays = learners.arrays() if briefing.is_bandit and briefing.prefixes > 1 else []
    by_prefix = [array for array in arrays if array.shape[1:2] == (briefing.prefixes,)]
    if sum(array.nbytes for array in by_prefix) < FROM_BYTES:
        by_prefix = []
    lines = []
    for array in by_prefix:
        last = min(array.strides[1], LONGEST_ROW) - array.itemsize
        offsets = {*range(0, last, CACHE_LINE), last}
        lines += [(array.ctypes.data + offset, *array.strides[:2]) for offset in sorted(offsets)]
    return np.array(lines, np.int64).reshape(-1, 3)


@inlined
def fetch(lines: Ints, replica: int, prefix: int) -> None:
    for line in range(len(lines)):
        _prefetch(lines[line, 0] + replica * lines[line, 1] + prefix * lines[line, 2])


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, address: Any) -> Any:
    """The processor's hint, which never fails, whatever the address."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, pointer = ir.IntType(32), cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(hint, [builder.inttoptr(arguments[0], pointer), word(1), word(3), word(1)])

    return types.none(types.int64), emit
