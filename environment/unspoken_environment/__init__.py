"""The environment's process. `game.py` has the run loop, and `run.py` all that surrounds it."""
