"""95% intervals for a mean over replicas, from Student's t."""

import math

import numpy as np

from unspoken_runtime.arrays import Floats


def half_width(variance: Floats, replicas: int) -> Floats:
    """Return half the width of the interval, or NaN with one replica.

    `variance` is the mean squared deviation over replicas.
    """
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
    """Return the 97.5% point of Student's t with that many degrees of freedom."""
    from scipy.special import stdtrit  # It takes a tenth of a second, which many calls never need.

    return float(stdtrit(freedom, 0.975))
