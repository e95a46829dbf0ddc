"""The fault benchmark: run actions through faults, and grade what was reported against the destination's ledger."""
