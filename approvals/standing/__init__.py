"""Standing approvals: the one way for an action beyond the boundary to skip the click."""
