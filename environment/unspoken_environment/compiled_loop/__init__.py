"""Plays a whole team in one process, as one compiled loop on all cores.

It composes the same per-replica pieces that the batches of `game.py` are made of, so its results
are the same. `replica_game.py` is the loop, `players.py` seats the learners in it, and `driver.py`
shares the replicas among threads and stops for progress and checkpoints.
"""
