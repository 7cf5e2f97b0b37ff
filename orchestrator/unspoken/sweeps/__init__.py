"""Runs every combination of some settings, on Dask.

grid           finds the combinations
jobs           checks each combination, and builds the request for each of its parts
fingerprints   hashes what a combination's result depends on
parts          splits a run by replicas, and merges the outcomes
cluster        connects to the user's scheduler, or starts a cluster on this machine
local          the process that holds that local cluster
client         Dask's client, made to close promptly
dispatch       submits parts to Dask, and collects their results
worker         plays one part, on a machine that has none of the user's files
store          the sweep's folder, which knows what is still missing
results        the results as Python sees them, and as tables
attempt        one attempt to play whatever is missing
api            does all of these in order
"""

from unspoken.sweeps.api import sweep
from unspoken.sweeps.results import Combination, Sweep

__all__ = ["Combination", "Sweep", "sweep"]
