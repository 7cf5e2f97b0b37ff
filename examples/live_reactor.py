"""A live problem: the team tunes a reactor that it can only run, and never look inside.

    unspoken run examples/live_reactor.toml

Put your own simulator or instrument in the place of `Reactor`.
"""

import math

BEST_HEAT = {"nickel": 80, "copper": 60, "palladium": 100}
PEAK_YIELD = {"nickel": 70, "copper": 55, "palladium": 90}
TOLERANCE = {"nickel": 60, "copper": 80, "palladium": 15}


class Reactor:
    """Made once for each replica, with `[environment.options]`. A plain function would do too."""

    def __init__(self, scatter):
        self.scatter = scatter

    def __call__(self, catalyst, heat, rng):
        """Run one batch and return its yield, in per cent. Palladium is best, but only when hot."""
        miss = (heat - BEST_HEAT[catalyst]) / TOLERANCE[catalyst]
        measured = rng.normal(PEAK_YIELD[catalyst] * math.exp(-(miss**2)), self.scatter)
        return min(100, max(0, measured))

    def close(self):
        """Called when the run ends, however it ends: the place to switch a real one off."""
