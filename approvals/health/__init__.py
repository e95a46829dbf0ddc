"""How well each version of a tool keeps its contract in production."""
