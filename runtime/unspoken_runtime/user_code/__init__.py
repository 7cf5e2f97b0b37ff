"""Finds and loads a user's code, with the modules that it imports."""
