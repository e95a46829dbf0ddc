"""Reading each kind of file into operations."""
