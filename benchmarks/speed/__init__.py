"""Benchmarks of time and memory. Their figures depend on the machine, and need a quiet one."""
