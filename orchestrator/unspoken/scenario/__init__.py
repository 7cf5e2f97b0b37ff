"""Reads a scenario, checks it, and resolves it into a run that is ready to start.

source       gets the scenario's table, and applies overrides
keys         the keys that a scenario may have
resolve      turns a scenario into a `RunSpec`
seats        builds the seats and their briefings
teams        the built-in teams, and the choice of each seat's learner
catalogues   finds the built-in algorithms of a seat
hashing      hashes the files that a scenario names
imports      finds the user's modules that a run imports
"""
