"""Starts a run in this process, in several, or across hosts, and resumes one."""
