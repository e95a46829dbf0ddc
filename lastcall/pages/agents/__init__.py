"""The pages on which agents are added, connected and changed."""
