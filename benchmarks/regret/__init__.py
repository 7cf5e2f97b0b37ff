"""Benchmarks of how well the teams learn. They are seeded, and do not depend on the machine."""
