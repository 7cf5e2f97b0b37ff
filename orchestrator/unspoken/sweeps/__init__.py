"""Runs every combination of some settings, on Dask.

grid          which combinations there are
jobs          checks each, and says what its result depends on (fingerprints, imports)
parts         splits a run by replicas, and merges the outcomes
cluster       reaches the user's scheduler, or starts one on this machine (local, client)
dispatch      hands parts to Dask, and hears what becomes of them
worker        plays one part, on a machine that has none of the user's files
store         the sweep's folder, which knows what is still missing (listing)
results       the results as Python sees them, and as tables
sitting       one go at that
api           all of these in order
"""

from unspoken.sweeps.api import sweep
from unspoken.sweeps.results import Combination, Sweep

__all__ = ["Combination", "Sweep", "sweep"]
