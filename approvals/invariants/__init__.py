"""What must hold across the calls of an agent or of a run."""
