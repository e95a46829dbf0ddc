"""A tool's cases, its test runs, and the gate that they open. `reconciliation.trials` makes the calls."""
