"""The exact solution of a problem, and the regret and the outcome measured against it."""
