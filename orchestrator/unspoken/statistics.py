"""95% intervals for a mean over replicas, from Student's t."""

import math

import numpy as np

from unspoken_protocol.arrays import Floats

_Z = 1.959964
_FEW = {1: 12.7062, 2: 4.3027, 3: 3.1824}


def half_width(variance: Floats, replicas: int) -> Floats:
    """From the mean squared deviation over replicas. NaN with one replica."""
    if replicas < 2:
        return np.full_like(variance, np.nan)
    return _t_quantile(replicas - 1) * np.sqrt(variance / (replicas - 1))


def interval(values: Floats) -> tuple[float, float]:
    """Return the mean of `[replica]` values, and the half width of its interval."""
    return float(values.mean()), float(half_width(np.asarray(values.var()), len(values)))


def difference(first: Floats, second: Floats, paired: bool) -> tuple[float, float]:
    """Return the difference of two means, and the half width of its interval.

    Unpaired, each side keeps its own t quantile (Banerjee's interval), which errs on the wide side.
    """
    if paired:
        return interval(first - second)
    (mean, half), (other_mean, other_half) = interval(first), interval(second)
    return mean - other_mean, math.hypot(half, other_half)


def _t_quantile(freedom: int) -> float:
    """The 97.5% point, by the Cornish-Fisher expansion, which is within 0.1% from 4 up."""
    terms = (
        _Z,
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
        (79 * _Z**9 + 776 * _Z**7 + 1482 * _Z**5 - 1920 * _Z**3 - 945 * _Z) / 92160,
    )
    return _FEW.get(freedom) or math.fsum(term / freedom**k for k, term in enumerate(terms))
