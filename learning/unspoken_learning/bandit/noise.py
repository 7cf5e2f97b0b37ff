"""How the bandit rules read a briefing's kind of noise."""

from unspoken_protocol.contract import Briefing

BOUNDED = 0.0
"""Stands for the variance of scores that lie in [0, 1], which depends on their mean."""
_EXACT = 1e-18
_SWAMPED = 1e30
"""No run could learn through more noise than this, and powers of it stay finite."""


def known_variance(briefing: Briefing) -> float:
    """Return the variance of a score under Gaussian noise, a tiny one under none, or `BOUNDED`."""
    if briefing.noise == "gaussian":
        return max(min(briefing.sigma / briefing.span, _SWAMPED) ** 2, _EXACT)
    return _EXACT if briefing.noise == "none" else BOUNDED
