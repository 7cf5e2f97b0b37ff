"""Feedback in the form that the MDP kernels take."""

from typing import NamedTuple

from unspoken_runtime.arrays import Floats, Ints


class Steps(NamedTuple):
    """Steps of one stage. Arrays are `[piece]`, and a replica may have none or several."""

    stage: int
    replica: Ints
    state: Ints
    prefix: Ints
    action: Ints
    score: Floats
    next_state: Ints
