"""Exponents with their uncertainty, and the test that regret has stopped growing linearly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from unspoken.results.run_result import Curve

SETTLED = 0.5
"""Regret has stopped growing linearly if its late exponent is below this."""
FEWEST_POINTS = 3


@dataclass(frozen=True)
class Point:
    size: int
    value: float
    settled: bool
    """Only settled points are fitted."""


@dataclass(frozen=True)
class PowerLaw:
    """`value = factor * size ** exponent`."""

    factor: float
    exponent: float
    half_width: float
    """Of the exponent's 95% interval. From the residuals, so a bend widens it as noise does."""


@dataclass(frozen=True)
class Series:
    """One quantity, measured at several values of the size that `letter` names."""

    letter: str
    points: Sequence[Point]

    @property
    def law(self) -> PowerLaw | None:
        """By least squares on the logarithms. None if too few points have settled."""
        kept = [(point.size, point.value) for point in self.points if point.settled]
        if len(kept) < FEWEST_POINTS:
            return None
        line = stats.linregress(*np.log(kept).T)
        half_width = stats.t.ppf(0.975, len(kept) - 2) * line.stderr
        return PowerLaw(math.exp(line.intercept), line.slope, half_width)

    @property
    def exponent(self) -> str:
        law = self.law
        return f"{law.exponent:.2f} ± {law.half_width:.2f}" if law else "too few points"


def left_out(*series: Series) -> str:
    """Name the points that were not fitted."""
    names = [f"{one.letter} = {p.size}" for one in series for p in one.points if not p.settled]
    return ", ".join(names) or "none"


def late_exponent(curve: Curve) -> float:
    """How regret grew over the second half of a run: 1 if linearly, 0 if not at all."""
    halfway = np.interp(curve.episodes[-1] / 2, curve.episodes, curve.mean)
    return math.log2(curve.mean[-1] / halfway)


def root_coefficient(curve: Curve) -> float:
    """The least C for which regret stays under `C sqrt(t)` throughout a run."""
    return float(np.max(curve.mean / np.sqrt(curve.episodes)))
