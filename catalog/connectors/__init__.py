"""The only code that talks to destinations."""
