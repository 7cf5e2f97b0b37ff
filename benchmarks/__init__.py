"""Measurements of speed, of regret and of the paper's claims. `python -m benchmarks` lists them."""
