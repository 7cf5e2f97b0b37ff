"""A role's process: its supervisor, its signals and its standard streams."""
