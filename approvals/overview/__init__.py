"""The overview: how the team and its agents are doing."""
