"""Checks a recorded run for leaks. `checks.py` lists the checks."""
