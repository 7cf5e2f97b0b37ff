"""A run's results: as Python sees them, as tables, and as a folder."""
