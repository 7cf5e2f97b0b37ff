"""One module for each of the paper's claims. Its `study(effort)` measures and returns a Finding."""
