"""Forms for arguments and results, built from their schemas."""
