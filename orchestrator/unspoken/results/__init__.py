"""A run's results: as Python sees them, as tables, and as a folder.

run_result        the numbers of one run
policy            the joint policy that the team has learnt
statistics        confidence intervals
team_label        names the learners that played
wording           the sentences that sum up a run
tables            the CSV files
description       `run.json`
folder            reads and writes a results folder
folder_lock       keeps a second run out of a folder
stored_scenario   finds the files that a stored run used
sweep_listing     `sweep.json`
"""
