"""Reads a scenario, checks it, and resolves it into a run that is ready to start."""
