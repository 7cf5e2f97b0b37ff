"""How messages reach agents in other processes, and what happens on the way."""
