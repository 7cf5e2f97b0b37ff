"""How the bandit rules read a briefing's kind of noise."""

from unspoken_protocol.contract import Briefing

BOUNDED = 0.0
"""Stands for the variance of scores that lie in [0, 1], which depends on their mean."""
_LEAST_VARIANCE = 1e-18
"""Stands for no noise at all, since the rules divide by the variance."""
_LARGEST_SIGMA = 1e30
"""No run could learn through more noise than this, and powers of it stay finite."""


def known_variance(briefing: Briefing) -> float:
    """Return the variance of a score under Gaussian noise, a tiny one under none, or `BOUNDED`."""
    if briefing.noise == "gaussian":
        return max(min(briefing.sigma / briefing.span, _LARGEST_SIGMA) ** 2, _LEAST_VARIANCE)
    return _LEAST_VARIANCE if briefing.noise == "none" else BOUNDED
