"""Starts a run in this process, in several, or across hosts, and resumes one.

local            plays a run on this machine
supervisor       keeps a process running for each role
role_process     one such process
process_groups   pauses and ends processes together with their descendants
hosts            writes the tickets of a run across hosts, and plays its environment
addresses        where the agents dial, and where the environment listens
resume           prepares a stored run to go on
memory           refuses a run that would not fit in memory
progress         the progress bar
"""
