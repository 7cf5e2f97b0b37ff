"""Checks a recorded run for leaks.

checks          runs every check in order
record          opens what a run with `--record` left in its folder
structure       checks the seats, the tickets and the fields of the messages
rerun           plays the environment again with the recorded actions
replay          has each agent replayed from its own ticket and transcript
agent_process   the process in which an agent is replayed
"""
