"""The fault benchmark: run actions and sagas through faults, and grade the reports by the destination's ledger."""
