"""Test runs and rehearsals: holding a tool to its contract and its five answers, on the sandbox."""
